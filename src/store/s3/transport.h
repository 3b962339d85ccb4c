#pragma once

#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/http/HttpClientFactory.h>

#include <memory>
#include <string>

#include "core/cancel.h"

// The SDK's own transport cannot be stopped while a server is silent, so requests to S3 go through our HTTP client.
namespace penstock {

// A client that is configured with this makes one try, by our transport. Those that look for credentials keep the
// SDK's.
struct OneTry final : Aws::Client::DefaultRetryStrategy {
  explicit OneTry(const CancelToken& token) : DefaultRetryStrategy(0), cancel(&token) {}
  const CancelToken* cancel;
};

std::shared_ptr<Aws::Http::HttpClientFactory> MakeTransportFactory();

// No exception may pass through the SDK. This throws any that the thread's last request met.
void RethrowFromTransport();

}  // namespace penstock
