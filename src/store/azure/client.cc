#include "store/azure/client.h"

#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>

#include "core/environment.h"
#include "core/text.h"
#include "store/http/http.h"
#include "store/store.h"

namespace penstock {
namespace {

namespace http = Azure::Core::Http;
using Azure::Storage::Blobs::BlobContainerClient;

class AnswerBody final : public Azure::Core::IO::BodyStream {
 public:
  explicit AnswerBody(std::string bytes) : bytes_(std::move(bytes)) {}
  int64_t Length() const override { return std::ssize(bytes_); }

 private:
  size_t OnRead(uint8_t* into, size_t most, const Azure::Core::Context& /*context*/) override {
    const size_t count = bytes_.copy(reinterpret_cast<char*>(into), most, read_);
    read_ += count;
    return count;
  }

  std::string bytes_;
  size_t read_ = 0;
};

// The SDK's own transport has no limit on silence, and cannot be given our roots or cancelled by our token.
class Transport final : public http::HttpTransport {
 public:
  Transport(const CancelToken& cancel, HttpLimits limits) : client_(cancel, limits) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request, const Azure::Core::Context& context) override {
    HttpRequest ours{.method = request.GetMethod().ToString(), .url = request.GetUrl().GetAbsoluteUrl()};
    for (const auto& [name, value] : request.GetHeaders()) {
      if (name != "content-length") ours.headers.push_back(name + (value.empty() ? ";" : ": " + value));
    }
    HttpResponse answer = client_.SendFrom(ours, request.GetBodyStream()->Length(), [&](std::span<char> piece) {
      return request.GetBodyStream()->Read(reinterpret_cast<uint8_t*>(piece.data()), piece.size(), context);
    });
    if (answer.status == 0) throw http::TransportException(answer.failure);
    // The SDK fails on any other body, and its XML parser prints it. The code is in a header too.
    if (answer.status >= 400 && !Trim(answer.body).ends_with("</Error>")) {
      answer.body.clear();
      answer.headers.erase("content-type");
    }
    auto response = std::make_unique<http::RawResponse>(1, 1, static_cast<http::HttpStatusCode>(answer.status), "");
    for (const auto& [name, value] : answer.headers) response->SetHeader(name, value);
    response->SetBodyStream(std::make_unique<AnswerBody>(std::move(answer.body)));
    return response;
  }

 private:
  HttpClient client_;
};

std::shared_ptr<const Azure::Core::Credentials::TokenCredential> EntraLogin(const CancelToken& cancel) {
  Azure::Core::Credentials::TokenCredentialOptions options;
  // Outside Azure, the managed identity's address does not answer.
  options.Transport.Transport = std::make_shared<Transport>(cancel, HttpLimits{.connect = std::chrono::seconds(2)});
  options.Retry.MaxRetries = 1;
  const std::optional<std::string> tenant = Environment("AZURE_TENANT_ID");
  const std::optional<std::string> client = Environment("AZURE_CLIENT_ID");
  const std::optional<std::string> secret = Environment("AZURE_CLIENT_SECRET");
  // A secret that is wrong must not lead on to whatever other login the machine has.
  if (tenant && client && secret) {
    return std::make_shared<Azure::Identity::ClientSecretCredential>(*tenant, *client, *secret, options);
  }
  return std::make_shared<Azure::Identity::DefaultAzureCredential>(options);
}

}  // namespace

BlobContainerClient MakeContainerClient(const AzureAccount& account, const CancelToken& cancel) {
  Azure::Storage::Blobs::BlobClientOptions options;
  options.ApiVersion = "2021-12-02";  // Emulators and Azure Stack lag behind the SDK.
  options.Retry.MaxRetries = 0;
  options.Transport.Transport = std::make_shared<Transport>(cancel, HttpLimits());
  const std::string url = JoinPath(account.endpoint, account.container);
  try {
    if (!account.connection_string.empty()) {
      return BlobContainerClient::CreateFromConnectionString(account.connection_string, account.container, options);
    }
    if (!account.key.empty()) {
      return BlobContainerClient(
          url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account.name, account.key), options);
    }
    if (!account.sas.empty()) return BlobContainerClient(url + '?' + account.sas, options);
    return BlobContainerClient(url, EntraLogin(cancel), options);
  } catch (const std::exception&) {
    throw Error(ErrorKind::kUsage, "the settings for Azure are malformed (they are not shown, as they hold a secret)")
        .WithHint(account.login);
  }
}

}  // namespace penstock
