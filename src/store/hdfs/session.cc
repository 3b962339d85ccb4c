#include "store/hdfs/session.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"
#include "store/hdfs/token_file.h"
#include "store/store.h"

namespace penstock {
namespace {

// Empty if the body has no such text.
std::string TextAt(const std::string& body, const char* object, const char* field) {
  const nlohmann::json json = nlohmann::json::parse(body, nullptr, false);
  const bool found = json.contains(object) && json[object].contains(field) && json[object][field].is_string();
  return found ? json[object][field].get<std::string>() : "";
}

// A standby answers 403, like a denied path, and one that is shown a token wraps the reason in another exception.
bool IsStandby(const HdfsReply& reply) {
  return reply.exception == "StandbyException" || reply.exception == "ObserverRetryOnActiveException" ||
         (reply.exception == "SecurityException" && reply.message.contains("StandbyException"));
}

bool IsBadToken(const HdfsReply& reply) {
  return reply.exception == "InvalidToken" ||
         (reply.exception == "SecurityException" && reply.message.contains("InvalidToken"));
}

bool MayPass(const HdfsReply& reply) {
  static constexpr std::array kPassing = {
      "RetriableException", "SafeModeException", "RecoveryInProgressException", "AlreadyBeingCreatedException",
      "ConnectException",   "SocketException",   "SocketTimeoutException",      "NotReplicatedYetException"};
  return reply.http.status == 0 || IsPassingStatus(reply.http.status) || IsStandby(reply) ||
         std::ranges::contains(kPassing, reply.exception);
}

std::string DescribeFailure(const HdfsReply& reply) {
  if (reply.http.status == 0) return reply.http.failure;
  // Any other page is not shown, since it may quote the URL.
  if (reply.exception.empty()) return Formatted("the server answered with HTTP status {}", reply.http.status);
  return Formatted("{} ({})", reply.message, reply.exception);
}

}  // namespace

HdfsSession::HdfsSession(Cluster cluster, const CancelToken& cancel)
    : cluster_(std::move(cluster)), http_(cancel), retrier_(cancel), login_{FindToken(cluster_)} {}

HdfsSession::~HdfsSession() {
  if (!login_.kerberos || login_.token.empty()) return;
  try {
    const HdfsCall call{"", "/", "PUT", "CANCELDELEGATIONTOKEN", {{"token", login_.token}}};
    http_.Send(RequestFor(call, cluster_.name_nodes[active_], {.kerberos = true}));
  } catch (const std::exception&) {  // It runs out by itself.
  }
}

HdfsReply HdfsSession::Call(const HdfsCall& call) {
  int tries = 0;
  HdfsReply reply = retrier_([&] {
    ++tries;
    return Try(call);
  });
  reply.repeated |= tries > 1;
  return reply;
}

HdfsReply HdfsSession::Try(const HdfsCall& call) {
  HdfsReply reply = AskActive(call);
  if (reply.http.status == 307) reply = Interpret(http_.Send(Redirected(call, reply)));
  return Require(call, std::move(reply));
}

std::unique_ptr<HttpUpload> HdfsSession::StartUpload(const HdfsCall& call, std::optional<int64_t> bytes) {
  HdfsReply reply = AskActive(call);
  if (reply.http.status != 307) reply = Require(call, std::move(reply));
  HttpRequest request = Redirected(call, reply);
  request.headers.emplace_back("Content-Type: application/octet-stream");
  return http_.StartUpload(request, bytes);
}

void HdfsSession::FinishUpload(const HdfsCall& call, HttpUpload& upload) {
  HdfsReply reply = Interpret(upload.Finish());
  // Uploads have random names, so it is an earlier try that is in the way.
  if (reply.exception == "FileAlreadyExistsException") throw PassingError(DescribeFailure(reply));
  Require(call, std::move(reply));
}

HdfsSession::Login HdfsSession::login() {
  const std::scoped_lock lock(mutex_);
  return login_;
}

HttpRequest HdfsSession::RequestFor(const HdfsCall& call, const HostAndPort& node, const Login& login) const {
  std::map<std::string, std::string> query = call.query;
  if (!login.token.empty()) {
    query["delegation"] = login.token;
  } else {
    if (!login.kerberos) query["user.name"] = cluster_.user;
    if (const std::optional<std::string> proxied = Environment("HADOOP_PROXY_USER")) query["doas"] = *proxied;
  }
  std::string url = Formatted("{}://{}:{}/webhdfs/v1{}?op={}", cluster_.tls ? "https" : "http", node.host, node.port,
                              PercentEncode(HdfsPath(call.address), "/="), call.op);
  for (const auto& [name, value] : query) url += Formatted("&{}={}", name, PercentEncode(value, "/"));
  return {call.method, url, {"X-XSRF-HEADER: penstock"}, login.kerberos && login.token.empty(), call.receive};
}

HttpRequest HdfsSession::Redirected(const HdfsCall& call, const HdfsReply& reply) {
  HttpRequest request = RequestFor(call, cluster_.name_nodes[active_], login());
  const std::string url = reply.http.Header("location");
  if (!url.starts_with("https://") && (cluster_.tls || !url.starts_with("http://"))) {
    throw Error(ErrorKind::kConnection, Formatted("cannot {} {}: the NameNode named no DataNode{}", call.verb,
                                                  call.address, cluster_.tls ? " that uses TLS" : ""));
  }
  // A gateway sends the client back to itself. A DataNode finds a token in the URL.
  request.negotiate &= UrlAuthority(url) == UrlAuthority(request.url);
  request.url = url;
  return request;
}

HdfsReply HdfsSession::AskActive(const HdfsCall& call) {
  const size_t first = active_;
  std::vector<std::string> failures;
  bool repeated = false;
  for (size_t step = 0; step < cluster_.name_nodes.size(); ++step) {
    const size_t at = (first + step) % cluster_.name_nodes.size();
    const HostAndPort& node = cluster_.name_nodes[at];
    HdfsReply reply = Ask(call, node);
    if (reply.http.status != 0) retrier_.Answered();
    if (reply.http.status != 0 && !IsStandby(reply)) {
      active_ = at;
      reply.repeated |= repeated;
      return reply;
    }
    // Whoever takes the body must know that it starts again.
    if (call.receive && reply.http.status == 0 && reply.http.reached) {
      active_ = (at + 1) % cluster_.name_nodes.size();
      return reply;
    }
    repeated |= reply.http.status == 0 && reply.http.reached;
    failures.push_back(IsStandby(reply) ? Formatted("{}:{} is a standby", node.host, node.port) : reply.http.failure);
  }
  throw PassingError(
      Error(ErrorKind::kConnection, Formatted("cannot {} {}: {}", call.verb, call.address, Join(failures, "; ")))
          .WithHint("name the active NameNode's HTTP port as webhdfs://HOST:PORT/PATH, or set HADOOP_CONF_DIR"));
}

HdfsReply HdfsSession::Ask(const HdfsCall& call, const HostAndPort& node) {
  const Login used = login();
  HdfsReply reply = Interpret(http_.Send(RequestFor(call, node, used)));
  const bool challenged = reply.http.status == 401 && reply.http.Header("www-authenticate").starts_with("Negotiate");
  if (used.kerberos ? !IsBadToken(reply) : !challenged || !used.token.empty()) return reply;
  if (std::optional<HdfsReply> refusal = LogIn(node, used)) return std::move(*refusal);
  return Interpret(http_.Send(RequestFor(call, node, login())));
}

// Without a token of ours, the NameNode would make and log a new one for every file. Returns the answer if it is no.
std::optional<HdfsReply> HdfsSession::LogIn(const HostAndPort& node, const Login& refused) {
  const std::scoped_lock lock(mutex_);
  if (login_.kerberos != refused.kerberos || login_.token != refused.token) return std::nullopt;
  const HdfsCall call{"", "/", "GET", "GETDELEGATIONTOKEN"};
  HdfsReply reply = Interpret(http_.Send(RequestFor(call, node, {.kerberos = true})));
  if (!reply.http.ok()) return reply;
  login_ = {TextAt(reply.http.body, "Token", "urlString"), true};
  return std::nullopt;
}

HdfsReply HdfsSession::Interpret(HttpResponse response) {
  HdfsReply reply{.http = std::move(response)};
  reply.repeated = reply.http.repeated;
  if (reply.http.status < 400) return reply;
  constexpr size_t kMaxMessageBytes = 600;
  reply.exception = TextAt(reply.http.body, "RemoteException", "exception");
  const std::string message = TextAt(reply.http.body, "RemoteException", "message");
  // A stack trace may follow, and a URL may be quoted.
  reply.message = message.substr(0, std::min({message.find('\n'), message.find("delegation="), kMaxMessageBytes}));
  return reply;
}

HdfsReply HdfsSession::Require(const HdfsCall& call, HdfsReply reply) {
  if (reply.http.ok() || std::ranges::contains(call.expected, reply.exception)) return reply;
  const Login used = login();
  if (!used.token.empty()) reply.message = reply.message.substr(0, reply.message.find(used.token));
  const bool refused = reply.http.status == 401 || IsBadToken(reply);
  Error error(refused ? ErrorKind::kConnection : ErrorKind::kIo,
              Formatted("cannot {} {}: {}", call.verb, call.address,
                        refused && reply.exception.empty() ? "the cluster refused the login" : DescribeFailure(reply)));
  if (MayPass(reply)) {
    if (reply.http.reached) throw PassingError(std::move(error));
    throw PassingError(
        std::move(error).WithHint("this machine must reach each DataNode by the name that HDFS gives it"));
  }
  if (refused) throw std::move(error).WithHint("run kinit, or set HADOOP_TOKEN_FILE_LOCATION to a valid token's file");
  if (reply.exception.empty())
    throw std::move(error).WithHint("check that this is the NameNode's HTTP port, and that WebHDFS is enabled");
  if (reply.exception == "AccessControlException" && !used.kerberos && used.token.empty())
    throw std::move(error).WithHint("HADOOP_USER_NAME chooses the user");
  throw std::move(error);
}

std::string HdfsPath(const std::string& address) {
  const std::string path = NormalAddress(address).substr(RootOf(address).size());
  if (!IsUtf8(path) || path.contains(':')) {
    throw Error(ErrorKind::kDestination, Formatted("HDFS cannot have the path {}", Excerpt(path)))
        .WithHint("its names are UTF-8, with no colon");
  }
  return path.empty() ? "/" : path;
}

}  // namespace penstock
