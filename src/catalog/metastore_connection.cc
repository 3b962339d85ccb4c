#include "catalog/metastore_connection.h"

#include <pwd.h>
#include <unistd.h>

#include <charconv>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// As long as Hive's own client waits.
constexpr std::chrono::seconds kCallPatience{600};

int NumberUpTo(std::string_view text, int most, std::string_view what) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && number >= 1 && number <= most) return number;
  throw Error(ErrorKind::kUsage, Formatted("the URL's {} must be a number from 1 to {}", what, most));
}

std::string WithPort(const std::string& server) {
  const size_t colon = server.ends_with(']') ? std::string::npos : server.rfind(':');
  const std::string host = server.substr(0, colon);
  if (host.empty() || Lower(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_[:]") != std::string::npos)
    throw Error(ErrorKind::kUsage, "the URL names no metastore").WithHint("write hive://HOST:9083/DATABASE");
  return Formatted("{}:{}", host,
                   colon == std::string::npos ? 9083 : NumberUpTo(server.substr(colon + 1), 65'535, "port"));
}

std::string HostOf(const std::string& server) { return Lower(server.substr(0, server.rfind(':'))); }

std::string LoginName() {
  const passwd* const account = getpwuid(geteuid());
  return Environment("HADOOP_USER_NAME").value_or(account != nullptr ? account->pw_name : "penstock");
}

}  // namespace

MetastoreSettings MetastoreSettings::From(const Url& url) {
  if (url.password) {
    throw Error(ErrorKind::kUsage, "a metastore takes no password")
        .WithHint("for Kerberos, run kinit and add ?principal=hive/_HOST@REALM to the URL");
  }
  MetastoreSettings settings{.user = url.user.empty() ? LoginName() : url.user};
  for (const std::string& server : SplitAt(url.hosts, ',')) settings.servers.push_back(WithPort(server));
  if (settings.servers.empty()) WithPort("");
  const std::vector<std::string> known = {"ssl", "ssl-ca", "ssl-verify", "principal", "framed", "connect-timeout"};
  for (const auto& [typed, value] : url.parameters) {
    const std::string& key = known[RequireName(typed, known, "URL parameter")];
    const auto flag = [&] { return RequireName(value, {"false", "true"}, "value of " + key) == 1; };
    if (key == "ssl") settings.tls.wanted = flag();
    if (key == "ssl-ca") settings.tls.ca_file = value;
    if (key == "ssl-verify") settings.tls.verify = flag();
    if (key == "principal") settings.principal = value;
    if (key == "framed") settings.framed = flag();
    if (key == "connect-timeout") settings.connect_timeout = std::chrono::seconds(NumberUpTo(value, 3600, key));
  }
  if (!settings.tls.wanted && (!settings.tls.ca_file.empty() || !settings.tls.verify))
    throw Error(ErrorKind::kUsage, "ssl-ca and ssl-verify are for TLS").WithHint("add &ssl=true to the URL");
  return settings;
}

MetastoreConnection::MetastoreConnection(MetastoreSettings settings, const CancelToken& cancel)
    : settings_(std::move(settings)), cancel_(&cancel) {
  Connect();
}

ThriftMessage MetastoreConnection::Call(const std::string& method, std::vector<ThriftValue> arguments) {
  const std::scoped_lock lock(mutex_);
  if (!socket_ || socket_->Closed()) Connect();
  try {
    return Exchange(method, std::move(arguments));
  } catch (Error& error) {
    Disconnect();
    error.AddContext(Formatted("calling {} on the metastore at {}", method, server_));
    throw;
  }
}

void MetastoreConnection::Connect() {
  std::vector<std::string> reasons;
  std::string hint;
  for (const std::string& server : settings_.servers) {
    try {
      return ConnectTo(server);
    } catch (const Error& error) {
      Disconnect();
      if (error.kind() != ErrorKind::kConnection) throw;
      reasons.push_back(Formatted("{}: {}", server, error.what()));
      hint = error.hint();
    }
  }
  // None of these is negotiated, so a server that differs just hangs up, keeps silent or answers nonsense.
  if (hint.empty()) {
    hint =
        "check that this is the metastore's port, not HiveServer2's, and that the URL has ssl=true, "
        "principal=hive/_HOST@REALM or framed=true just where the server has TLS, Kerberos or frames";
  }
  throw Error(ErrorKind::kConnection, "could not connect to the metastore at " + Join(reasons, "; or at "))
      .WithHint(hint);
}

void MetastoreConnection::ConnectTo(const std::string& server) {
  Disconnect();
  server_ = server;
  socket_ = ConnectSocket(server, settings_.tls, settings_.connect_timeout, *cancel_);
  if (std::string principal = settings_.principal; !principal.empty()) {
    if (const size_t at = principal.find("_HOST"); at != std::string::npos) principal.replace(at, 5, HostOf(server));
    layer_ = LogInByKerberos(*socket_, principal);
  } else {
    if (settings_.framed) layer_ = std::make_unique<FramedChannel>(*socket_);
    // The server makes directories as this user. Its answer also shows that it is a metastore.
    if (Exchange("set_ugi", {ThriftValue::Text(settings_.user), ThriftValue::Texts({})}).kind !=
        ThriftMessageKind::kReply) {
      throw Error(ErrorKind::kConnection, "it is some other Thrift server");
    }
  }
  socket_->set_patience(kCallPatience);
}

ThriftMessage MetastoreConnection::Exchange(const std::string& method, std::vector<ThriftValue> arguments) {
  Channel& channel = layer_ ? *layer_ : *socket_;
  channel.Send(
      EncodeThrift({ThriftMessageKind::kCall, method, ++sequence_, ThriftValue::Struct(std::move(arguments))}));
  ThriftMessage reply = DecodeThrift([&](std::span<char> into) { channel.Fill(into); });
  const bool answers = reply.kind == ThriftMessageKind::kReply || reply.kind == ThriftMessageKind::kException;
  if (!answers || reply.sequence != sequence_) throw Error(ErrorKind::kConnection, "it answered some other call");
  return reply;
}

void MetastoreConnection::Disconnect() {
  layer_.reset();
  socket_.reset();
}

}  // namespace penstock
