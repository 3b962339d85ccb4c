#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace penstock {

enum class Command : uint8_t { kNone, kCopy, kVerify, kList, kSchema, kSync, kMigrate, kDemo };

struct SyncArguments {
  std::vector<std::string> included;
  std::vector<std::string> excluded;
  std::string links = "refuse";
  std::string compare = "contents";
  bool deletes = false;
  std::optional<int64_t> max_deletes;
  std::vector<std::string> preserve;
  std::string bandwidth;
  bool verbose = false;
};

// The command line as it was typed, checked only for its form.
struct Arguments {
  Command command = Command::kNone;  // kNone: the help or the version was asked for, and has been printed.
  std::string source;
  std::string destination;
  std::string config;

  std::vector<std::string> tables;
  bool all_tables = false;
  std::vector<std::string> excluded;

  std::string from_dialect;
  std::string as_dialect;

  std::string query;
  std::vector<std::string> columns;
  std::vector<std::string> renames;
  std::string where;
  std::optional<int64_t> limit;

  std::vector<std::string> casts;
  std::string unfit = "error";
  std::string timezone = "UTC";

  std::string from_format;
  std::map<std::string, std::string> from_settings;  // Of the source's format, by option, without --from-.
  std::string from_schema;
  int64_t max_rejects = 0;
  std::string rejects;

  std::string format;
  std::map<std::string, std::string> settings;
  std::string file_size = "256MiB";
  std::string block_size;
  std::optional<int> replication;
  std::vector<std::string> file_options;  // Those of the above that were given.
  std::vector<std::string> partition_by;
  std::string mode = "create";
  std::string to_table;
  std::string to_where;
  std::string location;
  std::vector<std::string> key;
  std::string run_id;

  SyncArguments sync;  // `migrate` has some of them too.
  bool overwrites = false;
  bool ignores_statistics = false;

  int workers = 0;
  std::string split_by;
  bool no_snapshot = false;
  std::string memory = "512MiB";

  bool dry_run = false;
  bool json = false;
  bool quiet = false;
};

// `words` leaves out the program's name. Throws a usage error.
Arguments ParseArguments(const std::vector<std::string>& words);

}  // namespace penstock
