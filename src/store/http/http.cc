#include "store/http/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kCancelGrace{1};
constexpr long kBufferBytes = 256 << 10;

// The multi handle holds the open connections, and lets a transfer run a step at a time on the caller's thread.
struct Handles {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

struct HttpClient::Pool {
  const CancelToken& cancel;
  const HttpLimits limits;
  std::optional<std::string> roots_file = SystemRootsFile().or_else([] { return Environment("SSL_CERT_FILE"); });
  const std::optional<std::string> roots_directory = Environment("SSL_CERT_DIR");
  std::mutex mutex{};
  std::vector<Handles> idle{};

  Handles Take() {
    const std::scoped_lock lock(mutex);
    if (idle.empty()) return {};
    Handles handles = std::move(idle.back());
    idle.pop_back();
    return handles;
  }
};

class HttpClient::Transfer final : public HttpUpload {
 public:
  // `whole` is the body if all of it is at hand, in which case libcurl may send it again on a fresh connection.
  Transfer(Pool& pool, const HttpRequest& request, std::optional<int64_t> bytes, std::optional<std::string_view> whole)
      : pool_(pool),
        handles_(pool.Take()),
        authority_(UrlAuthority(request.url)),
        receive_(request.receive),
        whole_(whole),
        unsent_(whole.value_or("")),
        closing_(whole.has_value()) {
    if (!handles_.multi || !handles_.easy) throw std::bad_alloc();
    SetUpConnection();
    SetUpRequest(request, bytes);
    curl_multi_add_handle(handles_.multi.get(), handles_.easy.get());
  }

  ~Transfer() override {
    curl_multi_remove_handle(handles_.multi.get(), handles_.easy.get());
    curl_easy_reset(handles_.easy.get());
    const std::scoped_lock lock(pool_.mutex);
    pool_.idle.push_back(std::move(handles_));
  }

  bool Append(std::string_view bytes) override {
    unsent_ = bytes;
    RunUntil([&] { return unsent_.empty(); });
    return std::exchange(unsent_, {}).empty();
  }

  HttpResponse Finish() override {
    closing_ = true;
    RunUntil([] { return false; });
    if (result_ != CURLE_OK) return Failure();
    response_.status = static_cast<int>(Info<long>(CURLINFO_RESPONSE_CODE));
    response_.repeated = sends_ > 1;
    for (curl_header* at = nullptr; (at = curl_easy_nextheader(handles_.easy.get(), CURLH_HEADER, -1, at)) != nullptr;)
      response_.headers[Lower(at->name)] = at->value;
    return std::move(response_);
  }

 private:
  template <class T>
  void Set(CURLoption option, T value) {
    curl_easy_setopt(handles_.easy.get(), option, value);
  }

  template <class T>
  T Info(CURLINFO info) const {
    T value{};
    curl_easy_getinfo(handles_.easy.get(), info, &value);
    return value;
  }

  void SetUpConnection() {
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(pool_.limits.connect.count()));
    Set(CURLOPT_BUFFERSIZE, kBufferBytes);
    Set(CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
    if (!pool_.roots_file && !pool_.roots_directory) return;
    Set(CURLOPT_CAINFO, pool_.roots_file ? pool_.roots_file->c_str() : nullptr);
    Set(CURLOPT_CAPATH, pool_.roots_directory ? pool_.roots_directory->c_str() : nullptr);
  }

  void SetUpRequest(const HttpRequest& request, std::optional<int64_t> bytes) {
    Set(CURLOPT_URL, request.url.c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_USERAGENT, "penstock/" PENSTOCK_VERSION);
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
    if (request.method == "PUT" || request.method == "POST" || bytes != 0) {
      Set(CURLOPT_UPLOAD, 1L);
      Set(CURLOPT_INFILESIZE_LARGE, curl_off_t{bytes.value_or(-1)});
    }
    if (request.negotiate) {
      Set(CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
      Set(CURLOPT_USERPWD, ":");
    }
    AddHeader("Expect:");  // Waiting for "100 Continue" costs a round trip.
    for (const std::string& header : request.headers) AddHeader(header);
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_READFUNCTION, &Transfer::Give);
    Set(CURLOPT_SEEKFUNCTION, &Transfer::Rewind);
    Set(CURLOPT_WRITEFUNCTION, &Transfer::Take);
    Set(CURLOPT_PREREQFUNCTION, &Transfer::CountSend);
    for (const CURLoption data : {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA})
      Set(data, this);
  }

  void AddHeader(const std::string& header) {
    if (header.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      throw Error(ErrorKind::kUsage, Formatted("a header for {} holds a line break", authority_));
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  }

  static int CountSend(Transfer* self, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
    ++self->sends_;
    return CURL_PREREQFUNC_OK;
  }

  static size_t Give(char* into, size_t /*one*/, size_t room, Transfer* self) {
    if (self->unsent_.empty() && !self->closing_) {
      self->paused_ = true;
      return CURL_READFUNC_PAUSE;
    }
    const size_t bytes = self->unsent_.copy(into, room);
    self->unsent_.remove_prefix(bytes);
    self->moved_at_ = Clock::now();
    return bytes;
  }

  static int Rewind(Transfer* self, curl_off_t offset, int origin) {
    if (!self->whole_ || offset != 0 || origin != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    self->unsent_ = *self->whole_;
    return CURL_SEEKFUNC_OK;
  }

  static size_t Take(char* from, size_t /*one*/, size_t bytes, Transfer* self) {
    try {
      if (self->receive_ && self->Info<long>(CURLINFO_RESPONSE_CODE) / 100 == 2) {
        self->receive_({from, bytes});
      } else if (self->response_.body.append(from, bytes).size() > self->pool_.limits.max_body_bytes) {
        throw Error(ErrorKind::kIo, Formatted("an answer from {} is larger than {}", self->authority_,
                                              FormatBytes(static_cast<double>(self->pool_.limits.max_body_bytes))));
      }
      self->moved_at_ = Clock::now();
      return bytes;
    } catch (...) {
      self->thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  // Returns early if the transfer ends.
  void RunUntil(const std::function<bool()>& done) {
    moved_at_ = Clock::now();
    if (!result_ && std::exchange(paused_, false)) curl_easy_pause(handles_.easy.get(), CURLPAUSE_CONT);
    while (!result_) {
      int count = 0;
      if (curl_multi_perform(handles_.multi.get(), &count) != CURLM_OK) result_ = CURLE_FAILED_INIT;
      if (const CURLMsg* message = curl_multi_info_read(handles_.multi.get(), &count)) result_ = message->data.result;
      if (thrown_) std::rethrow_exception(thrown_);
      if (result_ || done()) return;
      const Clock::time_point now = Clock::now();
      if (!pool_.cancel.cancelled()) wanted_at_ = now;
      if (now - wanted_at_ > kCancelGrace) pool_.cancel.ThrowIfCancelled();
      if (now - moved_at_ > pool_.limits.silence) result_ = CURLE_OPERATION_TIMEDOUT;
      curl_multi_poll(handles_.multi.get(), nullptr, 0, CancelToken::kCheckInterval.count(), nullptr);
    }
  }

  // libcurl's fixed words are used, since its detailed ones may quote the URL.
  HttpResponse Failure() const {
    const std::string why = curl_easy_strerror(result_.value_or(CURLE_OK));
    switch (result_.value_or(CURLE_OK)) {
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        throw Error(ErrorKind::kConnection, Formatted("the certificate of {} is not trusted: {}", authority_, why))
            .WithHint("use the host name that it was made for, and set SSL_CERT_FILE to its authority's PEM file");
      case CURLE_URL_MALFORMAT:
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_AUTH_ERROR:
        throw Error(ErrorKind::kConnection, Formatted("cannot talk to {}: {}", authority_, why));
      default:
        const bool reached = sends_ > 0;
        return {.failure = Formatted("{} {}: {}", reached ? "no whole answer from" : "cannot reach", authority_, why),
                .reached = reached};
    }
  }

  Pool& pool_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  Handles handles_;
  const std::string authority_;
  const std::function<void(std::string_view)> receive_;
  const std::optional<std::string_view> whole_;
  std::string_view unsent_;
  bool closing_;  // No more of the body will come than `unsent_`.
  bool paused_ = false;
  int sends_ = 0;
  Clock::time_point moved_at_;
  Clock::time_point wanted_at_ = Clock::now();  // When the run was last seen not to be cancelled.
  std::optional<CURLcode> result_;
  std::exception_ptr thrown_;
  HttpResponse response_;
};

HttpClient::HttpClient(const CancelToken& cancel, HttpLimits limits, const std::string& roots_file)
    : pool_(std::make_unique<Pool>(cancel, limits)) {
  if (!roots_file.empty()) pool_->roots_file = roots_file;
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::Send(const HttpRequest& request, std::string_view body) {
  return Transfer(*pool_, request, std::ssize(body), body).Finish();
}

HttpResponse HttpClient::SendFrom(const HttpRequest& request, int64_t bytes,
                                  const std::function<size_t(std::span<char>)>& read) {
  if (bytes == 0) return Send(request);
  const std::unique_ptr<HttpUpload> upload = StartUpload(request, bytes);
  std::string piece(std::min<int64_t>(bytes, kBufferBytes), '\0');
  for (size_t count = read(piece); count > 0 && upload->Append({piece.data(), count});) count = read(piece);
  return upload->Finish();
}

std::unique_ptr<HttpUpload> HttpClient::StartUpload(const HttpRequest& request, std::optional<int64_t> bytes) {
  return std::make_unique<Transfer>(*pool_, request, bytes, std::nullopt);
}

std::string HttpResponse::Header(const std::string& lower_name) const {
  const auto found = headers.find(lower_name);
  return found == headers.end() ? "" : found->second;
}

std::string PercentEncode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    if (letter || IsDigit(c) || std::string_view("-._~").contains(c) || keep.contains(c)) {
      encoded += c;
    } else {
      encoded += Formatted("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string UrlAuthority(std::string_view url) {
  const size_t slashes = url.find("://");
  if (slashes == std::string_view::npos) return "";
  url.remove_prefix(slashes + 3);
  url = url.substr(0, url.find_first_of("/?#"));
  return std::string(url.substr(url.rfind('@') + 1));
}

}  // namespace penstock
