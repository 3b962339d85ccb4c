#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/thrift/binary.h"
#include "catalog/thrift/channel.h"
#include "core/url.h"

namespace penstock {

struct MetastoreSettings {
  std::vector<std::string> servers{};  // Each is HOST:PORT. The first that answers is used.
  std::string user{};
  TlsSettings tls{};
  std::string principal{};  // The server's, if it wants Kerberos. _HOST in it stands for its name.
  bool framed = false;
  std::chrono::seconds connect_timeout{10};

  // Throws a usage error.
  static MetastoreSettings From(const Url& url);
};

// Calls to a Hive metastore, one at a time. Safe to share between threads. If the server has closed the connection
// meanwhile, a call opens another; but none is ever sent twice.
class MetastoreConnection {
 public:
  // Connects at once. `cancel` must outlive it.
  MetastoreConnection(MetastoreSettings settings, const CancelToken& cancel);

  const std::string& user() const { return settings_.user; }

  // Gives the reply, which may tell of a failure. Throws if none came.
  ThriftMessage Call(const std::string& method, std::vector<ThriftValue> arguments);

 private:
  void Connect();
  void ConnectTo(const std::string& server);
  ThriftMessage Exchange(const std::string& method, std::vector<ThriftValue> arguments);
  void Disconnect();

  MetastoreSettings settings_;
  const CancelToken* cancel_;
  std::mutex mutex_;
  std::string server_;
  std::unique_ptr<SocketChannel> socket_;
  std::unique_ptr<Channel> layer_;  // Over the socket, if there is one.
  int32_t sequence_ = 0;
};

}  // namespace penstock
