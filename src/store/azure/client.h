#pragma once

#include <azure/storage/blobs/blob_container_client.hpp>

#include "core/cancel.h"
#include "store/azure/account.h"

namespace penstock {

// The SDK's client, which sends through our own HTTP client and makes one try.
Azure::Storage::Blobs::BlobContainerClient MakeContainerClient(const AzureAccount& account, const CancelToken& cancel);

}  // namespace penstock
