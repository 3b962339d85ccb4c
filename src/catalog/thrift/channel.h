#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/cancel.h"

// Thrift's transports.
namespace penstock {

// Bytes to and from a server. For one thread at a time. After a connection error it can only be destroyed.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual void Send(std::string_view message) = 0;
  virtual void Fill(std::span<char> into) = 0;
};

struct TlsSettings {
  bool wanted = false;
  bool verify = true;
  std::string ca_file{};  // Empty for the system's roots.
};

class SocketChannel : public Channel {
 public:
  // The longest wait for any bytes.
  virtual void set_patience(std::chrono::seconds patience) = 0;
  // Between messages: whether the server has closed it.
  virtual bool Closed() = 0;
};

// `server` is HOST:PORT. Once `cancel` is set, a wait lasts only a few seconds more, so that a commit can still finish.
// The token must outlive the channel.
std::unique_ptr<SocketChannel> ConnectSocket(const std::string& server, const TlsSettings& tls,
                                             std::chrono::seconds patience, const CancelToken& cancel);

// Puts its length before each message. `inner` must outlive it.
class FramedChannel : public Channel {
 public:
  explicit FramedChannel(Channel& inner) : inner_(&inner) {}

  void Send(std::string_view message) final { SendFrame(Wrap(message)); }
  void Fill(std::span<char> into) final;

 protected:
  virtual std::string Wrap(std::string_view message) { return std::string(message); }
  virtual std::string Unwrap(std::string frame) { return frame; }

  Channel& inner() const { return *inner_; }
  void SendFrame(std::string_view frame, std::string prefix = "");
  std::string ReceiveFrame();

 private:
  Channel* inner_;
  std::string frame_;
  size_t taken_ = 0;
};

// Logs in by SASL's GSSAPI with the user's Kerberos ticket, and takes the strongest protection that the server offers.
// `principal` is the server's, as SERVICE/HOST[@REALM]. `inner` must outlive the result.
std::unique_ptr<Channel> LogInByKerberos(Channel& inner, const std::string& principal);

}  // namespace penstock
