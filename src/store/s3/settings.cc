#include "store/s3/settings.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>

#include "core/environment.h"
#include "core/error.h"
#include "core/text.h"
#include "core/url.h"
#include "store/s3/transport.h"

namespace penstock {
namespace {

std::string SettingOf(std::initializer_list<const char*> variables, const char* profile_key) {
  for (const char* variable : variables) {
    if (const std::optional<std::string> value = Environment(variable)) return *value;
  }
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(), profile_key);
}

Aws::S3::S3ClientConfiguration ConfigureClient() {
  // The bucket says what its region is, so the instance's metadata service need not be asked.
  Aws::S3::S3ClientConfiguration client(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  const std::string region = SettingOf({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  client.region = region.empty() ? "us-east-1" : region;
  client.endpointOverride = SettingOf({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  const std::string scheme = UrlScheme(client.endpointOverride);
  if (!client.endpointOverride.empty() &&
      ((scheme != "http" && scheme != "https") || client.endpointOverride.find_first_of("@? ") != std::string::npos)) {
    throw Error(ErrorKind::kUsage, "the S3 endpoint is malformed (it is not shown, as it may hold a key)")
        .WithHint("set AWS_ENDPOINT_URL to https://HOST or http://HOST:PORT");
  }
  const std::string style = SettingOf({"AWS_S3_ADDRESSING_STYLE"}, "addressing_style");
  client.useVirtualAddressing = style == "virtual" || (style != "path" && client.endpointOverride.empty());

  client.caFile = SettingOf({"AWS_CA_BUNDLE"}, "ca_bundle");
  // Many look-alikes know none of the newer checksums. All know Content-MD5, which is sent instead.
  client.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  client.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  client.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
  return client;
}

void FindCredentials(S3Settings& settings) {
  const std::optional<std::string> id = Environment("AWS_ACCESS_KEY_ID");
  const std::optional<std::string> secret = Environment("AWS_SECRET_ACCESS_KEY");
  if (id.has_value() != secret.has_value()) {
    throw Error(ErrorKind::kUsage, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
        .WithHint("set both");
  }
  if (id) {
    settings.credentials = std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>();
    settings.login = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and what they may do there";
    return;
  }
  if (Lower(Environment("AWS_NO_SIGN_REQUEST").value_or("")) != "true") {
    settings.credentials = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
    settings.login = "check what the AWS profile, or this machine's role, may do there";
    // A chain that has found nothing would search again for each request.
    if (!settings.credentials->GetAWSCredentials().IsEmpty()) return;
  }
  settings.credentials = std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  settings.login = "no credentials were sent; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
}

}  // namespace

const S3Settings& FindS3Settings() {
  // The SDK is never shut down, so nothing of it may be destroyed at exit.
  static const S3Settings* const kSettings = [] {
    Aws::SDKOptions options;
    options.httpOptions.httpClientFactory_create_fn = MakeTransportFactory;
    Aws::InitAPI(options);
    auto settings = std::make_unique<S3Settings>(ConfigureClient());
    FindCredentials(*settings);
    return settings.release();
  }();
  return *kSettings;
}

}  // namespace penstock
