#include "cli/job_options.h"

#include <cmath>

#include "core/formatted.h"
#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr int64_t kMinMemoryBytes = int64_t{64} << 20;
constexpr int64_t kMinFileBytes = int64_t{64} << 10;

std::vector<std::string> Items(const std::vector<std::string>& lists, std::string_view option) {
  std::vector<std::string> items;
  for (const std::string& list : lists) items.append_range(SplitList(list));
  if (std::ranges::contains(items, "")) throw Error(ErrorKind::kUsage, Formatted("{} has an empty item", option));
  return items;
}

// The commas of struct<a:int,b:int> part no items.
std::vector<std::string> CastItems(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& part : Items(lists, "--cast")) {
    const bool open = !items.empty() && std::ranges::count(items.back(), '<') > std::ranges::count(items.back(), '>');
    (open && !part.contains('=') ? items.back() += ',' : items.emplace_back()) += part;
  }
  return items;
}

struct Assignment {
  std::string name;
  std::optional<std::string> value;
};

// NAME or NAME=VALUE. A name in double quotes may hold anything.
Assignment ParseAssignment(const std::string& item) {
  size_t equals = 0;
  for (bool quoted = false; equals < item.size() && (quoted || item[equals] != '='); ++equals)
    quoted ^= item[equals] == '"';
  Assignment assignment{Unquote(Trim(item.substr(0, equals)), '"'), std::nullopt};
  if (equals < item.size()) assignment.value = Trim(item.substr(equals + 1));
  return assignment;
}

std::pair<std::string, std::string> ParsePair(const std::string& item, std::string_view option, std::string_view form) {
  const Assignment assignment = ParseAssignment(item);
  if (assignment.name.empty() || assignment.value.value_or("").empty()) {
    throw Error(ErrorKind::kUsage, Formatted("{} takes {}, not {}", option, form, Excerpt(item)));
  }
  return {assignment.name, assignment.value.value_or("")};
}

void AddPartitioning(const Arguments& arguments, Job& job) {
  for (const std::string& item : Items(arguments.partition_by, "--partition-by")) {
    std::string name = ParseAssignment(item).name;
    if (ParseAssignment(item).value) {
      job.selection.expressions.push_back({name, ParsePair(item, "--partition-by", "COLUMN or NAME=SQL").second});
    } else if (name.contains('(') && !item.starts_with('"')) {
      throw Error(ErrorKind::kUsage, "an expression to partition by needs a name")
          .WithHint(Formatted("write --partition-by \"NAME={}\"", item));
    }
    // A renamed column answers to its old name too, unless another has taken that.
    const auto named = [&](std::string Rename::* side) {
      return std::ranges::find_if(job.renames,
                                  [&](const Rename& rename) { return EqualsIgnoringCase(rename.*side, name); });
    };
    if (named(&Rename::from) != job.renames.end() && named(&Rename::to) == job.renames.end())
      name = named(&Rename::from)->to;
    job.write.partition_by.push_back(name);
  }
}

void CheckTableChoice(const Arguments& arguments, const TableChoice& choice) {
  const auto blank = [](const std::string& name) { return Trim(name).empty(); };
  if (std::ranges::any_of(choice.names, blank)) throw Error(ErrorKind::kUsage, "--table: the value is empty");
  if (std::ranges::any_of(choice.excluded, blank)) throw Error(ErrorKind::kUsage, "--exclude: the value is empty");
  if (!choice.several()) return;
  if (!choice.all && choice.names.empty())
    throw Error(ErrorKind::kUsage, "--exclude needs tables to choose from").WithHint("add --all-tables");
  const std::initializer_list<std::pair<std::string_view, bool>> options = {
      {"--query", arguments.query.empty()},       {"--columns", arguments.columns.empty()},
      {"--rename", arguments.renames.empty()},    {"--key", arguments.key.empty()},
      {"--split-by", arguments.split_by.empty()}, {"--to-table", arguments.to_table.empty()}};
  for (const auto& [option, absent] : options) {
    if (absent) continue;
    throw Error(ErrorKind::kUsage, Formatted("{} is for one table, and this run is for several", option))
        .WithHint("copy that table in a run of its own");
  }
}

}  // namespace

int64_t ParseSize(std::string_view text, std::string_view option) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = ParseReal<double>(text.substr(0, digits));
  const std::string unit = Lower(Trim(text.substr(digits)));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
  const bool known =
      power <= 4 && (unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib")));
  if (number && known) {
    if (const double bytes = std::ldexp(*number, static_cast<int>(10 * power)); bytes < 1e18)
      return std::llround(bytes);
  }
  throw Error(ErrorKind::kUsage, Formatted("{} takes a size such as 512MiB or 2G, not {}", option, Excerpt(text)));
}

int64_t ParseSizeAtLeast(std::string_view text, std::string_view option, int64_t least) {
  const int64_t bytes = ParseSize(text, option);
  if (bytes >= least) return bytes;
  throw Error(ErrorKind::kUsage, Formatted("{} must be at least {}", option, FormatBytes(static_cast<double>(least))))
      .WithHint("a size takes a unit, as in 512MiB");
}

size_t ParseMemory(const Arguments& arguments) {
  return ParseSizeAtLeast(arguments.memory, "--memory", kMinMemoryBytes);
}

FileDetails ParseLayout(const Arguments& arguments) {
  FileDetails layout{.replication = arguments.replication};
  if (!arguments.block_size.empty()) layout.block_bytes = ParseSizeAtLeast(arguments.block_size, "--block-size", 512);
  return layout;
}

void CheckLayoutApplies(const Arguments& arguments, const Store& destination) {
  if (destination.capabilities().blocks || (arguments.block_size.empty() && !arguments.replication)) return;
  throw Error(ErrorKind::kUsage, "--block-size and --replication are for a destination on HDFS");
}

std::vector<Rename> ParseRenames(const Arguments& arguments) {
  std::vector<Rename> renames;
  for (const std::string& item : Items(arguments.renames, "--rename")) {
    const auto [from, to] = ParsePair(item, "--rename", "OLD=NEW");
    renames.push_back({from, Unquote(to, '"')});
  }
  return renames;
}

Job JobFromArguments(const Arguments& arguments) {
  if (arguments.limit.value_or(0) < 0) throw Error(ErrorKind::kUsage, "--limit cannot be negative");
  if (!IsUtf8(arguments.run_id)) throw Error(ErrorKind::kUsage, "--run-id must be UTF-8");
  Job job{.source = {},
          .tables = TableChoice{arguments.all_tables, arguments.tables, arguments.excluded},
          .selection = Selection{.query = arguments.query,
                                 .where = arguments.where,
                                 .limit = arguments.limit,
                                 .split_by = Unquote(arguments.split_by, '"')},
          .read = ReadOptions{
              .workers = arguments.workers, .snapshot = !arguments.no_snapshot, .zone = TimeZone(arguments.timezone)}};
  CheckTableChoice(arguments, job.tables);
  if (!job.tables.several() && !arguments.tables.empty()) job.selection.table = arguments.tables.front();
  for (const std::string& item : Items(arguments.columns, "--columns"))
    job.selection.columns.push_back(Unquote(item, '"'));
  job.renames = ParseRenames(arguments);
  for (const std::string& item : CastItems(arguments.casts)) {
    const auto [subject, type] = ParsePair(item, "--cast", "COLUMN=TYPE or type:FROM=TO");
    const bool by_type = item.starts_with("type:");
    job.casts.push_back({by_type ? subject.substr(5) : subject, by_type, Type::Parse(type)});
  }
  AddPartitioning(arguments, job);
  job.write.mode = static_cast<WriteMode>(
      RequireName(arguments.mode, {"create", "append", "replace", "replace-partitions", "upsert", "update"}, "--mode"));
  job.write.unfit = static_cast<UnfitRule>(RequireName(arguments.unfit, {"error", "null", "clamp"}, "--unfit rule"));
  for (const std::string& item : Items(arguments.key, "--key")) job.write.key.push_back(Unquote(item, '"'));
  job.write.run_id = arguments.run_id;
  job.write.file_bytes = ParseSizeAtLeast(arguments.file_size, "--file-size", kMinFileBytes);
  job.write.memory_bytes = ParseMemory(arguments);
  return job;
}

}  // namespace penstock
