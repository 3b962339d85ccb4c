#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "store/hdfs/cluster.h"
#include "store/http/http.h"
#include "store/remote/retry.h"

namespace penstock {

inline constexpr const char* kHdfsNotFound = "FileNotFoundException";

// One operation of WebHDFS.
struct HdfsCall {
  std::string verb;  // For messages: "cannot VERB ADDRESS".
  std::string address;
  std::string method;
  std::string op;
  std::map<std::string, std::string> query{};  // Some names are known to the server only in lower case.
  std::vector<std::string> expected{};         // The exceptions that are answers, and not failures.
  std::function<void(std::string_view)> receive{};
};

struct HdfsReply {
  HttpResponse http{};
  std::string exception{};  // The Java class, without its package.
  std::string message{};
  bool repeated = false;  // An earlier try may have taken effect.
};

// Gets calls to a cluster: finds the active NameNode, logs in, follows the redirect to a DataNode, and turns failures
// into errors that hold no token. Safe to share between threads.
class HdfsSession {
 public:
  HdfsSession(Cluster cluster, const CancelToken& cancel);
  HdfsSession(const HdfsSession&) = delete;
  HdfsSession& operator=(const HdfsSession&) = delete;
  ~HdfsSession();

  const Cluster& cluster() const { return cluster_; }
  Retrier& retrier() { return retrier_; }

  HdfsReply Call(const HdfsCall& call);

  // These make one try, and throw a PassingError if another may do better.
  HdfsReply Try(const HdfsCall& call);
  std::unique_ptr<HttpUpload> StartUpload(const HdfsCall& call, std::optional<int64_t> bytes);
  void FinishUpload(const HdfsCall& call, HttpUpload& upload);

 private:
  struct Login {
    std::string token{};
    bool kerberos = false;  // The token, if there is one, is ours to replace and to cancel.
  };

  Login login();
  HttpRequest RequestFor(const HdfsCall& call, const HostAndPort& node, const Login& login) const;
  HttpRequest Redirected(const HdfsCall& call, const HdfsReply& reply);
  HdfsReply AskActive(const HdfsCall& call);
  HdfsReply Ask(const HdfsCall& call, const HostAndPort& node);
  std::optional<HdfsReply> LogIn(const HostAndPort& node, const Login& refused);
  HdfsReply Interpret(HttpResponse response);
  HdfsReply Require(const HdfsCall& call, HdfsReply reply);

  const Cluster cluster_;
  HttpClient http_;
  Retrier retrier_;
  std::atomic<size_t> active_ = 0;
  std::mutex mutex_;
  Login login_;
};

// The "/a/b" of "hdfs://host/a/b". Throws unless HDFS can have such a path.
std::string HdfsPath(const std::string& address);

}  // namespace penstock
