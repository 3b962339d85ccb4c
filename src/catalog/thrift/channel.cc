#include "catalog/thrift/channel.h"

#include <curl/curl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "core/bytes.h"
#include "core/environment.h"
#include "core/formatted.h"
#include "core/stopwatch.h"

namespace penstock {
namespace {

constexpr double kSecondsAfterCancel = 3;
constexpr size_t kPieceBytes = size_t{64} << 10;
constexpr size_t kMaxFrameBytes = size_t{256} << 20;

// libcurl only resolves, connects and speaks TLS here.
class CurlSocket final : public SocketChannel {
 public:
  CurlSocket(const std::string& server, const TlsSettings& tls, std::chrono::seconds patience,
             const CancelToken& cancel)
      : patience_(patience), cancel_(&cancel) {
    if (!curl_) throw std::bad_alloc();
    Set(CURLOPT_URL, ((tls.wanted ? "https://" : "http://") + server).c_str());
    Set(CURLOPT_CONNECT_ONLY, 1L);
    Set(CURLOPT_PROXY, "");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(patience.count()));
    Set(CURLOPT_ERRORBUFFER, reason_.data());
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFODATA, cancel_);
    Set(
        CURLOPT_XFERINFOFUNCTION, +[](void* token, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<const CancelToken*>(token)->cancelled() ? 1 : 0;
        });
    SetTrust(tls);
    const CURLcode result = curl_easy_perform(curl_.get());
    if (result != CURLE_OK) cancel.ThrowIfCancelled();
    Check(result);
    curl_easy_getinfo(curl_.get(), CURLINFO_ACTIVESOCKET, &socket_);
  }

  void set_patience(std::chrono::seconds patience) override { patience_ = patience; }

  bool Closed() override {
    size_t got = 0;
    return curl_easy_recv(curl_.get(), buffer_.data(), buffer_.size(), &got) != CURLE_AGAIN;
  }

  void Send(std::string_view message) override {
    while (!message.empty()) {
      size_t sent = 0;
      Await(POLLOUT, [&] { return curl_easy_send(curl_.get(), message.data(), message.size(), &sent); });
      message.remove_prefix(sent);
    }
  }

  void Fill(std::span<char> into) override {
    while (!into.empty()) {
      if (unread_.empty()) Receive();
      const size_t taken = unread_.copy(into.data(), into.size());
      unread_.remove_prefix(taken);
      into = into.subspan(taken);
    }
  }

 private:
  void Set(CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); }

  void SetTrust(const TlsSettings& tls) {
    Set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    Set(CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
    Set(CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
    const bool own = !tls.ca_file.empty();
    const auto file = own ? tls.ca_file : SystemRootsFile().or_else([] { return Environment("SSL_CERT_FILE"); });
    const auto directory = own ? std::nullopt : Environment("SSL_CERT_DIR");
    if (!file && !directory) return;
    Set(CURLOPT_CAINFO, file ? file->c_str() : nullptr);
    Set(CURLOPT_CAPATH, directory ? directory->c_str() : nullptr);
  }

  void Receive() {
    size_t got = 0;
    Await(POLLIN, [&] { return curl_easy_recv(curl_.get(), buffer_.data(), buffer_.size(), &got); });
    if (got == 0) throw Error(ErrorKind::kConnection, "it closed the connection");
    unread_ = {buffer_.data(), got};
  }

  void Await(int16_t events, const auto& attempt) {
    const Stopwatch waiting;
    CURLcode result = CURLE_AGAIN;
    while ((result = attempt()) == CURLE_AGAIN) {
      if (waiting.seconds() > kSecondsAfterCancel) cancel_->ThrowIfCancelled();
      if (waiting.seconds() > static_cast<double>(patience_.count()))
        throw Error(ErrorKind::kConnection, Formatted("it did not answer in {} s", patience_.count()));
      pollfd wanted{socket_, events, 0};
      poll(&wanted, 1, CancelToken::kCheckInterval.count());
    }
    Check(result);
  }

  void Check(CURLcode result) const {
    if (result == CURLE_OK) return;
    const char* hint = "";
    if (result == CURLE_PEER_FAILED_VERIFICATION) {
      hint =
          "to trust its issuer, add &ssl-ca=CA.pem to the URL; &ssl-verify=false encrypts without checking who answers";
    } else if (result == CURLE_SSL_CONNECT_ERROR) {
      hint = "if the server has no TLS, take ssl=true out of the URL";
    } else if (result == CURLE_SSL_CACERT_BADFILE) {
      hint = "check the file that ssl-ca names";
    } else if (socket_ == CURL_SOCKET_BAD) {
      hint = "check the host and the port, and that the server is running";
    }
    throw Error(ErrorKind::kConnection, reason_.front() != '\0' ? reason_.data() : curl_easy_strerror(result))
        .WithHint(hint);
  }

  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  std::chrono::seconds patience_;
  const CancelToken* cancel_;
  std::array<char, kPieceBytes> buffer_{};
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<SocketChannel> ConnectSocket(const std::string& server, const TlsSettings& tls,
                                             std::chrono::seconds patience, const CancelToken& cancel) {
  return std::make_unique<CurlSocket>(server, tls, patience, cancel);
}

void FramedChannel::Fill(std::span<char> into) {
  while (!into.empty()) {
    if (taken_ == frame_.size()) {
      frame_ = Unwrap(ReceiveFrame());
      taken_ = 0;
    }
    const size_t count = frame_.copy(into.data(), into.size(), taken_);
    taken_ += count;
    into = into.subspan(count);
  }
}

void FramedChannel::SendFrame(std::string_view frame, std::string prefix) {
  std::array<char, 4> length{};
  Put(length.data(), std::byteswap(static_cast<uint32_t>(frame.size())));
  inner_->Send(prefix.append_range(length).append(frame));
}

std::string FramedChannel::ReceiveFrame() {
  std::array<char, 4> head{};
  inner_->Fill(head);
  const size_t length = LoadBigEndian<uint32_t>(head.data());
  if (length > kMaxFrameBytes) throw Error(ErrorKind::kConnection, "its answer is not in Thrift's frames");
  std::string frame;
  while (frame.size() < length) {
    const size_t had = frame.size();
    frame.resize(std::min(length, had + kPieceBytes));
    inner_->Fill(std::span(frame).subspan(had));
  }
  return frame;
}

}  // namespace penstock
