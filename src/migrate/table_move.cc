#include "migrate/table_move.h"

#include <algorithm>
#include <ranges>

#include "catalog/location.h"
#include "core/formatted.h"
#include "core/text.h"
#include "migrate/definitions.h"
#include "migrate/part_files.h"
#include "migrate/receiving_table.h"
#include "sync/guards.h"

namespace penstock {
namespace {

constexpr int kMostRounds = 5;
constexpr size_t kListingsAtOnce = 16;
// A killed run must compare the files of one wave again, and no more.
constexpr size_t kWaveParts = 1000;
constexpr size_t kWaveFiles = 10'000;
constexpr int64_t kWaveBytes = int64_t{16} << 30;

class TableMove {
 public:
  TableMove(const Migration& migration, SourceTable& source, MigratedTable& result, CopyProgress& progress,
            const CancelToken& cancel)
      : migration_(migration),
        source_(source),
        result_(result),
        names_(source.Look()),
        chosen_(source.Choose(names_, migration.where)),
        target_(migration, source, result, cancel),
        files_(migration, target_.store(), progress, cancel) {}

  void Run() {
    NoteChoice();
    for (int round = 1; !chosen_.empty() && round <= kMostRounds; ++round) {
      last_round_ = round == kMostRounds;
      changed_.clear();
      const size_t moved = result_.parts.size();
      MoveAll(chosen_);
      if (migration_.dry_run() || (changed_.empty() && result_.parts.size() == moved)) break;
      // Partitions may have come meanwhile.
      names_ = source_.Look();
      std::vector<std::string> fresh = names_;
      std::erase_if(fresh, [&](const std::string& name) { return !looked_at_.insert(name).second; });
      chosen_ = source_.Choose(fresh, migration_.where);
      chosen_.append_range(changed_);
    }
    DropVanished();
    if (missing_ > 0) {
      result_.warnings.push_back(Formatted("the catalog names {} where there is nothing, which Hive takes for no rows",
                                           FormatCount(missing_, "location")));
    }
    target_.Finish(migration_.where.empty() && result_.errors.empty() && IsAllOfSource());
  }

 private:
  bool IsAllOfSource() const {
    const std::optional<Dumped>& dumped = source_.table().storage.dumped;
    return !dumped || dumped->whole;
  }

  void NoteChoice() {
    looked_at_.insert_range(names_);
    if (migration_.where.empty()) return;
    const std::vector<std::string> unused = source_.UnusedConditions(migration_.where);
    if (source_.table().partition_keys.empty()) {
      result_.notes.emplace_back("it has no partitions, so --where takes all of it");
      return;
    }
    const std::string taken = Formatted("--where takes {} of its {}", FormatCount(std::ssize(chosen_)),
                                        FormatCount(std::ssize(names_), "partition"));
    result_.notes.push_back(unused.empty() ? taken
                                           : Formatted("{}: none of its keys is in {}", taken, Join(unused, " AND ")));
  }

  void MoveAll(std::span<const std::string> names) {
    const size_t batch = std::max(migration_.from.place.catalog->BatchSize(source_.table()),
                                  migration_.to.catalog->BatchSize(target_.table()));
    while (!names.empty()) {
      const std::span some = names.first(std::min(batch, names.size()));
      names = names.subspan(some.size());
      std::vector<PartMove> parts;
      for (SourcePart& part : source_.Read(some)) {
        // The file that only carries an empty table's columns is no partition.
        if (!part.name.empty() || target_.table().bare || target_.table().partition_keys.empty())
          parts.push_back({std::move(part)});
      }
      MoveBatch(parts);
    }
  }

  void MoveBatch(std::span<PartMove> parts) {
    target_.Place(parts);
    // Each wave reads the source's definitions again, which in a directory or a dump is all of them.
    const size_t step = std::max(kWaveParts, parts.size() / 2 + 1);
    while (!parts.empty()) {
      std::span listed = parts.first(std::min(step, parts.size()));
      parts = parts.subspan(listed.size());
      Plan(listed);
      while (!listed.empty()) {
        const std::span wave = listed.first(WaveSize(listed));
        listed = listed.subspan(wave.size());
        if (!migration_.dry_run()) MoveWave(wave);
        for (PartMove& part : wave) Report(std::exchange(part, {}));
      }
    }
  }

  static size_t WaveSize(std::span<const PartMove> parts) {
    size_t count = 0;
    size_t files = 0;
    for (int64_t bytes = 0; count < parts.size() && files < kWaveFiles && bytes < kWaveBytes; ++count) {
      files += parts[count].brought.size();
      bytes += parts[count].BytesToMove();
    }
    return count;
  }

  void Plan(std::span<PartMove> parts) {
    const Ledger& ledger = target_.ledger();
    files_.ForEach(parts, kListingsAtOnce, [&](PartMove& part) {
      if (!part.drops) {
        source_.List(part.source);
        const std::string& from = part.source.place.path;
        if (IsAtOrBelow(from, part.directory) || IsAtOrBelow(part.directory, from))
          throw Error(ErrorKind::kUsage, "the source has it where the target would: " + from)
              .WithHint("give another --location");
      }
      files_.ListThere(part);
      part.is_new = target_.table().bare ? !target_.ledger().parts().contains(part.name) : !part.present;
      PlanFiles(part, ledger.Find(part.name), source_.origin(),
                part.converts ? target_.conversion()->Stamp(part.source) : "", target_.is_dump());
    });
    files_.Compare(parts, ledger);
    files_.ForEach(parts, 1, [&](PartMove& part) {
      CheckLosses(part);
      target_.PlanDefinition(part);
    });
  }

  void CheckLosses(const PartMove& part) const {
    if (!part.foreign.empty() && !migration_.overwrites) {
      const size_t more = part.foreign.size() - 1;
      throw Error(ErrorKind::kDestination, Formatted("{}{} is not the source's, and not as a migration left it",
                                                     JoinPath(part.directory, part.foreign.front()),
                                                     more > 0 ? Formatted(", like {} more,", FormatCount(more)) : ""))
          .WithHint("--overwrite makes the target the same as the source");
    }
    for (const std::string& name : part.foreign) {
      const std::string path = JoinPath(part.directory, name);
      if (migration_.is_in_source(path))
        throw Error(ErrorKind::kUsage, path + " is in the way, and is one of the source's files")
            .WithHint("give another --location");
    }
    // A disk that is not mounted looks like this too.
    if (!part.drops && !part.source.listing.top && !part.removed.empty() && !migration_.deletes) {
      throw Error(ErrorKind::kSource, "there is nothing at " + part.source.place.path)
          .WithHint("if it is meant to be empty, --delete removes its files from the target");
    }
  }

  void MoveWave(std::span<PartMove> parts) {
    Ledger& ledger = target_.ledger();
    for (PartMove& part : parts) {
      if (part.going() && (part.rewrites || !part.removed.empty() || (target_.Shows(part) && part.changes_files())))
        part.staged = target_.NewStagingDirectory();
    }
    if (target_.conversion()) files_.Convert(parts, *target_.conversion(), result_.warnings);
    const auto claim = [&](bool staged) {
      for (const PartMove& part : parts) {
        if (part.going() && part.changes_files() && part.staged.empty() != staged)
          ledger.Set(part.name, Claims(part, ledger.Find(part.name)));
      }
      ledger.Save();
    };
    target_.BeginWriting();
    claim(false);
    files_.Copy(parts, result_.warnings);
    NoticeChanges(parts);
    target_.Redefine(parts);
    claim(true);
    target_.Withdraw(parts);
    files_.Exchange(parts);
    for (const PartMove& part : parts) {
      if (part.going()) ledger.Set(part.name, part.drops ? LedgerPart() : part.record);
    }
    ledger.Save();
    target_.Register(parts);
    target_.ClearStaging();
  }

  // A file that changed or went away has failed, so failed parts are looked at too.
  void NoticeChanges(std::span<PartMove> parts) {
    std::map<std::string, PartMove*> moved;
    for (PartMove& part : parts) {
      if (!part.drops && part.changes_files() && (part.going() || part.foreign.empty()))
        moved[part.source.name] = &part;
    }
    std::vector<PartMove> again;
    for (SourcePart& part : source_.Read(moved | std::views::keys | std::ranges::to<std::vector>()))
      again.push_back({std::move(part)});
    files_.ForEach(again, kListingsAtOnce, [&](PartMove& part) { source_.List(part.source); });
    for (const PartMove& now : again) {
      const auto before = moved.extract(now.source.name);
      if (!before) continue;
      const SourcePart& then = before.mapped()->source;
      before.mapped()->source_changed = now.error || now.source.listing.Stamp() != then.listing.Stamp() ||
                                        DigestOf(now.source.definition) != DigestOf(then.definition);
    }
    for (PartMove* const dropped : moved | std::views::values) dropped->source_changed = true;
  }

  void Report(const PartMove& part) {
    std::optional<Error> error = part.error;
    if (part.source_changed) {
      if (!last_round_) return changed_.push_back(part.source.name);
      error = Error(ErrorKind::kBusy, "the source changed each time that it was copied")
                  .WithHint("run this again when its writers pause");
    }
    if (error) {
      if (!part.name.empty()) error->AddContext("partition " + part.name);
      return result_.errors.push_back(*error);
    }
    if (!part.drops && !part.source.listing.top && !part.source.definition.storage.dumped &&
        !part.source.place.store->capabilities().objects)
      ++missing_;
    if (!part.is_new && !part.changes_files() && !part.redefines && !part.drops) {
      result_.unchanged_partitions += part.name.empty() ? 0 : 1;
      return;
    }
    const size_t files = part.rewrites ? part.source.listing.files.size() : part.brought.size();
    result_.parts.push_back({part.name,
                             part.drops    ? "drop"
                             : part.is_new ? "add"
                                           : "update",
                             static_cast<int64_t>(files), part.BytesToMove(), std::ssize(part.removed)});
  }

  // Those that a migration put there, and that the source no longer has.
  void DropVanished() {
    if (source_.table().partition_keys.empty()) return;
    std::set<std::string> kept(std::from_range, names_);
    if (source_.table().bare && !target_.table().bare) {
      for (const SourcePart& part : source_.Read(names_)) {
        if (!part.name.empty()) kept.insert(part.definition.NameIn(target_.table()));
      }
    }
    std::vector<std::string> vanished;
    for (const auto& [name, part] : target_.ledger().parts()) {
      if (name != Ledger::kTable && part.origin == source_.origin() && !kept.contains(name)) vanished.push_back(name);
    }
    // The file that carried the columns of an empty table goes when rows come.
    const bool placeholder = std::erase(vanished, "") > 0;
    vanished = source_.Choose(vanished, migration_.where);
    if (!vanished.empty() && !migration_.deletes) {
      if (!source_.table().storage.dumped) {
        result_.warnings.push_back(
            Formatted("the target keeps {} that the source no longer has, such as {}; --delete drops them",
                      FormatCount(std::ssize(vanished), "partition"), vanished.front()));
      }
      vanished.clear();
    }
    if (!vanished.empty() && migration_.where.empty() && !IsAllOfSource()) {
      result_.errors.push_back(
          Error(ErrorKind::kUsage,
                Formatted("--delete would drop {}, such as {}, but the dump may not be of the whole table",
                          FormatCount(std::ssize(vanished), "partition"), vanished.front()))
              .WithHint("say with --where which partitions it stands for"));
      return;
    }
    if (placeholder) vanished.emplace_back();
    std::vector<PartMove> parts;
    for (const std::string& name : vanished) parts.push_back({.source = {}, .name = name, .drops = true});
    MoveBatch(parts);
  }

  const Migration& migration_;
  SourceTable& source_;
  MigratedTable& result_;
  std::vector<std::string> names_;   // Of all the source's parts.
  std::vector<std::string> chosen_;  // For this round.
  ReceivingTable target_;
  PartFiles files_;
  std::set<std::string> looked_at_;
  std::vector<std::string> changed_;
  bool last_round_ = false;
  int64_t missing_ = 0;
};

}  // namespace

void MoveTable(const Migration& migration, SourceTable& source, MigratedTable& result, CopyProgress& progress,
               const CancelToken& cancel) {
  source.PrepareToMove(result.warnings);
  TableMove(migration, source, result, progress, cancel).Run();
}

}  // namespace penstock
