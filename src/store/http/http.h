#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/cancel.h"

// HTTP and HTTPS, through libcurl. Nothing here retries or follows a redirect, and no message holds more of a URL than
// its host and port, so a URL or a header may carry a secret.
namespace penstock {

struct HttpRequest {
  std::string method = "GET";
  std::string url{};
  std::vector<std::string> headers{};  // Each is "Name: value".
  bool negotiate = false;              // Log in by SPNEGO, with the user's Kerberos ticket.
  // Takes the body of a 2xx answer piece by piece, instead of HttpResponse::body. It may throw.
  std::function<void(std::string_view)> receive{};
};

struct HttpResponse {
  int status = 0;         // 0 if no whole answer came, which may pass. `failure` then says why.
  std::string failure{};  // Such as "cannot reach host:9870: Could not connect to server".
  bool reached = true;    // False if the request is known not to have left this machine.
  bool repeated = false;  // It was sent twice, since a kept connection proved dead. Both may have taken effect.
  std::map<std::string, std::string> headers{};  // By lower-case name.
  std::string body{};

  bool ok() const { return status >= 200 && status < 300; }
  std::string Header(const std::string& lower_name) const;
};

struct HttpLimits {
  std::chrono::seconds connect{10};
  std::chrono::seconds silence{60};           // With no byte moving either way.
  size_t max_body_bytes = size_t{256} << 20;  // Of HttpResponse::body.
};

// A request whose body is sent as it is given. For one thread at a time. Destroying it unfinished cuts the connection.
class HttpUpload {
 public:
  virtual ~HttpUpload() = default;

  // Returns once the bytes are on their way, or false if the exchange has ended early: Finish() then says how.
  [[nodiscard]] virtual bool Append(std::string_view bytes) = 0;
  virtual HttpResponse Finish() = 0;
};

// Keeps connections open between requests. Safe to share between threads; it must outlive its uploads.
//
// Certificates are verified against the system's roots, or those of SSL_CERT_FILE and SSL_CERT_DIR. What trying again
// cannot cure, such as an untrusted certificate, is thrown as an Error. Once `cancel` is set, each request has one more
// second before it throws, so that a run can still clean up.
class HttpClient {
 public:
  // `roots_file`, unless it is empty, takes the place of the other roots.
  explicit HttpClient(const CancelToken& cancel, HttpLimits limits = {}, const std::string& roots_file = "");
  ~HttpClient();

  HttpResponse Send(const HttpRequest& request, std::string_view body = {});
  // `read` fills the start of a piece with more of the body, and returns how much; 0 is the end.
  HttpResponse SendFrom(const HttpRequest& request, int64_t bytes, const std::function<size_t(std::span<char>)>& read);
  // Without `bytes`, the body is sent in chunks.
  std::unique_ptr<HttpUpload> StartUpload(const HttpRequest& request, std::optional<int64_t> bytes);

 private:
  struct Pool;
  class Transfer;
  std::unique_ptr<Pool> pool_;
};

// Writes %XX for every byte but letters, digits, "-._~" and those of `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = "");

// The "host:port" of a URL, as far as it is written there.
std::string UrlAuthority(std::string_view url);

}  // namespace penstock
