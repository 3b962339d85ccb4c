#include "store/hdfs/hdfs.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "store/hdfs/files.h"
#include "store/hdfs/lease_directory.h"
#include "store/remote/ranged_input.h"

namespace penstock {
namespace {

constexpr size_t kHdfsCallsAtOnce = 16;

// A file that appears, whole, at its Rest().
class HdfsOutput final : public OutputStream {
 public:
  HdfsOutput(std::unique_ptr<PendingFile> file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  void Append(std::string_view bytes) override {
    if (!file_) throw Error(ErrorKind::kIo, Formatted("cannot write {}: it has been closed", path_));
    file_->Append(bytes);
  }

  void Rest() override {
    if (file_ && !std::exchange(file_, nullptr)->Commit(MoveRule::kKeepExisting))
      throw Error(ErrorKind::kIo, Formatted("cannot create {}: it exists", path_));
  }

 private:
  std::unique_ptr<PendingFile> file_;
  std::string path_;
};

class HdfsStore final : public Store {
 public:
  HdfsStore(Cluster cluster, RemoteOptions options)
      : options_(std::move(options)), node_(std::move(cluster), *options_.cancel) {}

  Capabilities capabilities() const override { return {.calls_at_once = kHdfsCallsAtOnce, .blocks = true}; }

  std::string Resolve(const std::string& path) override { return NormalAddress(path); }

  std::optional<Entry> Stat(const std::string& path) override {
    return node_.Status(path).transform([](const HdfsStatus& status) { return status.entry; });
  }

  std::vector<Entry> List(const std::string& directory) override {
    std::optional<HdfsListing> listing = node_.List(directory);
    // A run that fails to get a lease takes its own directory away, perhaps while the holder is clearing it.
    if (!listing && directory.contains(kPendingSuffix)) return {};
    if (!listing || (!listing->entries.empty() && listing->entries.front().name.empty()))
      throw Error(ErrorKind::kIo, Formatted("cannot list {}: there is no such directory", directory));
    return std::move(listing->entries);
  }

  std::optional<std::string> Checksum(const std::string& path) override { return node_.Checksum(path); }

  std::unique_ptr<InputFile> Open(const std::string& path) override {
    const HdfsStatus status = Require(path);
    if (status.entry.kind != EntryKind::kFile) throw Error(ErrorKind::kIo, path + " is not a file");
    const auto fetch = [this, path, id = status.id](int64_t offset, std::span<char> into) {
      node_.Read(path, offset, into);
      if (Require(path).id != id) throw Error(ErrorKind::kSource, path + " was replaced while it was being read");
    };
    return MakeRangedInput(status.entry.bytes, "", fetch, options_);
  }

  std::unique_ptr<InputFile> OpenListed(const std::string& path, const Entry& entry) override {
    return OpenHdfsFile(node_, path, entry.bytes);
  }

  std::unique_ptr<PendingFile> Begin(const std::string& path, const FileDetails& details,
                                     std::optional<int64_t> /*bytes*/) override {
    return BeginHdfsFile(node_, path, WithLayout(details), options_, closings_);
  }

  std::unique_ptr<RangedFile> CreateInRanges(const std::string& path, const FileDetails& details,
                                             int64_t bytes) override {
    return CreateHdfsInRanges(node_, path, WithLayout(details), bytes);
  }

  void SetDetails(const std::string& path, const FileDetails& details) override {
    SetHdfsDetails(node_, path, details);
  }

  std::unique_ptr<OutputStream> Create(const std::string& path) override {
    return std::make_unique<HdfsOutput>(Begin(path, {}, std::nullopt), path);
  }

  bool MakeDirectory(const std::string& path) override {
    if (node_.Status(path)) return false;
    node_.MakeDirectory(path);
    return true;
  }

  // A closed file has its replicas, and the NameNode logs each change before it answers.
  void Sync(std::span<const std::string> /*paths*/) override {}

  void Move(const std::string& from, const std::string& to, MoveRule rule) override {
    const Renamed result = node_.Rename(from, to, rule);
    if (result == Renamed::kDone) return;
    throw Error(ErrorKind::kIo,
                Formatted("cannot move {} to {}: {}", from, to,
                          result == Renamed::kNoSource ? "it, or the new directory, is missing" : "that exists"));
  }

  bool Exchange(const std::string& /*a*/, const std::string& /*b*/) override { return false; }

  bool CopyAccess(const std::string& from, const std::string& to) override {
    const HdfsStatus model = Require(from);
    const HdfsStatus copy = Require(to);
    const auto set = [&](const char* op, std::map<std::string, std::string> query) {
      const HdfsCall call{"change the access to", to, "PUT", op, std::move(query), {"AccessControlException"}};
      return node_.session().Call(call).exception.empty();
    };
    const FileDetails& wanted = model.entry.details;
    const FileDetails& given = copy.entry.details;
    bool all = true;
    if (model.has_acl) all &= set("SETACL", {{"aclspec", AclOf(from)}});
    if (!model.has_acl && copy.has_acl) all &= set("REMOVEACL", {});
    if (model.has_acl || copy.has_acl || given.permissions != wanted.permissions)
      all &= set("SETPERMISSION", {{"permission", Formatted("{:o}", wanted.permissions.value_or(0))}});
    if (given.group != wanted.group) all &= set("SETOWNER", {{"group", wanted.group}});
    if (given.owner != wanted.owner) all &= set("SETOWNER", {{"owner", wanted.owner}});
    return all;
  }

  void Remove(const std::string& path) override {
    if (!node_.Delete(path)) throw Error(ErrorKind::kIo, Formatted("cannot remove {}: it is a directory", path));
  }

  bool RemoveIfEmpty(const std::string& directory) override {
    // DELETE would take a file too.
    const std::optional<HdfsStatus> status = node_.Status(directory);
    return !status || (status->entry.kind == EntryKind::kDirectory && node_.Delete(directory));
  }

  std::unique_ptr<StoreLock> TryLock(const std::string& path) override { return TryHdfsLease(node_, path); }

 private:
  HdfsStatus Require(const std::string& path) {
    if (std::optional<HdfsStatus> status = node_.Status(path)) return std::move(*status);
    throw Error(ErrorKind::kIo, Formatted("cannot open {}: there is no such file", path));
  }

  FileDetails WithLayout(FileDetails details) {
    const Cluster& cluster = node_.session().cluster();
    if (!details.replication) details.replication = cluster.replication;
    if (!details.block_bytes) details.block_bytes = cluster.block_bytes;
    if (details.block_bytes.value_or(0) <= 0) details.block_bytes = node_.defaults().block_bytes;
    return details;
  }

  // SETACL needs the entries that the permissions stand for, and the permissions are set after it.
  std::string AclOf(const std::string& path) {
    std::vector<std::string> entries = node_.AclEntries(path);
    if (std::ranges::none_of(entries, [](const std::string& entry) { return entry.starts_with("group::"); }))
      entries.emplace_back("group::---");
    return "user::---,other::---," + Join(entries, ",");
  }

  RemoteOptions options_;
  NameNode node_;
  Allowance closings_{kHdfsCallsAtOnce};
};

}  // namespace

bool IsHdfsScheme(std::string_view scheme) {
  return scheme == "hdfs" || scheme == "webhdfs" || scheme == "swebhdfs" || scheme == "hftp";
}

std::string WithHdfsHost(const std::string& address) {
  const std::string_view root = RootOf(address);
  if (!IsHdfsScheme(UrlScheme(root)) || !root.ends_with("://")) return address;
  return DefaultRoot(HadoopConfig::Load()) + address.substr(root.size());
}

std::unique_ptr<Store> MakeHdfsStore(const std::string& root, const FileDetails& layout, const RemoteOptions& options) {
  Cluster cluster = FindCluster(root, HadoopConfig::Load());
  if (layout.block_bytes) cluster.block_bytes = layout.block_bytes;
  if (layout.replication) cluster.replication = layout.replication;
  return std::make_unique<HdfsStore>(std::move(cluster), options);
}

}  // namespace penstock
