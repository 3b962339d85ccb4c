#include "store/any/stores.h"

#include <malloc.h>

#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "store/azure/azure.h"
#include "store/gcs/gcs.h"
#include "store/hdfs/hdfs.h"
#include "store/local_store.h"
#include "store/remote/transfers.h"
#include "store/s3/s3.h"

namespace penstock {
namespace {

// Paths go into messages, so none may hold a secret.
void RefuseSecrets(const std::string& address) {
  const std::string root(RootOf(address));
  const std::string lower = Lower(address);
  const bool azure = lower.starts_with("abfs") || lower.starts_with("wasb");
  const size_t colon = address.find(':', address.find("://") + 1);
  const bool port = colon < root.size() && (root.ends_with(']') || IsDigit(root.back()));
  const bool login = colon < root.size() && (root.find('@', colon) != std::string::npos || (!port && !azure));
  const size_t query = lower.find('?');
  const auto has = [&](const char* key) { return lower.find(key, query) != std::string::npos; };
  if (!login && !has("sig=") && !has("signature=") && !has("delegation=") && !has("token=") && !has("secret")) return;
  throw Error(ErrorKind::kUsage, "an address seems to hold a key or a token, and so is not shown")
      .WithHint("give that in the environment, as docs/stores.md describes");
}

std::shared_ptr<Transfers> StartTransfers(size_t bytes) {
  // Left to itself, malloc keeps freed parts for each thread. That is faster, and a small budget has no room for it.
  constexpr size_t kAmpleBytes = size_t{128} << 20;
  if (bytes < kAmpleBytes) mallopt(M_MMAP_THRESHOLD, 1 << 20);
  return std::make_shared<Transfers>(bytes);
}

[[noreturn]] void RefuseClosedService(const std::string& root) {
  const std::string host = root.substr(root.find("://") + 3);
  throw Error(ErrorKind::kUsage, root + " is in Azure Data Lake Storage Gen1, which closed in February 2024")
      .WithHint(Formatted("name the data's new place, as abfss://CONTAINER@{}.dfs.core.windows.net/PATH, or lead {} "
                          "there under `mounts:` in the configuration file",
                          host.substr(0, host.find('.')), root));
}

}  // namespace

Location Stores::Open(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  std::string path = address;
  if (!RootOf(path).empty() && options_.mounted) path = options_.mounted(path);
  if (path.starts_with("file:/")) path.erase(0, path.starts_with("file:///") ? 7 : 5);
  path = WithHdfsHost(path);
  const std::string root(RootOf(path));
  if (!root.empty()) RefuseSecrets(path);
  std::shared_ptr<Store>& store = stores_[root];
  if (!store) store = Make(root);
  return {store, std::move(path)};
}

std::shared_ptr<Store> Stores::Make(const std::string& root) {
  if (root.empty()) return MakeLocalStore();
  if (!transfers_) transfers_ = StartTransfers(options_.transfer_bytes);
  const RemoteOptions remote{options_.cancel, transfers_};
  const std::string scheme = UrlScheme(root);
  if (scheme == "s3" || scheme == "s3a" || scheme == "s3n") return MakeS3Store(root, remote);
  if (scheme == "abfs" || scheme == "abfss" || scheme == "wasb" || scheme == "wasbs")
    return MakeAzureStore(root, remote);
  if (scheme == "gs") return MakeGcsStore(root, remote);
  if (IsHdfsScheme(scheme)) return MakeHdfsStore(root, options_.layout, remote);
  if (scheme == "adl") RefuseClosedService(root);
  throw Error(ErrorKind::kUsage, Formatted("penstock does not know stores like {}://", scheme))
      .WithHint("lead the address to one that it knows, under `mounts:` in the configuration file");
}

}  // namespace penstock
