#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/sink.h"
#include "core/source.h"
#include "core/table_choice.h"

namespace penstock {

struct Rename {
  std::string from;
  std::string to;
};

// The user's word that a column, or every column of a type, may take another type.
struct Cast {
  std::string subject;  // [TABLE.]COLUMN, or the name of a type.
  bool by_type = false;
  Type to;
};

// One copy. Every front end builds one of these, and none moves a row itself.
struct Job {
  SourceOpener source;
  TableChoice tables{};  // If it is for several, the selection applies to each.
  Selection selection{};
  ReadOptions read{};
  std::vector<Rename> renames{};
  std::vector<Cast> casts{};
  SinkOpener sink{};  // May be empty for PreviewJob().
  WriteOptions write{};
  std::function<void()> before_publishing = [] {};  // All rows have been read. If it throws, none is published.
};

// How far a run is. The engine writes it, and any thread may read it.
struct Progress {
  std::atomic<int64_t> rows = 0;
  std::atomic<int64_t> expected_rows = 0;  // An estimate that improves; 0 if there is none.
  std::atomic<bool> finishing = false;     // All rows have been read.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
};

// Where the time went, summed over the threads.
struct Waits {
  double source_seconds = 0;
  double encoding_seconds = 0;
  double destination_seconds = 0;

  Waits& operator+=(const Waits& other) {
    source_seconds += other.source_seconds;
    encoding_seconds += other.encoding_seconds;
    destination_seconds += other.destination_seconds;
    return *this;
  }
};

struct TableReport {
  bool skipped = false;  // The run ID had been committed before.
  ReadPlan plan{};       // With the columns' final names and types.
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t files = 0;
  int64_t partitions = 0;
  std::string table{};  // Of a database that was loaded.
  std::optional<Merged> merged{};
  Changes changes{};
  std::vector<std::string> warnings{};
  // Only `penstock schema` finds these out.
  std::vector<std::string> partition_by{};
  std::string directory{};  // Where the table lies as it is described, if it is a directory.
};

struct Report {
  std::vector<TableReport> tables{};
  bool several = false;  // As the job's choice of tables is.
  std::vector<std::string> partition_by{};
  int connections = 0;
  std::string moment{};
  Waits waits{};
  int64_t rejected = 0;
  std::vector<std::string> warnings{};  // Those that are not about one table.
};

}  // namespace penstock
