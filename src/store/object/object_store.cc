#include "store/object/object_store.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/url.h"
#include "store/object/object_lease.h"
#include "store/object/object_listing.h"
#include "store/object/upload.h"
#include "store/object/wire.h"
#include "store/remote/ranged_input.h"

namespace penstock {
namespace {

constexpr size_t kCallsAtOnce = 32;
// Opening a file fetches this much, which is often all of it.
constexpr size_t kHeadBytes = 128 << 10;

class ListedObject final : public InputFile {
 public:
  ListedObject(int64_t size, RangeFetcher fetch) : size_(size), fetch_(std::move(fetch)) {}
  int64_t size() const override { return size_; }
  void ReadAt(int64_t offset, std::span<char> into) override {
    if (!into.empty()) fetch_(offset, into);
  }

 private:
  int64_t size_;
  RangeFetcher fetch_;
};

class ObjectStore final : public Store {
 public:
  ObjectStore(std::string root, std::unique_ptr<Bucket> bucket, const RemoteOptions& options)
      : link_(std::move(root), std::move(bucket), options), uploader_(link_) {}

  Capabilities capabilities() const override { return {.objects = true, .calls_at_once = kCallsAtOnce}; }
  std::string Resolve(const std::string& path) override { return NormalAddress(path); }

  std::optional<Entry> Stat(const std::string& path) override { return StatObject(link_, KeyOf(path)); }
  std::vector<Entry> List(const std::string& directory) override { return ListTo(directory, ListDepth::kOneLevel); }
  std::vector<Entry> ListTree(const std::string& directory) override { return ListTo(directory, ListDepth::kAll); }

  std::optional<std::string> Checksum(const std::string& path) override {
    const std::string key = KeyOf(path);
    return link_.Ask("look at", key, [&] { return link_.bucket().Checksum(key); });
  }

  std::unique_ptr<InputFile> Open(const std::string& path) override {
    const std::string key = KeyOf(path);
    std::string head(kHeadBytes, '\0');
    Fetched first;
    try {
      first = link_.Ask("read", key, [&] { return link_.bucket().Get(key, "", 0, head); });
    } catch (const RefusedRequest& refusal) {
      if (refusal.status() != 416) throw;  // An empty object has no range.
    }
    head.resize(first.bytes);
    return MakeRangedInput(first.entry.bytes, std::move(head), FetcherOf(key, first.entry.version), link_.options());
  }

  std::unique_ptr<InputFile> OpenListed(const std::string& path, const Entry& entry) override {
    return std::make_unique<ListedObject>(entry.bytes, FetcherOf(KeyOf(path), entry.version));
  }

  std::unique_ptr<PendingFile> Begin(const std::string& path, const FileDetails& details,
                                     std::optional<int64_t> bytes) override {
    return uploader_.Begin(KeyOf(path), AsideIn(ParentPath(path)), details.tags, bytes);
  }

  std::unique_ptr<PendingFile> BeginIn(const std::string& staging, const std::string& path) override {
    return uploader_.Begin(KeyOf(path), AsideIn(staging), {}, std::nullopt);
  }

  bool CopyWithin(Store& source, const std::string& from, const std::string& to, const FileDetails& details) override {
    auto* const other = dynamic_cast<ObjectStore*>(&source);
    if (other == nullptr || other->link_.bucket().traits().service != link_.bucket().traits().service) return false;
    const std::string key = KeyOf(to);
    const std::optional<Entry> entry = other->link_.Head(other->KeyOf(from));
    bool copied = false;
    try {
      const auto copy = [&] { copied = link_.bucket().Copy(other->link_.bucket(), *entry, key, details.tags); };
      if (entry) link_.Change("write", key, copy);
    } catch (const RefusedRequest&) {  // Reading and writing it may still work, and will say why if not.
    }
    return copied;
  }

  void DiscardUploads(const std::string& directory, const std::function<bool(const std::string&)>& abandoned) override {
    const std::string key = KeyOf(directory);
    try {
      const std::string prefix = key.empty() ? key : key + '/';
      const auto uploads = link_.Ask("list", key, [&] { return link_.bucket().ListUnfinished(prefix); });
      ForEachInParallel(uploads.size(), kCallsAtOnce, [&](size_t item, size_t) {
        if (!abandoned(JoinPath(link_.root(), uploads[item].key))) return;
        link_.Change("discard", uploads[item].key, [&] { link_.bucket().Abort(uploads[item]); });
      });
    } catch (const Error&) {  // Listing them takes a right of its own.
    }
  }

  bool MakeDirectory(const std::string& /*path*/) override { return false; }
  void Sync(std::span<const std::string> /*paths*/) override {}
  bool Exchange(const std::string& /*a*/, const std::string& /*b*/) override { return false; }
  bool CopyAccess(const std::string& /*from*/, const std::string& /*to*/) override { return true; }
  std::unique_ptr<OutputStream> Create(const std::string& path) override { RefuseAsObject(path); }
  void Move(const std::string& from, const std::string& /*to*/, MoveRule /*rule*/) override { RefuseAsObject(from); }

  void Remove(const std::string& path) override { RemoveAll({&path, 1}); }

  void RemoveAll(std::span<const std::string> paths) override {
    const size_t step = link_.bucket().traits().removals_at_once;
    ForEachInParallel((paths.size() + step - 1) / step, kCallsAtOnce, [&](size_t item, size_t) {
      std::vector<std::string> keys;
      for (size_t i = item * step; i < std::min(paths.size(), (item + 1) * step); ++i) keys.push_back(KeyOf(paths[i]));
      RemoveKeys(keys);
    });
  }

  bool RemoveIfEmpty(const std::string& directory) override {
    const std::string key = KeyOf(directory);
    const bool real = link_.bucket().traits().has_directories;
    if (key.empty() || (!real && !has_markers_)) return !key.empty();
    const std::vector<Entry> inside = PeekInto(link_, key);
    if (std::ranges::any_of(inside, [&](const Entry& entry) { return entry.name != key + '/'; })) return false;
    if (!inside.empty()) RemoveKeys({key + '/'});
    try {
      if (real && link_.Head(key).value_or(Entry()).kind == EntryKind::kDirectory) RemoveKeys({key});
    } catch (const RefusedRequest& refusal) {
      if (refusal.status() == 409) return false;  // Something has just been put there.
      throw;
    }
    return true;
  }

  std::unique_ptr<StoreLock> TryLock(const std::string& path) override { return TryObjectLease(link_, KeyOf(path)); }

 private:
  [[noreturn]] static void RefuseAsObject(const std::string& path) {
    throw Error(ErrorKind::kUsage, path + " is an object, which is written whole and cannot be moved");
  }

  std::string KeyOf(const std::string& path) const {
    const std::string normal = NormalAddress(path);
    if (RootOf(normal) != link_.root()) throw Error(ErrorKind::kUsage, path + " is not in " + link_.root());
    if (!IsUtf8(normal)) throw Error(ErrorKind::kUsage, "an object's name must be UTF-8, unlike " + Excerpt(path));
    return normal.substr(std::min(normal.size(), link_.root().size() + 1));
  }

  std::string AsideIn(const std::string& directory) const { return JoinPath(KeyOf(directory), '.' + RandomHex(16)); }

  std::vector<Entry> ListTo(const std::string& directory, ListDepth depth) {
    ObjectListing listing = ListObjects(link_, KeyOf(directory), depth);
    if (listing.has_markers) has_markers_ = true;
    return std::move(listing.entries);
  }

  RangeFetcher FetcherOf(const std::string& key, const std::string& version) {
    return [this, key, version](int64_t offset, std::span<char> into) {
      link_.options().cancel->ThrowIfCancelled();
      try {
        const Fetched got = link_.Ask("read", key, [&] { return link_.bucket().Get(key, version, offset, into); });
        if (got.bytes == into.size() && (version.empty() || got.entry.version == version)) return;
      } catch (const RefusedRequest& refusal) {
        if (!refusal.absent() && refusal.status() != 412 && refusal.status() != 416) throw;
      }
      throw Error(ErrorKind::kSource, JoinPath(link_.root(), key) + " has changed or gone since it was opened")
          .WithHint("copy again when its writer has finished");
    };
  }

  void RemoveKeys(const std::vector<std::string>& keys) {
    try {
      link_.Change("remove", keys.front(), [&] { link_.bucket().Remove(keys); });
    } catch (const RefusedRequest& refusal) {
      if (!refusal.absent() || keys.size() > 1) throw;
    }
  }

  Link link_;
  Uploader uploader_;
  std::atomic<bool> has_markers_ = false;
};

}  // namespace

std::unique_ptr<Store> MakeObjectStore(std::string root, std::unique_ptr<Bucket> bucket, const RemoteOptions& options) {
  return std::make_unique<ObjectStore>(std::move(root), std::move(bucket), options);
}

std::string BucketName(const std::string& root) {
  const std::string scheme = UrlScheme(root);
  const std::string name = root.substr(scheme.size() + 3);
  if (IsPlainName(name)) return name;
  throw Error(ErrorKind::kUsage, Formatted("{}:// must be followed by the name of a bucket", scheme))
      .WithHint("the server and the keys are given in the environment, as docs/stores.md describes");
}

}  // namespace penstock
