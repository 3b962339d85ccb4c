#pragma once

#include <memory>
#include <string>

#include "store/remote/transfers.h"
#include "store/store.h"

namespace penstock {

// A container of Blob Storage or of Data Lake Storage Gen2, both through the Blob service. `root` is such as
// "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net".
std::unique_ptr<Store> MakeAzureStore(const std::string& root, const RemoteOptions& options);

}  // namespace penstock
