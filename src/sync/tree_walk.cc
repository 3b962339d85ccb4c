#include "sync/tree_walk.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "sync/guards.h"

namespace penstock {
namespace {

// An object may be named anything, and ".." would lead out of the destination.
void CheckEntryName(const std::string& directory, const std::string& name) {
  if (!name.empty() && name != "." && name != ".." && !name.contains('/') && !name.contains('\0')) return;
  throw Error(ErrorKind::kSource, Formatted("{} holds {}, which is no name for a file", directory, Excerpt(name)))
      .WithHint("rename it, or leave it out with --exclude");
}

// An object store may have a file and a directory of one name.
std::optional<Entry> Counterpart(const Entry& source, const std::vector<Entry>& existing, const std::string& path) {
  const auto named = std::ranges::equal_range(existing, source.name, {}, &Entry::name);
  if (named.empty()) return std::nullopt;
  if (const auto same = std::ranges::find(named, source.kind, &Entry::kind); same != named.end()) return *same;
  throw Error(ErrorKind::kDestination, Formatted("{} is not a {}, as it is in the source", path,
                                                 source.kind == EntryKind::kFile ? "plain file" : "directory"))
      .WithHint("remove it, or leave it out with --exclude");
}

}  // namespace

TreeWalk::TreeWalk(const SyncPlace& from, const SyncPlace& to, Pair top, const SyncOptions& options)
    : from_(from), to_(to), options_(options), unlisted_{std::move(top)} {}

Wave TreeWalk::Next(const CancelToken& cancel) {
  constexpr size_t kBytesOfAFile = 1500;  // Two entries and two paths, in a vector that doubles.
  const size_t threads = std::max(from_.store->capabilities().calls_at_once, to_.store->capabilities().calls_at_once);
  Wave wave;
  while (!done() && (wave.files.size() + wave.directories.size()) * kBytesOfAFile < options_.listing_bytes) {
    cancel.ThrowIfCancelled();
    const std::vector<Pair> pairs(unlisted_.rbegin(), unlisted_.rbegin() + std::min(threads, unlisted_.size()));
    unlisted_.resize(unlisted_.size() - pairs.size());
    std::vector<std::vector<Entry>> listings(2 * pairs.size());
    ForEachInParallel(listings.size(), threads, [&](size_t item, size_t) {
      const DirectoryPair& pair = *pairs[item / 2];
      if (item % 2 == 0 && pair.source) listings[item] = from_.store->List(pair.from);
      if (item % 2 == 1 && pair.existing) listings[item] = to_.store->List(JoinPath(to_.path, pair.relative));
    });
    const size_t known = unlisted_.size();
    for (size_t i = 0; i < pairs.size(); ++i) Match(pairs[i], std::move(listings[2 * i]), listings[2 * i + 1], wave);
    std::reverse(unlisted_.begin() + static_cast<ptrdiff_t>(known), unlisted_.end());
  }
  return wave;
}

void TreeWalk::Match(const Pair& pair, std::vector<Entry> sources, const std::vector<Entry>& existing, Wave& wave) {
  if (pair->source && (!pair->parent || options_.filter.Selects(pair->relative, true))) Want(pair, wave);
  for (const Entry& entry : existing) {
    const bool in_source = std::ranges::binary_search(sources, entry.name, {}, &Entry::name);
    if (!in_source || entry.name.ends_with(kPendingSuffix)) AddExtra(pair, entry, wave);
  }
  for (Entry& entry : sources) {
    const std::string relative = JoinPath(pair->relative, entry.name);
    if (entry.name.ends_with(kPendingSuffix)) continue;
    if (options_.filter.Excludes(relative, entry.kind != EntryKind::kFile)) continue;
    CheckEntryName(pair->from, entry.name);
    std::string from = JoinPath(pair->from, entry.name);
    if (entry.kind == EntryKind::kOther && !FollowLink(*pair, from, entry)) continue;
    if (entry.kind == EntryKind::kFile && !options_.filter.Selects(relative, false)) continue;
    std::string to = JoinPath(to_.path, relative);
    std::optional<Entry> there = Counterpart(entry, existing, to);
    if (entry.kind == EntryKind::kDirectory) {
      unlisted_.push_back(std::make_shared<DirectoryPair>(pair, relative, from, std::move(entry), std::move(there)));
      continue;
    }
    Want(pair, wave);
    ++findings_.source_files;
    std::vector<FileCopy>& list = relative.starts_with('_') || relative.contains("/_") ? findings_.markers : wave.files;
    list.push_back({std::move(from), std::move(to), std::move(entry), std::move(there)});
  }
}

// Returns false if it is to be passed over.
bool TreeWalk::FollowLink(const DirectoryPair& pair, std::string& path, Entry& entry) {
  if (options_.links == LinkRule::kSkip) {
    ++findings_.skipped_links;
    return false;
  }
  const auto refuse = [&](const char* what, const char* options) {
    throw Error(ErrorKind::kSource, Formatted("{} {}", path, what)).WithHint(Formatted("give {}", options));
  };
  if (options_.links == LinkRule::kRefuse)
    refuse("is a link, or is otherwise no plain file", "--links follow, --links skip, or an --exclude for it");
  const std::string target = from_.store->Resolve(path);
  std::optional<Entry> found = from_.store->Stat(target);
  if (!found || found->kind == EntryKind::kOther) refuse("leads to no file or directory", "an --exclude for it");
  for (const DirectoryPair* above = &pair; above != nullptr; above = above->parent.get()) {
    if (IsAtOrBelow(above->from, target)) refuse("leads round in a circle", "an --exclude for it");
  }
  RefuseOverlap({from_.store, target}, to_);
  found->name = entry.name;
  entry = std::move(*found);
  path = target;
  return true;
}

void TreeWalk::AddExtra(const Pair& pair, const Entry& entry, Wave& wave) {
  const std::string relative = JoinPath(pair->relative, entry.name);
  const bool directory = entry.kind == EntryKind::kDirectory;
  if (!directory && entry.name.ends_with(kPendingSuffix)) return wave.leftovers.push_back(JoinPath(to_.path, relative));
  if (!options_.deletes || options_.filter.Excludes(relative, directory)) return;
  CheckEntryName(JoinPath(to_.path, pair->relative), entry.name);
  if (directory) unlisted_.push_back(std::make_shared<DirectoryPair>(pair, relative, "", std::nullopt, entry));
  if (options_.filter.Selects(relative, directory))
    (directory ? findings_.extra_directories : findings_.extra_files).push_back(relative);
}

void TreeWalk::Want(const Pair& pair, Wave& wave) {
  if (!pair || std::exchange(pair->wanted, true)) return;
  Want(pair->parent, wave);
  wave.directories.push_back(pair);
}

}  // namespace penstock
