#include "store/s3/transport.h"

#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/client/CoreErrors.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/http/standard/StandardHttpResponse.h>

#include <utility>

#include "store/http/http.h"

namespace penstock {
namespace {

namespace sdk = Aws::Http;

thread_local std::exception_ptr thrown;

class S3Transport final : public sdk::HttpClient {
 public:
  S3Transport(const CancelToken& cancel, const std::string& roots_file) : client_(cancel, {}, roots_file) {}

  std::shared_ptr<sdk::HttpResponse> MakeRequest(
      const std::shared_ptr<sdk::HttpRequest>& request, Aws::Utils::RateLimits::RateLimiterInterface* /*reading*/,
      Aws::Utils::RateLimits::RateLimiterInterface* /*writing*/) const override {
    const auto response = std::make_shared<sdk::Standard::StandardHttpResponse>(request);
    HttpResponse answer;
    try {
      answer = Exchange(*request, response->GetResponseBody());
    } catch (...) {
      thrown = std::current_exception();
    }
    if (answer.status == 0) {
      response->SetClientErrorType(Aws::Client::CoreErrors::NETWORK_CONNECTION);
      response->SetClientErrorMessage(answer.failure);
      return response;
    }
    response->SetResponseCode(static_cast<sdk::HttpResponseCode>(answer.status));
    for (const auto& [name, value] : answer.headers) response->AddHeader(name, value);
    response->GetResponseBody() << answer.body;
    if (const auto& handler = request->GetHeadersReceivedEventHandler()) handler(request.get(), response.get());
    return response;
  }

 private:
  HttpResponse Exchange(const sdk::HttpRequest& request, std::ostream& into) const {
    HttpRequest ours{.method = sdk::HttpMethodMapper::GetNameForHttpMethod(request.GetMethod()),
                     .url = request.GetURIString(),
                     .receive = [&](std::string_view piece) { into.write(piece.data(), std::ssize(piece)); }};
    int64_t bytes = 0;
    for (const auto& [name, value] : request.GetHeaders()) {
      if (name == "content-length") {
        bytes = std::stoll(value);
      } else {
        ours.headers.push_back(name + (value.empty() ? ";" : ": " + value));
      }
    }
    return client_.SendFrom(ours, bytes, [&](std::span<char> piece) {
      return request.GetContentBody()->read(piece.data(), std::ssize(piece)).gcount();
    });
  }

  mutable penstock::HttpClient client_;
};

class TransportFactory final : public sdk::HttpClientFactory {
 public:
  std::shared_ptr<sdk::HttpClient> CreateHttpClient(const Aws::Client::ClientConfiguration& settings) const override {
    const auto* const ours = dynamic_cast<const OneTry*>(settings.retryStrategy.get());
    if (ours == nullptr) return std::make_shared<sdk::CurlHttpClient>(settings);
    return std::make_shared<S3Transport>(*ours->cancel, settings.caFile);
  }

  std::shared_ptr<sdk::HttpRequest> CreateHttpRequest(const Aws::String& uri, sdk::HttpMethod method,
                                                      const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(sdk::URI(uri), method, streams);
  }

  std::shared_ptr<sdk::HttpRequest> CreateHttpRequest(const sdk::URI& uri, sdk::HttpMethod method,
                                                      const Aws::IOStreamFactory& streams) const override {
    const auto request = std::make_shared<sdk::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { sdk::CurlHttpClient::InitGlobalState(); }
};

}  // namespace

std::shared_ptr<sdk::HttpClientFactory> MakeTransportFactory() { return std::make_shared<TransportFactory>(); }

void RethrowFromTransport() {
  if (thrown) std::rethrow_exception(std::exchange(thrown, nullptr));
}

}  // namespace penstock
