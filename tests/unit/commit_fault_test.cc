#include <gtest/gtest.h>

#include <format>
#include <map>

#include "format/parquet/parquet.h"
#include "lake/sinks.h"
#include "lake/table_listing.h"
#include "memory_store.h"

namespace penstock {
namespace {

constexpr const char* kTable = "/lake/db/t";

// Rows in each partition. Every write of these tests has its own numbers, so they tell whose files are there.
using Contents = std::map<std::string, int64_t>;

const Format& Parquet() {
  static const std::unique_ptr<Format> kFormat = MakeParquetFormat({});
  return *kFormat;
}

void WriteTable(Store& store, WriteMode mode, const std::string& run_id, const Contents& rows) {
  const CancelToken cancel;
  const std::unique_ptr<Sink> sink =
      OpenTableSink({&store, &Parquet(), kTable, {}}, {.mode = mode, .partition_by = {"p"}, .run_id = run_id}, cancel);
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
Contents ReadTable(Store& store) {
  Contents contents;
  if (!store.Stat(kTable)) return contents;
  for (const TableListing::File& file : ListTable(store, kTable, Parquet()).files) {
    contents[ParentPath(file.path)] += InspectFile(store, JoinPath(kTable, file.path), Parquet()).rows;
  }
  return contents;
}

// Every file there is, hidden or not, bar the two that a table keeps.
size_t CountFiles(Store& store, const std::string& directory) {
  size_t files = 0;
  for (const Entry& entry : store.List(directory)) {
    const std::string path = JoinPath(directory, entry.name);
    const bool kept = path == JoinPath(kTable, "_penstock/lock") || path == JoinPath(kTable, "_penstock/table.json");
    files += entry.kind == EntryKind::kDirectory ? CountFiles(store, path) : (kept ? 0 : 1);
  }
  return files;
}

struct Scenario {
  std::string name;
  WriteMode mode;
  bool can_exchange;
  Contents before;  // {"", 0} is an empty table.
  Contents after;
  size_t files_after;
};

class CommitFaults : public testing::TestWithParam<Scenario> {
 protected:
  static void Prepare(MemoryStore& store) {
    if (!GetParam().before.empty()) WriteTable(store, WriteMode::kCreate, "first", GetParam().before);
  }

  static bool TryWrite(MemoryStore& store) {
    try {
      WriteTable(store, GetParam().mode, "second", {{"p=b", 20}, {"p=c", 30}});
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  // Faults the write at one call. Returns false if it has no such call.
  static bool Disturb(MemoryStore& store, int call, FaultMode mode, std::optional<Survival> power_cut) {
    store.FailAt(call, mode);
    const bool succeeded = TryWrite(store);
    const bool fired = store.fired();
    store.FailAt(0, mode);
    if (power_cut) store.CutPower(*power_cut);
    const Contents found = ReadTable(store);
    if (!fired) {
      EXPECT_TRUE(succeeded && call > 20);  // Otherwise the sweep proved nothing.
      EXPECT_EQ(found, GetParam().after);
    } else if (mode == FaultMode::kOnce && GetParam().mode != WriteMode::kReplacePartitions &&
               GetParam().can_exchange) {
      EXPECT_EQ(found, succeeded ? GetParam().after : GetParam().before);
    } else {
      EXPECT_TRUE(found == GetParam().before || found == GetParam().after) << testing::PrintToString(found);
      EXPECT_TRUE(!succeeded || power_cut || found == GetParam().after);
    }
    return fired;
  }

  static void ExpectRerunMends(MemoryStore& store) {
    ASSERT_TRUE(TryWrite(store));
    EXPECT_EQ(ReadTable(store), GetParam().after);
    EXPECT_EQ(CountFiles(store, "/"), GetParam().files_after);
  }

  static void Sweep(FaultMode mode, std::optional<Survival> power_cut) {
    for (int call = 1; !HasFailure(); ++call) {
      SCOPED_TRACE(std::format("fault at call {}", call));
      MemoryStore store(GetParam().can_exchange);
      Prepare(store);
      if (!Disturb(store, call, mode, power_cut)) return;
      ExpectRerunMends(store);
    }
  }
};

TEST_P(CommitFaults, OneCallFails) { Sweep(FaultMode::kOnce, std::nullopt); }

TEST_P(CommitFaults, OneCallFailsAfterTakingEffect) { Sweep(FaultMode::kOnceAfterEffect, std::nullopt); }

TEST_P(CommitFaults, ProcessDies) { Sweep(FaultMode::kForGood, std::nullopt); }

TEST_P(CommitFaults, PowerFails) {
  for (const Survival survival : {Survival::kNone, Survival::kAll, Survival::kEveryOther, Survival::kTheOthers}) {
    SCOPED_TRACE(std::format("survival {}", static_cast<int>(survival)));
    Sweep(FaultMode::kForGood, survival);
  }
}

TEST_P(CommitFaults, ProcessDiesAgainWhileRecovering) {
  for (int first = 1; !HasFailure(); ++first) {
    for (int second = 1 + first % 3; second < 50; second += 3) {
      SCOPED_TRACE(std::format("faults at calls {} and {}", first, second));
      MemoryStore store(GetParam().can_exchange);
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
  return {{"Create", WriteMode::kCreate, true, {}, fresh, 2},
          {"Append", WriteMode::kAppend, true, old, {{"p=a", 1}, {"p=b", 22}, {"p=c", 30}}, 4},
          {"AppendToEmpty", WriteMode::kAppend, true, {{"", 0}}, fresh, 2},
          {"ReplaceBySwap", WriteMode::kReplace, true, old, fresh, 2},
          {"ReplaceInPlace", WriteMode::kReplace, false, old, fresh, 2},
          {"ReplacePartitions", WriteMode::kReplacePartitions, true, old, {{"p=a", 1}, {"p=b", 20}, {"p=c", 30}}, 3}};
}

INSTANTIATE_TEST_SUITE_P(EachMode, CommitFaults, testing::ValuesIn(Scenarios()),
                         [](const testing::TestParamInfo<Scenario>& scenario) { return scenario.param.name; });

}  // namespace
}  // namespace penstock
