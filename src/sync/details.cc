#include "sync/details.h"

#include <sys/stat.h>

#include "core/error.h"

namespace penstock {

void CheckPreservable(const Preserved& preserved, const Capabilities& from, const Capabilities& to) {
  const auto refuse = [](const std::string& why) { throw Error(ErrorKind::kUsage, why).WithHint("change --preserve"); };
  if ((preserved.block_size || preserved.replication) && !(from.blocks && to.blocks))
    refuse("block size and replication can be preserved only from HDFS to HDFS");
  if ((preserved.permissions || preserved.owner || preserved.group) && (from.objects || to.objects))
    refuse("an object store has no permissions, owners or groups to preserve");
  if (preserved.times && to.objects) refuse("an object store sets the times of its files itself");
}

FileDetails DetailsAtCreation(const Entry& source, const std::optional<Entry>& existing, const Preserved& preserved) {
  const int ceiling = existing ? existing->details.permissions.value_or(0777) : 0777;
  FileDetails details{.permissions = (source.details.permissions.value_or(0666) & ceiling & 0777) | 0600};
  if (preserved.block_size) details.block_bytes = source.details.block_bytes;
  if (preserved.replication) details.replication = source.details.replication;
  return details;
}

void MakeDirectoryLike(const Entry& source, Store& store, const std::string& path) {
  const int closed = ~source.details.permissions.value_or(0777) & 077;
  if (!store.MakeDirectory(path) || (closed & 055) == 0) return;
  const int given = store.Stat(path).value_or(Entry()).details.permissions.value_or(0700);
  store.SetDetails(path, {.permissions = given & ~closed});
}

std::optional<FileDetails> DetailsToSet(const Entry& source, const FileDetails& present, const Preserved& preserved,
                                        const Capabilities& to) {
  const FileDetails& wanted = source.details;
  FileDetails set;
  if (preserved.replication && present.replication != wanted.replication) set.replication = wanted.replication;
  if (preserved.owner && present.owner != wanted.owner) set.owner = wanted.owner;
  if (preserved.group && present.group != wanted.group) set.group = wanted.group;
  const bool same_time =
      present.modified_ms == wanted.modified_ms && (to.remote() || present.extra_ns == wanted.extra_ns);
  if (preserved.times && !same_time) {
    set.modified_ms = wanted.modified_ms;
    set.extra_ns = wanted.extra_ns;
  }
  if (preserved.permissions && wanted.permissions) {
    // A program must not come to run as whoever copied it. HDFS has no such bits.
    const bool safe = source.kind == EntryKind::kDirectory || (preserved.owner && preserved.group);
    const int permissions = *wanted.permissions & (safe && !to.remote() ? ~0 : ~(S_ISUID | S_ISGID));
    if (present.permissions != permissions) set.permissions = permissions;
  }
  const bool any = set.replication || set.modified_ms || set.permissions || !set.owner.empty() || !set.group.empty();
  return any ? std::optional(set) : std::nullopt;
}

}  // namespace penstock
