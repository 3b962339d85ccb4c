#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "core/formatted.h"
#include "format/parquet/parquet.h"
#include "lake/sinks.h"
#include "lake/table_listing.h"
#include "memory_bucket.h"

namespace penstock {
namespace {

std::string TableIn(const FaultyStore& faulty) { return JoinPath(faulty.root(), "lake/db/t"); }

// Rows in each partition. Every write of these tests has its own numbers, so they tell whose files are there.
using Contents = std::map<std::string, int64_t>;

const Format& Parquet() {
  static const std::unique_ptr<Format> kFormat = MakeParquetFormat({});
  return *kFormat;
}

void WriteTable(FaultyStore& faulty, WriteMode mode, const std::string& run_id, const Contents& rows) {
  const CancelToken cancel;
  const std::unique_ptr<Sink> sink = OpenTableSink({&faulty.store(), &Parquet(), TableIn(faulty), {}},
                                                   {.mode = mode, .partition_by = {"p"}, .run_id = run_id}, cancel);
  if (sink->already_done()) return;
  const Schema schema{{{"id", {TypeId::kInt64}}, {"p", {TypeId::kString}}}};
  sink->Accept(schema);
  const std::unique_ptr<Writer> writer = sink->OpenWriter(schema, 1, cancel);
  Vector ids(schema.columns[0].type);
  Vector partitions(schema.columns[1].type);
  for (const auto& [partition, count] : rows) {
    for (int64_t id = 0; id < count; ++id) {
      ids.Append(id);
      partitions.AppendString(partition.substr(2));
    }
  }
  if (const std::unique_ptr<Lane> lane = writer->OpenLane(); ids.size() > 0) {
    lane->Write({{&ids, &partitions}}, 0);
    lane->Close();
  }
  sink->Commit(writer->Finish());
}

// What penstock's own readers see. A torn file throws.
Contents ReadTable(FaultyStore& faulty) {
  Store& store = faulty.store();
  const std::string table = TableIn(faulty);
  Contents contents;
  if (!store.Stat(table)) return contents;
  for (const TableListing::File& file : ListTable(store, table, Parquet()).files) {
    contents[ParentPath(file.path)] += InspectFile(store, JoinPath(table, file.path), Parquet()).rows;
  }
  return contents;
}

// Every file there is, hidden or not, bar the two that a table keeps.
size_t CountFiles(FaultyStore& faulty) {
  return std::ranges::count_if(faulty.store().ListTree(faulty.root()), [](const Entry& entry) {
    const bool kept = entry.name == "lake/db/t/_penstock/lock" || entry.name == "lake/db/t/_penstock/table.json";
    return entry.kind != EntryKind::kDirectory && !kept;
  });
}

enum class Kind : uint8_t { kSwapping, kRenaming, kObjects };

struct Scenario {
  std::string name;
  WriteMode mode;
  Kind kind;
  Contents before;  // {"", 0} is an empty table.
  Contents after;
  size_t files_after;
};

class CommitFaults : public testing::TestWithParam<Scenario> {
 protected:
  static std::unique_ptr<FaultyStore> MakeStore() {
    if (GetParam().kind == Kind::kObjects) return MakeFaultyObjectStore();
    return std::make_unique<MemoryStore>(GetParam().kind == Kind::kSwapping);
  }

  static void Prepare(FaultyStore& store) {
    if (!GetParam().before.empty()) WriteTable(store, WriteMode::kCreate, "first", GetParam().before);
  }

  static bool TryWrite(FaultyStore& store) {
    try {
      WriteTable(store, GetParam().mode, "second", {{"p=b", 20}, {"p=c", 30}});
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  // Faults the write at one call. Returns false if it has no such call.
  static bool Disturb(FaultyStore& store, int call, FaultMode mode, std::optional<Survival> power_cut) {
    store.FailAt(call, mode);
    const bool succeeded = TryWrite(store);
    const bool fired = store.fired();
    store.FailAt(0, mode);
    if (power_cut) store.CutPower(*power_cut);
    const Contents found = ReadTable(store);
    if (!fired) {
      EXPECT_TRUE(succeeded && call > 15);  // Otherwise the sweep proved nothing.
      EXPECT_EQ(found, GetParam().after);
    } else if (mode == FaultMode::kOnce && GetParam().mode != WriteMode::kReplacePartitions &&
               GetParam().kind == Kind::kSwapping) {
      EXPECT_EQ(found, succeeded ? GetParam().after : GetParam().before);
    } else {
      EXPECT_TRUE(found == GetParam().before || found == GetParam().after) << testing::PrintToString(found);
      EXPECT_TRUE(!succeeded || power_cut || found == GetParam().after);
    }
    return fired;
  }

  static void ExpectRerunMends(FaultyStore& store) {
    ASSERT_TRUE(TryWrite(store));
    EXPECT_EQ(ReadTable(store), GetParam().after);
    EXPECT_EQ(CountFiles(store), GetParam().files_after);
  }

  static void Sweep(FaultMode mode, std::optional<Survival> power_cut) {
    for (int call = 1; !HasFailure(); ++call) {
      SCOPED_TRACE(Formatted("fault at call {}", call));
      const std::unique_ptr<FaultyStore> made = MakeStore();
      FaultyStore& store = *made;
      Prepare(store);
      if (!Disturb(store, call, mode, power_cut)) return;
      ExpectRerunMends(store);
      EXPECT_TRUE(mode != FaultMode::kForGood || store.unfinished_uploads() == 0);
    }
  }
};

TEST_P(CommitFaults, OneCallFails) { Sweep(FaultMode::kOnce, std::nullopt); }

TEST_P(CommitFaults, OneCallFailsAfterTakingEffect) { Sweep(FaultMode::kOnceAfterEffect, std::nullopt); }

TEST_P(CommitFaults, ProcessDies) { Sweep(FaultMode::kForGood, std::nullopt); }

TEST_P(CommitFaults, PowerFails) {
  if (GetParam().kind == Kind::kObjects) return;  // Nothing there waits for a sync.
  for (const Survival survival : {Survival::kNone, Survival::kAll, Survival::kEveryOther, Survival::kTheOthers}) {
    SCOPED_TRACE(Formatted("survival {}", static_cast<int>(survival)));
    Sweep(FaultMode::kForGood, survival);
  }
}

TEST_P(CommitFaults, ProcessDiesAgainWhileRecovering) {
  for (int first = 1; !HasFailure(); ++first) {
    for (int second = 1 + first % 3; second < 50; second += 3) {
      SCOPED_TRACE(Formatted("faults at calls {} and {}", first, second));
      const std::unique_ptr<FaultyStore> made = MakeStore();
      FaultyStore& store = *made;
      Prepare(store);
      if (!Disturb(store, first, FaultMode::kForGood, std::nullopt)) return;
      store.FailAt(second, FaultMode::kForGood);
      TryWrite(store);
      store.FailAt(0, FaultMode::kForGood);
      ExpectRerunMends(store);
    }
  }
}

std::vector<Scenario> Scenarios() {
  const Contents old = {{"p=a", 1}, {"p=b", 2}};
  const Contents fresh = {{"p=b", 20}, {"p=c", 30}};
  std::vector<Scenario> scenarios = {
      {"Create", WriteMode::kCreate, Kind::kSwapping, {}, fresh, 2},
      {"Append", WriteMode::kAppend, Kind::kSwapping, old, {{"p=a", 1}, {"p=b", 22}, {"p=c", 30}}, 4},
      {"AppendToEmpty", WriteMode::kAppend, Kind::kSwapping, {{"", 0}}, fresh, 2},
      {"ReplaceBySwap", WriteMode::kReplace, Kind::kSwapping, old, fresh, 2},
      {"ReplaceInPlace", WriteMode::kReplace, Kind::kRenaming, old, fresh, 2},
      {"ReplacePartitions",
       WriteMode::kReplacePartitions,
       Kind::kSwapping,
       old,
       {{"p=a", 1}, {"p=b", 20}, {"p=c", 30}},
       3}};
  for (Scenario scenario : std::vector(scenarios)) {
    if (scenario.name == "ReplaceBySwap") continue;
    scenario.name += "OnObjects";
    scenario.kind = Kind::kObjects;
    scenarios.push_back(std::move(scenario));
  }
  return scenarios;
}

INSTANTIATE_TEST_SUITE_P(EachMode, CommitFaults, testing::ValuesIn(Scenarios()),
                         [](const testing::TestParamInfo<Scenario>& scenario) { return scenario.param.name; });

}  // namespace
}  // namespace penstock
