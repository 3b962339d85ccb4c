#include "migrate/part_files.h"

#include <algorithm>
#include <ranges>

#include "catalog/dump_check.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "store/digest.h"

namespace penstock {
namespace {

auto Going(std::span<PartMove> parts) { return parts | std::views::filter(&PartMove::going); }

std::string ChecksumFor(const PartMove& part, const std::string& name, const Migration& migration) {
  const std::optional<Dumped>& dumped = part.source.definition.storage.dumped;
  if (dumped && dumped->files) return dumped->files->at(name).checksum;
  return migration.to.catalog->kind() == CatalogKind::kDump ? kDumpChecksum : "";
}

}  // namespace

void PartFiles::ForEach(std::span<PartMove> parts, size_t at_once, const std::function<void(PartMove&)>& work) const {
  ForEachInParallel(parts.size(), at_once, [&](size_t item, size_t) {
    cancel_.ThrowIfCancelled();
    try {
      if (parts[item].going()) work(parts[item]);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kConnection) throw;
      parts[item].error = error;
    }
  });
}

std::set<std::string> PartFiles::Run(
    std::vector<Wanted> files, CopyOptions options, CopyProgress& progress,
    const std::function<void(const Wanted&, CopyOutcome, const std::string&)>& done) const {
  constexpr size_t kMostFailures = 200;
  options.most_failures = kMostFailures;
  const auto store_of = [](const Wanted& file) { return file.part->source.place.store.get(); };
  std::ranges::stable_sort(files, {}, store_of);
  std::set<std::string> warnings;
  for (const auto group :
       files | std::views::chunk_by([&](const Wanted& a, const Wanted& b) { return store_of(a) == store_of(b); })) {
    const std::vector<FileCopy> copies(std::from_range, group | std::views::transform(&Wanted::copy));
    CopyResult result = CopyFiles(*store_of(group.front()), *target_, copies, options, progress, cancel_);
    warnings.merge(result.warnings);
    for (size_t i = 0; const Wanted& file : group) {
      if (result.failures.contains(i)) {
        file.part->error = result.failures.at(i);
      } else {
        done(file, result.outcomes[i], result.checksums[i]);
      }
      ++i;
    }
  }
  return warnings;
}

void PartFiles::ListThere(PartMove& part) const {
  part.there = PartListing::Of(*target_, part.directory);
  std::erase_if(part.there.files, [&](const auto& file) { return part.flat && file.first.contains('/'); });
}

void PartFiles::Compare(std::span<PartMove> parts, const Ledger& ledger) const {
  std::vector<Wanted> files;
  for (PartMove& part : Going(parts)) {
    for (const std::string& name : part.uncertain) {
      const PartListing::File& source = part.source.listing.files.at(name);
      const PartListing::File& there = part.there.files.at(name);
      files.push_back({&part, name, {source.path, there.path, source.entry, there.entry}});
    }
  }
  CopyOptions options = migration_.copy;
  options.dry_run = true;
  CopyProgress unseen;
  Run(std::move(files), options, unseen, [&](const Wanted& file, CopyOutcome outcome, const std::string&) {
    SettleFile(*file.part, ledger.Find(file.part->name), file.name, outcome == CopyOutcome::kUnchanged);
  });
}

void PartFiles::MakeDirectoriesFor(const std::set<std::string>& directories) const {
  if (target_->capabilities().objects) return;
  const std::vector<std::string> all(std::from_range, directories);
  std::mutex mutex;
  std::set<std::string> parents;
  ForEachInParallel(all.size(), target_->capabilities().calls_at_once, [&](size_t item, size_t) {
    const std::vector<std::string> made = MakeDirectories(*target_, all[item]);
    const std::scoped_lock lock(mutex);
    for (const std::string& directory : made) parents.insert(ParentPath(directory));
  });
  target_->Sync(std::vector(parents.begin(), parents.end()));
}

void PartFiles::Convert(std::span<PartMove> parts, const Conversion& conversion,
                        std::vector<std::string>& warnings) const {
  // One that is large has all the cores anyway, and small ones mostly wait for the stores.
  constexpr size_t kBytesForEach = size_t{192} << 20;
  const size_t at_once =
      std::clamp<size_t>(migration_.memory_bytes / kBytesForEach, 1, std::clamp<size_t>(parts.size(), 1, 8));
  std::mutex mutex;
  ForEach(parts, at_once, [&](PartMove& part) {
    if (!part.rewrites) return;
    progress_.expected_bytes += part.BytesToMove();
    std::vector<std::string> own;
    part.rows = conversion.Run(part.source, {target_, part.staged}, at_once, own, cancel_);
    for (const auto& [name, file] : PartListing::Of(*target_, part.staged).files) {
      part.brought.push_back(name);
      LedgerPart::File& record = part.record.files[name];
      if (migration_.to.catalog->kind() == CatalogKind::kDump)
        record.checksum =
            DigestRange(*target_->Open(file.path), 0, file.entry.bytes, 1 << 20, Digest::Like(kDumpChecksum).value());
    }
    progress_.bytes += part.BytesToMove();
    const std::scoped_lock lock(mutex);
    for (const std::string& warning : own) warnings.push_back(part.name.empty() ? warning : part.name + ": " + warning);
  });
}

void PartFiles::Copy(std::span<PartMove> parts, std::vector<std::string>& warnings) const {
  std::vector<Wanted> files;
  std::set<std::string> directories;
  for (PartMove& part : Going(parts)) {
    if (!part.drops && !part.there.top) directories.insert(part.directory);
    for (const std::string& name : part.brought) {
      if (part.converts) break;
      const PartListing::File& source = part.source.listing.files.at(name);
      const std::string to = JoinPath(part.staged.empty() ? part.directory : part.staged, name);
      directories.insert(ParentPath(to));
      files.push_back(
          {&part, name, {source.path, to, source.entry, std::nullopt, ChecksumFor(part, name, migration_)}});
    }
  }
  MakeDirectoriesFor(directories);
  warnings.append_range(Run(std::move(files), migration_.copy, progress_,
                            [&](const Wanted& file, CopyOutcome, const std::string& checksum) {
                              if (migration_.to.catalog->kind() == CatalogKind::kDump)
                                file.part->record.files.at(file.name).checksum = checksum;
                            }));
}

void PartFiles::MoveIn(std::span<PartMove> parts) const {
  std::mutex mutex;
  std::vector<FileCopy> copies;
  ForEach(parts, target_->capabilities().calls_at_once, [&](const PartMove& part) {
    if (part.staged.empty() || part.brought.empty()) return;
    if (target_->capabilities().objects) {
      const PartListing staged = PartListing::Of(*target_, part.staged);
      const std::scoped_lock lock(mutex);
      for (const auto& [name, file] : staged.files)
        copies.push_back({file.path, JoinPath(part.directory, name), file.entry});
      return;
    }
    std::set<std::string> directories;
    for (const std::string& name : part.brought) {
      const std::string to = JoinPath(part.directory, name);
      if (name.contains('/')) MakeDurableDirectories(*target_, ParentPath(to));
      target_->Move(JoinPath(part.staged, name), to, MoveRule::kOverwrite);
      directories.insert(ParentPath(to));
    }
    target_->Sync(std::vector(directories.begin(), directories.end()));
  });
  CopyProgress unseen;
  CopyFiles(*target_, *target_, copies, {.buffer_bytes = migration_.copy.buffer_bytes}, unseen, cancel_);
}

void PartFiles::RemoveOld(const PartMove& part) const {
  std::vector<std::string> names = part.removed;
  // Hadoop would hold a new file against the checksum that it left for the old.
  for (const auto* changed : {&part.brought, &part.removed}) {
    for (const std::string& name : *changed) {
      const std::string sum = JoinPath(ParentPath(name), Formatted(".{}.crc", BaseName(name)));
      if (part.there.hidden.contains(sum)) names.push_back(sum);
    }
  }
  for (const std::string& name : part.there.hidden) {
    if (name.ends_with(kPendingSuffix)) names.push_back(name);
  }
  if (names.empty() && !part.drops) return;
  std::set<std::string, std::greater<>> directories = {""};
  for (std::string& name : names) {
    for (std::string above = ParentPath(name); directories.insert(above).second;) above = ParentPath(above);
    name = JoinPath(part.directory, name);
  }
  target_->RemoveAll(names);
  for (const std::string& inner : directories) {
    const std::string directory = JoinPath(part.directory, inner);
    const bool gone = (part.drops || !inner.empty()) && target_->RemoveIfEmpty(directory);
    if (!gone) target_->Sync({&directory, 1});
  }
}

void PartFiles::NoteStamps(PartMove& part) const {
  ListThere(part);
  const bool as_planned = std::ranges::equal(part.there.files | std::views::keys, part.record.files | std::views::keys);
  if (!as_planned) {
    throw Error(ErrorKind::kDestination, "something else wrote to " + part.directory + " during the migration")
        .WithHint("stop that, and run this again");
  }
  for (const std::string& name : part.brought)
    part.record.files.at(name).target = StampOf(part.there.files.at(name).entry);
}

void PartFiles::Exchange(std::span<PartMove> parts) const {
  // First, since a directory may take the name of a file. The new files are durable where they wait.
  ForEach(parts, target_->capabilities().calls_at_once, [&](const PartMove& part) { RemoveOld(part); });
  MoveIn(parts);
  ForEach(parts, target_->capabilities().calls_at_once, [&](PartMove& part) {
    if (part.changes_files()) NoteStamps(part);
  });
}

}  // namespace penstock
