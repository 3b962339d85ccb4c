#include "sync/guards.h"

#include <algorithm>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"

namespace penstock {
namespace {

// s3a://b is s3://b, and wasbs://c@a.blob.x is abfss://c@a.dfs.x.
std::string PlainAddress(const std::string& path) {
  const std::string scheme = UrlScheme(RootOf(path));
  if (scheme.starts_with("s3")) return "s3" + path.substr(scheme.size());
  if (!scheme.starts_with("abfs") && !scheme.starts_with("wasb")) return path;
  const std::string_view root = RootOf(path);
  return Formatted("azure{}{}", root.substr(scheme.size(), root.find('.') - scheme.size()), path.substr(root.size()));
}

bool Holds(const SyncPlace& outer, const SyncPlace& inner) {
  if (IsAtOrBelow(PlainAddress(inner.path), PlainAddress(outer.path))) return true;
  // A directory's version tells it apart under any name, such as a bind mount or a cluster's other address.
  const Capabilities kind = outer.store->capabilities();
  if (kind.objects || kind.blocks != inner.store->capabilities().blocks || inner.store->capabilities().objects)
    return false;
  const std::optional<Entry> top = outer.store->Stat(outer.path);
  if (!top) return false;
  for (std::string at = inner.path;; at = ParentPath(at)) {
    const std::optional<Entry> entry = inner.store->Stat(at);
    if (entry && entry->version == top->version) return true;
    if (at == ParentPath(at)) return false;
  }
}

}  // namespace

bool IsAtOrBelow(const std::string& path, const std::string& directory) {
  return path == directory || path.starts_with(directory.ends_with('/') ? directory : directory + '/');
}

void RefuseOverlap(const SyncPlace& from, const SyncPlace& to) {
  if (!Holds(from, to) && !Holds(to, from)) return;
  throw Error(ErrorKind::kUsage, Formatted("{} and {} overlap", from.path, to.path))
      .WithHint("choose a destination that neither holds the source nor lies in it");
}

void RefuseDeletingIn(const SyncPlace& to) {
  const Capabilities kind = to.store->capabilities();
  const std::optional<std::string> home = kind.remote() ? std::nullopt : Environment("HOME");
  const bool top = !kind.objects && to.path == ParentPath(to.path);
  if (!top && !(home && IsAtOrBelow(to.store->Resolve(*home), to.path))) return;
  throw Error(ErrorKind::kUsage, Formatted("--delete is not for {}, which {}", to.path,
                                           top ? "is a whole file system" : "holds your home"))
      .WithHint("name a directory below it");
}

void CheckDeletions(int64_t deletions, int64_t source_files, const SyncPlace& to, const SyncOptions& options) {
  constexpr int64_t kFewFiles = 10;
  if (deletions <= options.max_deletes.value_or(source_files == 0 ? 0 : std::max(source_files, kFewFiles))) return;
  const std::string why = options.max_deletes ? Formatted("--max-delete is {}", *options.max_deletes)
                                              : "the source has only " + FormatCount(source_files, "file");
  throw Error(ErrorKind::kDestination,
              Formatted("--delete would remove {} from {}, and {}", FormatCount(deletions, "file"), to.path, why))
      .WithHint(Formatted("if that is right, give --max-delete {}; with --dry-run too, it lists them", deletions));
}

}  // namespace penstock
