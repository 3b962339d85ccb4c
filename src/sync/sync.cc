#include "sync/sync.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/formatted.h"
#include "core/parallel.h"
#include "sync/guards.h"
#include "sync/tree_walk.h"

namespace penstock {
namespace {

class SyncRun {
 public:
  SyncRun(const SyncPlace& from, const SyncPlace& to, const SyncOptions& options, CopyProgress& progress,
          const CancelToken& cancel)
      : from_{from.store, from.store->Resolve(from.path)},
        to_{to.store, to.store->Resolve(to.path)},
        target_(*to.store),
        options_(options),
        progress_(progress),
        cancel_(cancel) {}

  SyncReport Run(bool into_directory) {
    CheckPreservable(options_.copy.preserved, from_.store->capabilities(), target_.capabilities());
    if (options_.deletes) RefuseDeletingIn(to_);
    const std::optional<Entry> source = from_.store->Stat(from_.path);
    if (!source || source->kind == EntryKind::kOther) {
      const bool pattern = from_.path.find_first_of("*?[") != std::string::npos;
      throw Error(ErrorKind::kSource, "there is no file or directory " + from_.path)
          .WithHint(pattern ? "name the directory, and give the pattern with --include" : "");
    }
    source->kind == EntryKind::kDirectory ? SyncTree(*source) : SyncOneFile(*source, into_directory);
    return std::move(report_);
  }

 private:
  bool dry() const { return options_.copy.dry_run; }

  void SyncOneFile(const Entry& source, bool into_directory) {
    if (options_.deletes)
      throw Error(ErrorKind::kUsage, "--delete is for directories, and " + from_.path + " is a file");
    std::optional<Entry> existing = target_.Stat(to_.path);
    std::string path = to_.path;
    if (into_directory || (existing && existing->kind == EntryKind::kDirectory)) {
      path = JoinPath(path, BaseName(from_.path));
      existing = target_.Stat(path);
    }
    RefuseOverlap(from_, {&target_, path});
    if (existing && existing->kind != EntryKind::kFile)
      throw Error(ErrorKind::kDestination, path + " is not a plain file");
    if (!options_.filter.Selects(BaseName(from_.path), false)) return;
    to_.path = ParentPath(path);
    if (!dry()) MakeDurableDirectories(target_, to_.path);
    Copy({{from_.path, path, source, existing}});
  }

  void SyncTree(const Entry& source) {
    RefuseOverlap(from_, to_);
    const std::optional<Entry> existing = target_.Stat(to_.path);
    if (existing && existing->kind != EntryKind::kDirectory)
      throw Error(ErrorKind::kDestination, Formatted("{} is a directory, and {} is not", from_.path, to_.path));
    TreeWalk walk(from_, to_, std::make_shared<DirectoryPair>(nullptr, "", from_.path, source, existing), options_);
    Findings& found = walk.findings();
    while (!walk.done()) {
      const Wave wave = walk.Next(cancel_);
      if (walk.done()) CheckDeletions(std::ssize(found.extra_files), found.source_files, to_, options_);
      if (!dry()) target_.RemoveAll(wave.leftovers);
      MakeAll(wave.directories);
      Copy(wave.files);
    }
    Copy(found.markers);
    Delete(found);
    SetDirectoryDetails();
    report_.skipped_links = found.skipped_links;
  }

  void MakeAll(const std::vector<std::shared_ptr<DirectoryPair>>& directories) {
    if (dry() || target_.capabilities().objects) return;
    std::map<ptrdiff_t, std::vector<const DirectoryPair*>> by_depth;
    std::set<std::string> parents;
    for (const std::shared_ptr<DirectoryPair>& pair : directories) {
      // A top that was there is not ours to change.
      const bool ours = pair->parent || !pair->existing;
      if (ours && DetailsToSet(*pair->source, {}, options_.copy.preserved, target_.capabilities()))
        detailed_.push_back(pair);
      if (pair->existing) continue;
      if (!pair->parent) MakeDurableDirectories(target_, ParentPath(to_.path));
      by_depth[pair->parent ? std::ranges::count(pair->relative, '/') : -1].push_back(pair.get());
      parents.insert(ParentPath(JoinPath(to_.path, pair->relative)));
    }
    for (const std::vector<const DirectoryPair*>& level : by_depth | std::views::values)
      ForEachInParallel(level.size(), target_.capabilities().calls_at_once, [&](size_t at, size_t) {
        cancel_.ThrowIfCancelled();
        MakeDirectoryLike(*level[at]->source, target_, JoinPath(to_.path, level[at]->relative));
      });
    target_.Sync(std::vector(parents.begin(), parents.end()));
  }

  void Copy(const std::vector<FileCopy>& files) {
    if (files.empty()) return;
    CopyResult result = CopyFiles(*from_.store, target_, files, options_.copy, progress_, cancel_);
    report_.warnings.merge(result.warnings);
    std::set<std::string> sent_in_parts;
    for (const auto& [file, outcome] : std::views::zip(files, result.outcomes)) {
      const std::string relative = file.to.substr(to_.path.size() + (to_.path.ends_with('/') ? 0 : 1));
      if (outcome != CopyOutcome::kCopied) {
        ++(outcome == CopyOutcome::kUnchanged ? report_.unchanged : report_.updated);
        if (outcome == CopyOutcome::kDetailsChanged) options_.note({"update", relative});
        continue;
      }
      ++report_.copied;
      report_.bytes += file.source.bytes;
      options_.note({file.existing ? "replace" : "copy", relative, file.source.bytes});
      if (file.source.bytes >= int64_t{5} << 20) sent_in_parts.insert(file.to);
    }
    // A killed run leaves parts that no listing shows, and that are paid for.
    if (!dry() && !sent_in_parts.empty())
      target_.DiscardUploads(to_.path, [&](const std::string& path) { return sent_in_parts.contains(path); });
  }

  void Delete(const Findings& found) {
    constexpr size_t kAtOnce = 2000;
    for (const auto& some : found.extra_files | std::views::chunk(kAtOnce)) {
      cancel_.ThrowIfCancelled();
      std::vector<std::string> paths;
      for (const std::string& relative : some) paths.push_back(JoinPath(to_.path, relative));
      if (!dry()) target_.RemoveAll(paths);
      for (const std::string& relative : some) options_.note({"delete", relative});
    }
    report_.deleted = std::ssize(found.extra_files);
    if (dry()) return;
    for (const std::string& relative : found.extra_directories | std::views::reverse) {
      cancel_.ThrowIfCancelled();
      target_.RemoveIfEmpty(JoinPath(to_.path, relative));
    }
  }

  // Last, since filling a directory changes its time, and its permissions may forbid that.
  void SetDirectoryDetails() {
    for (const std::shared_ptr<DirectoryPair>& pair : detailed_ | std::views::reverse) {
      cancel_.ThrowIfCancelled();
      const std::string path = JoinPath(to_.path, pair->relative);
      const FileDetails present = target_.Stat(path).value_or(Entry()).details;
      if (const auto details = DetailsToSet(*pair->source, present, options_.copy.preserved, target_.capabilities()))
        target_.SetDetails(path, *details);
    }
  }

  const SyncPlace from_;
  SyncPlace to_;
  Store& target_;
  const SyncOptions& options_;
  CopyProgress& progress_;
  const CancelToken& cancel_;
  std::vector<std::shared_ptr<DirectoryPair>> detailed_;
  SyncReport report_;
};

}  // namespace

SyncReport RunSync(const SyncPlace& from, const SyncPlace& to, const SyncOptions& options, CopyProgress& progress,
                   const CancelToken& cancel) {
  return SyncRun(from, to, options, progress, cancel).Run(to.path.ends_with('/'));
}

}  // namespace penstock
