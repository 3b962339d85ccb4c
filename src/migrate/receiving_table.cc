#include "migrate/receiving_table.h"

#include <algorithm>
#include <ranges>

#include "catalog/dump_metadata.h"
#include "catalog/hive_names.h"
#include "catalog/location.h"
#include "catalog/registration.h"
#include "catalog/statistics.h"
#include "catalog/table_target.h"
#include "core/formatted.h"
#include "lake/journal.h"
#include "lake/table_listing.h"
#include "migrate/definitions.h"
#include "store/digest.h"
#include "sync/guards.h"

namespace penstock {
namespace {

Error InTheWay(const std::string& what) {
  return Error(ErrorKind::kDestination, what)
      .WithHint("--overwrite makes it the source's; --rename gives the table another name");
}

bool IsAt(const CatalogStorage& storage, const std::string& location) {
  return SameLocation(PathOfLocation(storage.location), PathOfLocation(location)) &&
         (storage.location.starts_with("file:") == location.starts_with("file:"));
}

// Whether what the catalog says of the files is untrue.
bool Misstates(const CatalogPartition& present, const CatalogPartition& wanted) {
  const auto differs = [&](const char* key) {
    return present.parameters.contains(key) && FigureOf(present.parameters, key) != FigureOf(wanted.parameters, key);
  };
  const auto files = [](const Dumped& dumped) { return dumped.files; };
  return differs("totalSize") || present.storage.dumped.and_then(files) != wanted.storage.dumped.and_then(files);
}

}  // namespace

ReceivingTable::ReceivingTable(const Migration& migration, const SourceTable& source, MigratedTable& result,
                               const CancelToken& cancel)
    : migration_(migration), source_(source), result_(result), cancel_(cancel), table_(CarriedTable(source.table())) {
  table_.database = migration.to.database;
  table_.name = result.target;
  present_ = catalog().FindTable(table_.database, table_.name);
  if (present_ && !present_->bare) {
    if (present_->is_view())
      throw Error(ErrorKind::kDestination, "the target has a view of that name").WithHint("--rename the table");
    RequirePlainTable(*present_, TableUse::kMove);
  }
  if (table_.name == "_catalog" || table_.name == kMetaDirectory || table_.name == "_temporary")
    throw Error(ErrorKind::kUsage, "a directory of that name has another meaning").WithHint("--rename the table");
  const bool stays_bare = table_.bare && migration.format.empty() && catalog().kind() == CatalogKind::kDirectory &&
                          (!present_ || present_->bare);
  if (!stays_bare) {
    CheckHiveName(table_.name, "table", Formatted("give --rename {}=", result.source));
    conversion_ = Conversion::For(migration, source, result.notes, cancel);
  }
  if (conversion_) conversion_->Define(table_, result.warnings);
  home_location_ = ChooseHome();
  home_ = OpenLocation(home_location_, *migration.from.stores);
  const Location from = OpenLocation(source.table().storage.location, *migration.from.stores);
  RefuseOverlap({from.store.get(), from.path}, {home_.store.get(), home_.path});
  Hold();
  ledger_.emplace(*home_.store, home_.path);
  Define();
  Reconcile();
}

std::string ReceivingTable::ChooseHome() const {
  Stores& stores = *migration_.from.stores;
  if (present_ && !is_dump()) {
    if (catalog().kind() == CatalogKind::kMetastore) RequireSharedDisk(present_->storage.location, 1, stores);
    return present_->storage.location;
  }
  if (!migration_.location.empty()) return JoinPath(migration_.location, table_.name);
  const std::string usual = UsualLocation(catalog(), table_, stores);
  // A plain directory keeps its letter case.
  const std::string own = BaseName(source_.table().storage.location);
  return table_.bare && HiveName(own) == table_.name ? JoinPath(ParentPath(usual), own) : usual;
}

void ReceivingTable::Hold() {
  Store& store = *home_.store;
  const std::optional<Entry> top = store.Stat(home_.path);
  if (top && top->kind != EntryKind::kDirectory)
    throw Error(ErrorKind::kDestination, home_.path + " is not a directory");
  if (!migration_.dry_run()) {
    if (!top && !store.capabilities().objects) {
      const Location from = OpenLocation(source_.table().storage.location, *migration_.from.stores);
      const std::string parent = ParentPath(home_.path);
      MakeDurableDirectories(store, parent);
      const std::optional<Entry> like = from.store->Stat(from.path);
      MakeDirectoryLike(like && like->kind == EntryKind::kDirectory ? *like : Entry(), store, home_.path);
      store.Sync({&parent, 1});
    }
    held_ =
        Workspace::Await([&] { return Workspace::TryHold(store, home_.path); }, home_.path, cancel_, migration_.notify);
    if (top) Recover(store, home_.path);
    // Whoever held it may have defined it.
    present_ = catalog().FindTable(table_.database, table_.name);
  }
  marked_ = store.Stat(JoinPath(home_.path, kIncompleteFile)).has_value();
  if (top && !marked_) RefuseManagedTable(store, home_.path);
}

void ReceivingTable::Define() {
  CatalogStorage& storage = table_.storage;
  const bool in_data = is_dump() && table_.partition_keys.empty();
  storage.MoveTo(in_data ? JoinPath(home_location_, kDumpData) : home_location_);
  storage.dumped.reset();
  if (is_dump()) storage.dumped = Dumped{source_.origin()};
  if (storage.buckets <= 0 || !HasNewBuckets(table_) || catalog().kind() != CatalogKind::kMetastore) return;
  if (catalog().FindDatabase(kDefaultDatabase).value_or(CatalogDatabase()).has_catalog_name()) return;
  storage.DropBuckets();
  result_.warnings.emplace_back("it is not bucketed in the target, whose Hive does not know the hash of its buckets");
}

void ReceivingTable::Reconcile() {
  LedgerPart record = ledger_->Find(Ledger::kTable);
  const bool same_source = record.origin == source_.origin();
  if (!same_source) record = {source_.origin()};
  const std::string wanted = DigestOf(table_);
  std::string present;
  if (present_ && present_->bare) {
    if (!same_source && !migration_.overwrites)
      throw InTheWay(home_.path + " holds files that no migration of this table put there");
    if (!table_.bare) present_.reset();
  } else if (present_) {
    if (!SameColumns(present_->partition_keys, table_.partition_keys)) {
      throw Error(ErrorKind::kDestination, "the target has a table of that name with other partition keys")
          .WithHint("drop that one, or --rename this one");
    }
    if (partitioned() && SkipsHeaders(*present_) != SkipsHeaders(table_) &&
        present_->storage.serde != table_.storage.serde) {
      throw Error(
          ErrorKind::kDestination,
          "the target has it in another format, and partitions with header lines and without cannot share a table")
          .WithHint("drop the target's table, or --rename this one");
    }
    present = DigestOf(*present_);
    // The source may have been moved.
    const bool left_so = present == wanted && std::ranges::contains(ledger_->Find(Ledger::kTable).definitions, present);
    own_ = migration_.overwrites || left_so || std::ranges::contains(record.definitions, present);
    alters_ = own_ && (present != wanted || (DropsFiles(*present_) && !DropsFiles(table_)));
  }
  if (own_) {
    NoteDefinition(record.definitions, present, wanted);
    ledger_->Set(Ledger::kTable, std::move(record));
    if (present_ && !table_.bare) table_ = alters_ ? AlteredTo(table_, *present_) : *present_;
  } else {
    const std::string difference = LayoutDifference(present_->storage, *present_, table_.storage, table_);
    if (!difference.empty()) throw InTheWay("the target has a table of that name, and " + difference);
    if (present != wanted && (record.definitions.empty() || record.definitions.back() != wanted))
      result_.notes.emplace_back("the target keeps its own comments and properties");
    table_ = *present_;
  }
  result_.created = !present_;
  result_.altered = alters_;
}

void ReceivingTable::Place(std::span<PartMove> parts) const {
  std::map<std::string, PartMove*> by_name;
  for (PartMove& part : parts) {
    if (!part.drops) {
      part.wanted = CarriedPartition(part.source.definition);
      part.name = partitioned() ? part.wanted.NameIn(table_) : part.source.name;
      part.converts = conversion_ && conversion_->Define(part.source, table_, part.wanted.storage);
    }
    part.directory = JoinPath(home_.path, part.name.empty() && is_dump() ? kDumpData : part.name);
    part.flat = part.name.empty() && !table_.partition_keys.empty();
    if (!by_name.emplace(part.name, &part).second)
      throw Error(ErrorKind::kSource, "two of its directories stand for the partition " + part.name);
    if (!partitioned()) {
      part.wanted = {{}, table_.storage, table_.parameters};
      if (present_ && !table_.bare) part.present = {{}, present_->storage, present_->parameters};
    } else if (!part.drops) {
      CatalogStorage& storage = part.wanted.storage;
      const std::string origin = storage.dumped ? storage.dumped->origin : storage.location;
      storage.MoveTo(JoinPath(home_location_, part.name));
      storage.dumped = is_dump() ? std::optional(Dumped{origin}) : std::nullopt;
      if (table_.storage.buckets <= 0 && source_.table().storage.buckets > 0) storage.DropBuckets();
    }
  }
  if (!present_ || !partitioned()) return;
  const std::vector<std::string> names(std::from_range, by_name | std::views::keys);
  catalog().ReadPartitions(*present_, names, [&](CatalogPartition partition) {
    const auto part = by_name.find(partition.NameIn(table_));
    if (part != by_name.end()) part->second->present = std::move(partition);
  });
}

void ReceivingTable::PlanDefinition(PartMove& part) const {
  if (!partitioned()) {
    part.redefines = alters_;
    return;
  }
  if (!part.drops && !part.converts && SkipsHeaders(source_.table()) && !SkipsHeaders(table_)) {
    throw Error(ErrorKind::kSource, "it cannot be converted, and its header lines would be read as rows")
        .WithHint("move this table without --format");
  }
  std::vector<std::string>& known = part.record.definitions;
  const std::string present = part.present ? DigestOf(*part.present) : "";
  const bool in_place = !part.present || IsAt(part.present->storage, JoinPath(home_location_, part.name));
  if (!in_place && !migration_.overwrites) throw InTheWay("the target has it at " + part.present->storage.location);
  if (part.drops) return;
  const std::string wanted = DigestOf(part.wanted);
  if (!part.present || migration_.overwrites || present == wanted || std::ranges::contains(known, present)) {
    part.redefines = part.present && (present != wanted || !in_place);
    NoteDefinition(known, present, wanted);
    return;
  }
  const std::string difference = LayoutDifference(part.present->storage, table_, part.wanted.storage, table_);
  if (!difference.empty()) throw InTheWay("the target has it, and " + difference);
  part.wanted = *part.present;
}

void ReceivingTable::ClearStaging() {
  if (std::exchange(staged_, 0) == 0) return;
  if (home_.store->capabilities().objects) RemoveTree(*home_.store, held_->staging());
  held_->ClearStaging();
}

void ReceivingTable::MarkIncomplete() {
  if (std::exchange(marked_, true)) return;
  const std::unique_ptr<PendingFile> file = home_.store->Begin(JoinPath(home_.path, kIncompleteFile), {}, 0);
  std::ignore = file->Commit(MoveRule::kOverwrite);
}

void ReceivingTable::MarkComplete() {
  home_.store->Remove(JoinPath(home_.path, kIncompleteFile));
  home_.store->Sync({&home_.path, 1});
  marked_ = false;
}

void ReceivingTable::BeginWriting() {
  held_->Check();
  // Until it is defined, a directory catalog would take its files for a table of their own.
  if (!present_ && catalog().kind() == CatalogKind::kDirectory) MarkIncomplete();
}

void ReceivingTable::Redefine(std::span<const PartMove> parts) {
  if (!alters_ || is_dump() || (!partitioned() && std::ranges::none_of(parts, &PartMove::going))) return;
  const bool marks = !partitioned() && !marked_ && parts.front().changes_files();
  ledger_->Save();
  if (marks) MarkIncomplete();
  try {
    catalog().AlterTable(table_);
  } catch (Error& error) {
    if (error.kind() != ErrorKind::kDestination) throw;
    if (marks) MarkComplete();
    result_.altered = false;
    const std::string difference = LayoutDifference(present_->storage, *present_, table_.storage, table_);
    throw std::move(error).WithHint(
        Formatted("{}{}drop the target's table, and run this again", difference, difference.empty() ? "" : "; "));
  }
  alters_ = false;
}

void ReceivingTable::Withdraw(std::span<PartMove> parts) {
  held_->Check();
  std::vector<std::string> names;
  for (PartMove& part : parts) {
    // A dump's list of files shows that they have changed.
    if (!part.going() || !Shows(part) || !(part.drops || (part.CanMix() && !is_dump()))) continue;
    if (partitioned()) {
      names.push_back(part.name);
      part.present.reset();
    } else {
      MarkIncomplete();
    }
  }
  if (!names.empty()) catalog().DropPartitions(*present_, names);
}

CatalogPartition ReceivingTable::WithFiles(const PartMove& part) const {
  CatalogPartition partition = part.wanted;
  if (part.present && partitioned()) {
    if (!part.redefines) partition = *part.present;
    partition.rest = part.present->rest;
  }
  Statistics statistics{std::ssize(part.there.files), part.there.bytes(), part.rows};
  if (!part.converts) statistics.rows = TrustedRows(part.source.definition.parameters, statistics);
  SetStatistics(partition.parameters, statistics);
  if (partition.storage.dumped) {
    auto& files = partition.storage.dumped->files.emplace();
    for (const auto& [name, file] : part.record.files)
      files[name] = {part.there.files.at(name).entry.bytes, file.checksum};
  }
  return partition;
}

void ReceivingTable::Register(std::span<PartMove> parts) {
  if (table_.bare) return;
  bool withdrawn = false;
  for (const PartMove& part : parts) {
    if (!part.going() || part.drops) continue;
    CatalogPartition partition = WithFiles(part);
    if (part.present && !part.changes_files() && !part.redefines && !Misstates(*part.present, partition)) continue;
    withdrawn |= !part.is_new && !part.present;
    (part.present ? altered_ : added_).push_back(std::move(partition));
  }
  // A catalog that is a file is written as seldom as may be.
  if (catalog().kind() == CatalogKind::kMetastore || (withdrawn && present_ && !is_dump())) Flush();
}

void ReceivingTable::Create() {
  catalog().CreateTable(table_, partitioned() ? std::span(added_) : std::span<CatalogPartition>());
  present_ = catalog().FindTable(table_.database, table_.name);
  if (!present_) throw Error(ErrorKind::kDestination, "it was dropped as soon as it was made");
  if (!IsAt(present_->storage, table_.storage.location)) {
    throw Error(ErrorKind::kDestination,
                Formatted("the metastore put it at {}, not at {}", present_->storage.location, table_.storage.location))
        .WithHint("run this again, which moves its files there");
  }
  if (present_->kind != table_.kind)
    result_.notes.emplace_back("the metastore made it external; dropping it still removes its files");
  // The server may have added to it.
  LedgerPart record = ledger_->Find(Ledger::kTable);
  if (const std::string made = DigestOf(*present_); !std::ranges::contains(record.definitions, made))
    record.definitions.insert(record.definitions.begin(), made);
  ledger_->Set(Ledger::kTable, std::move(record));
  ledger_->Save();
}

void ReceivingTable::Flush() {
  held_->Check();
  ledger_->Save();
  if (!partitioned()) {
    if (added_.empty() && altered_.empty()) return;
    const CatalogPartition& whole = added_.empty() ? altered_.front() : added_.front();
    table_.storage = whole.storage;
    table_.parameters = whole.parameters;
    present_ ? catalog().AlterTable(table_) : Create();
  } else if (!present_) {
    Create();
  } else {
    if (std::exchange(alters_, false)) catalog().AlterTable(table_);
    catalog().AddPartitions(table_, added_);
    catalog().AlterPartitions(table_, altered_);
  }
  added_.clear();
  altered_.clear();
}

// It has the exact types of a table that penstock wrote.
void ReceivingTable::CarryState(bool whole) {
  std::optional<TableState> state = source_.state();
  if (!state || conversion_ || is_dump() || !own_) return;
  state->unregistered.clear();
  if (!whole) state->run_ids.clear();
  const std::optional<TableState> there = TableState::Read(*home_.store, home_.path);
  LedgerPart record = ledger_->Find(Ledger::kTable);
  const auto digest = [](const TableState& each) {
    Digest sum = Digest::Fastest();
    sum.Add(each.ToJson());
    return sum.Finish();
  };
  const std::string present = there ? digest(*there) : record.made_from;
  const std::string wanted = digest(*state);
  // A copy has been made into it since, whose run ID must stay.
  if (present != wanted && present != record.made_from) return;
  record.made_from = wanted;
  ledger_->Set(Ledger::kTable, std::move(record));
  if (!there || present != wanted) ReplaceState(*home_.store, home_.path, *state);
}

void ReceivingTable::Finish(bool whole) {
  // A new dump that lacks some of what was asked for must not pass for all of it.
  if (is_dump() && !present_ && !result_.errors.empty()) {
    result_.created = false;
    return;
  }
  if (migration_.dry_run()) return;
  CarryState(whole);
  if (is_dump() && partitioned()) alters_ |= std::exchange(table_.storage.dumped.value().whole, whole) != whole;
  if (!table_.bare) Flush();
  ledger_->Save();
  ledger_->Compact();
  result_.created &= present_ || table_.bare;
  const bool settled =
      (partitioned() && present_) || (!ledger_->HasClaims() && (present_ || (table_.bare && result_.errors.empty())));
  if (marked_ && settled) MarkComplete();
}

}  // namespace penstock
