#include "store/gcs/login.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/environment.h"
#include "core/formatted.h"
#include "store/object/bucket.h"
#include "store/object/wire.h"
#include "store/remote/retry.h"

namespace penstock {
namespace {

using Clock = std::chrono::system_clock;

constexpr const char* kTokenUrl = "https://oauth2.googleapis.com/token";

[[noreturn]] void RefuseCredentials(std::string_view why) {
  // The variable is sometimes given the key itself, so its value is not shown.
  throw Error(ErrorKind::kUsage, Formatted("the file of Google credentials {}", why))
      .WithHint(
          "set GOOGLE_APPLICATION_CREDENTIALS to the path of a service account's JSON key, or "
          "GOOGLE_OAUTH_ACCESS_TOKEN to a token");
}

std::string ToBase64Url(std::string_view bytes) {
  std::string text = ToBase64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string SignRs256(const std::string& pem, const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  size_t size = key ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, '\0');
  if (!key || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) != 1) {
    RefuseCredentials("has a private key that cannot be used");
  }
  return signature.substr(0, size);
}

// What is posted to get a token, as RFC 7523 and RFC 6749 have it.
std::string GrantOf(const nlohmann::json& credentials, const std::string& url) {
  const auto field = [&](const char* name) { return credentials.at(name).get<std::string>(); };
  if (field("type") == "authorized_user") {
    return Formatted("grant_type=refresh_token&client_id={}&client_secret={}&refresh_token={}",
                     PercentEncode(field("client_id")), PercentEncode(field("client_secret")),
                     PercentEncode(field("refresh_token")));
  }
  if (field("type") != "service_account") RefuseCredentials("is neither a service account's nor a user's");
  const int64_t now = Clock::to_time_t(Clock::now());
  const nlohmann::json claims = {{"iss", field("client_email")},
                                 {"scope", "https://www.googleapis.com/auth/devstorage.read_write"},
                                 {"aud", url},
                                 {"iat", now},
                                 {"exp", now + 3600}};
  const std::string text = ToBase64Url(R"({"alg":"RS256","typ":"JWT"})") + '.' + ToBase64Url(claims.dump());
  return Formatted("grant_type={}&assertion={}.{}", PercentEncode("urn:ietf:params:oauth:grant-type:jwt-bearer"), text,
                   ToBase64Url(SignRs256(field("private_key"), text)));
}

HttpResponse AskWithFile(HttpClient& client, const std::string& path) {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) RefuseCredentials("cannot be read");
  try {
    const nlohmann::json credentials = nlohmann::json::parse(file);
    const std::string url = credentials.value("token_uri", kTokenUrl);
    return client.Send({.method = "POST", .url = url, .headers = {"Content-Type: application/x-www-form-urlencoded"}},
                       GrantOf(credentials, url));
  } catch (const nlohmann::json::exception&) {
    RefuseCredentials("is malformed");
  }
}

}  // namespace

GoogleLogin::GoogleLogin(HttpClient& client, const CancelToken& cancel, bool emulated)
    : client_(&client),
      cancel_(&cancel),
      file_(Environment("GOOGLE_APPLICATION_CREDENTIALS").value_or("")),
      token_(Environment("GOOGLE_OAUTH_ACCESS_TOKEN").value_or("")) {
  if (!token_.empty() || (emulated && file_.empty())) good_until_ = Clock::time_point::max();
  if (!file_.empty() || emulated) return;
  const std::string own =
      Environment("CLOUDSDK_CONFIG").value_or(Environment("HOME").value_or("") + "/.config/gcloud") +
      "/application_default_credentials.json";
  if (std::error_code ignored; std::filesystem::exists(own, ignored)) file_ = own;
}

std::string GoogleLogin::Token() {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() >= good_until_) file_.empty() ? AskMetadataServer() : Keep(AskWithFile(*client_, file_));
  return token_;
}

std::string GoogleLogin::advice() {
  const std::scoped_lock lock(mutex_);
  return token_.empty() ? "no credentials were found; set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN"
                        : "check that the Google login has not run out, and what it may do there";
}

void GoogleLogin::AskMetadataServer() {
  const std::string host = Environment("GCE_METADATA_HOST").value_or("metadata.google.internal");
  const HttpResponse answer =
      HttpClient(*cancel_, {.connect = std::chrono::seconds(2)})
          .Send({.url = Formatted("http://{}/computeMetadata/v1/instance/service-accounts/default/token", host),
                 .headers = {"Metadata-Flavor: Google"}});
  if (!token_.empty() || answer.Header("metadata-flavor") == "Google") return Keep(answer);
  good_until_ = Clock::time_point::max();  // This is not one of Google's machines.
}

void GoogleLogin::Keep(const HttpResponse& answer) {
  if (answer.status == 0 || IsPassingStatus(answer.status)) {
    throw BucketFailure(answer.status, "", "asking for a token: " + answer.failure);
  }
  const nlohmann::json granted = nlohmann::json::parse(answer.body, nullptr, false);
  if (!answer.ok() || !granted.contains("access_token") || !granted["access_token"].is_string()) {
    throw Error(ErrorKind::kConnection, Formatted("Google gave no token for the credentials (HTTP {})", answer.status))
        .WithHint("check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`");
  }
  token_ = granted["access_token"];
  const bool timed = granted.contains("expires_in") && granted["expires_in"].is_number_integer();
  good_until_ = Clock::now() + std::chrono::seconds(timed ? granted["expires_in"].get<int>() / 2 : 60);
}

}  // namespace penstock
