#include "store/hdfs/cluster.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "store/store.h"

namespace penstock {
namespace {

// How the names of each NameNode's settings end: "", ".service" or ".service.node".
std::vector<std::string> NodeSuffixes(const HadoopConfig& config, const std::string& service) {
  if (service.empty()) return {""};
  std::vector<std::string> suffixes;
  for (const std::string& node : config.GetList("dfs.ha.namenodes." + service))
    suffixes.push_back(Formatted(".{}.{}", service, node));
  return suffixes.empty() ? std::vector{'.' + service} : suffixes;
}

HostAndPort RpcAddress(const HadoopConfig& config, const std::string& suffix) {
  const std::string address = config.Get("dfs.namenode.rpc-address" + suffix);
  const std::string usual = config.Get("fs.defaultFS");
  return SplitHostAndPort(address.empty() && suffix.empty() && UrlScheme(usual) == "hdfs" ? ParseUrl(usual).hosts
                                                                                          : address);
}

// The name service that has a NameNode at that address; an empty name for a lone NameNode.
std::optional<std::string> ServiceAt(const HadoopConfig& config, const HostAndPort& wanted) {
  const auto port = [](const HostAndPort& address) { return address.port.empty() ? "8020" : address.port; };
  std::vector<std::string> services = config.GetList("dfs.nameservices");
  services.emplace_back();
  for (const std::string& service : services) {
    for (const std::string& suffix : NodeSuffixes(config, service)) {
      const HostAndPort known = RpcAddress(config, suffix);
      if (EqualsIgnoringCase(known.host, wanted.host) && port(known) == port(wanted)) return service;
    }
  }
  return std::nullopt;
}

// With no port, those of Hadoop 3 and then of Hadoop 2.
void AddNameNode(const HostAndPort& node, Cluster& cluster) {
  if (!node.port.empty()) return cluster.name_nodes.push_back(node);
  cluster.name_nodes.push_back({node.host, cluster.tls ? "9871" : "9870"});
  cluster.name_nodes.push_back({node.host, cluster.tls ? "50470" : "50070"});
}

void AddConfiguredNameNodes(const HadoopConfig& config, Cluster& cluster) {
  const std::string key = cluster.tls ? "dfs.namenode.https-address" : "dfs.namenode.http-address";
  for (const std::string& suffix : NodeSuffixes(config, cluster.name_service)) {
    HostAndPort node = SplitHostAndPort(config.Get(key + suffix));
    if (node.host.empty() || node.host == "0.0.0.0") node.host = RpcAddress(config, suffix).host;
    if (node.host.empty())
      throw Error(ErrorKind::kUsage, Formatted("Hadoop's configuration does not set {}{}", key, suffix));
    AddNameNode(node, cluster);
  }
}

std::string LoginName() {
  const passwd* const account = ::getpwuid(::geteuid());
  return account == nullptr ? std::to_string(::geteuid()) : account->pw_name;
}

}  // namespace

HostAndPort SplitHostAndPort(std::string_view authority) {
  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  if (colon == std::string_view::npos) return {std::string(authority), ""};
  return {std::string(authority.substr(0, colon)), std::string(authority.substr(colon + 1))};
}

std::string DefaultRoot(const HadoopConfig& config) {
  const std::string usual = config.Get("fs.defaultFS");
  if (UrlScheme(usual).ends_with("hdfs") && !ParseUrl(usual).hosts.empty()) return std::string(RootOf(usual));
  throw Error(ErrorKind::kUsage, "an address names no HDFS cluster, and nor does Hadoop's fs.defaultFS")
      .WithHint("write hdfs://NAMENODE/PATH, or set HADOOP_CONF_DIR");
}

Cluster FindCluster(const std::string& root, const HadoopConfig& config) {
  const Url url = ParseUrl(root);
  if (url.hosts.empty()) throw Error(ErrorKind::kUsage, root + " names no host");
  // The port of hdfs:// is that of Hadoop's own protocol, and says nothing of WebHDFS's.
  const bool rpc = url.scheme == "hdfs";
  Cluster cluster{.tls = url.scheme == "swebhdfs" || (rpc && config.Get("dfs.http.policy") == "HTTPS_ONLY"),
                  .user = url.user.empty() ? Environment("HADOOP_USER_NAME").value_or(LoginName()) : url.user,
                  .block_bytes = config.GetNumber("dfs.blocksize"),
                  .replication = config.GetNumber("dfs.replication"),
                  .umask = static_cast<int>(config.GetNumber("fs.permissions.umask-mode", 8).value_or(022))};
  const HostAndPort named = SplitHostAndPort(url.hosts);
  std::optional<std::string> service = rpc ? ServiceAt(config, named) : std::nullopt;
  if (std::ranges::contains(config.GetList("dfs.nameservices"), named.host)) service = named.host;
  if (service) {
    cluster.name_service = *service;
    AddConfiguredNameNodes(config, cluster);
  } else {
    AddNameNode({named.host, rpc ? "" : named.port}, cluster);
  }
  return cluster;
}

}  // namespace penstock
