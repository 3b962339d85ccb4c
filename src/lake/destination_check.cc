#include "lake/destination_check.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "lake/partition_name.h"

namespace penstock {
namespace {

[[noreturn]] void RefuseStranger(const std::string& table, const std::string& path, std::string_view why) {
  throw Error(ErrorKind::kDestination,
              Formatted("{} holds {}, which {}; nothing was changed", table, Excerpt(path), why))
      .WithHint("give the table a directory of its own, or move that away");
}

// Nothing if the state has no schema.
std::optional<ExistingTable> FromState(Store& store, const std::string& table, const TableState& state,
                                       const Format& format) {
  if (const FormatSettings settings = format.settings(); state.format != format.name() || state.settings != settings) {
    const auto options = [&](std::string_view name, const FormatSettings& own, const FormatSettings& other) {
      std::string text = Formatted("--format {}", name);
      for (const auto& [key, value] : own) {
        const bool differs = !other.contains(key) || other.at(key) != value;
        if (differs && state.format == format.name())
          text += Formatted(" --{} {}", key, key == "compat" ? value : Excerpt(value));
      }
      return text;
    };
    throw Error(ErrorKind::kDestination, Formatted("{} was written with {}, and this copy has {}", table,
                                                   options(state.format, state.settings, settings),
                                                   options(format.name(), settings, state.settings)))
        .WithHint("use the table's options, or write it anew with --mode replace");
  }
  RefuseManagedTable(store, table);
  if (state.schema.columns.empty()) return std::nullopt;
  ExistingTable existing{state.schema, state.partition_by};
  if (!state.placeholder.empty() && ListTable(store, table, format).files.size() <= 1) {
    // No value has been seen yet, so the types may have been stand-ins.
    for (Column& column : existing.schema.columns) column.typing = Typing::kUnknown;
  }
  return existing;
}

}  // namespace

ExistingTable InferTable(Store& store, const std::string& table, const TableListing& listing, const Format& format) {
  // Hive leaves files of no bytes, which have no columns either.
  const auto file =
      std::ranges::max_element(listing.files, {}, [](const TableListing::File& f) { return f.bytes > 0; });
  FileSummary first = InspectFile(store, JoinPath(table, file->path), format);
  const bool untyped = format.types() != FileTypes::kStated;
  ExistingTable existing{std::move(first.schema), listing.PartitionKeys(), std::move(first.unwritable), untyped};
  // The files that are there fix the types, whatever their values. Text holds any.
  // JSON holds any too, but tells a string from a number.
  for (Column& column : existing.schema.columns) {
    const bool kind_known = format.types() == FileTypes::kKinds && column.typing != Typing::kUnknown;
    column.typing = untyped ? Typing::kUnknown : Typing::kFirm;
    if (untyped && kind_known) column.typing = column.type.id == TypeId::kString ? Typing::kFirm : Typing::kHinted;
  }
  for (const std::string& key : existing.partition_by) {
    if (FindName(key, existing.schema.names())) continue;
    existing.schema.columns.push_back({.name = key, .type = {}, .typing = Typing::kUnknown});
  }
  return existing;
}

std::optional<ExistingTable> CheckDestination(Store& store, const std::string& table, const Format& format,
                                              const std::optional<TableState>& state, WriteMode mode) {
  const bool adds = mode == WriteMode::kAppend || mode == WriteMode::kReplacePartitions;
  if (adds && state) {
    if (std::optional<ExistingTable> known = FromState(store, table, *state, format)) return known;
  }

  const TableListing listing = ListTable(store, table, format);
  if (mode == WriteMode::kCreate && !listing.files.empty()) {
    throw Error(ErrorKind::kDestination, table + " already holds a table")
        .WithHint("add to it with --mode append, or overwrite it with --mode replace or replace-partitions");
  }
  if (!adds) {
    CheckOnlyData(table, listing);
    return std::nullopt;
  }
  if (!listing.strangers.empty()) RefuseStranger(table, listing.strangers.front(), "is not part of a table");
  if (listing.files.empty()) return std::nullopt;
  ExistingTable existing = InferTable(store, table, listing, format);
  if (existing.unwritable.empty()) return existing;
  const Column& column = existing.schema.columns[existing.schema.IndexOf(existing.unwritable.front())];
  throw Error(ErrorKind::kDestination, Formatted("column {} of {} is {}, a type that penstock does not write",
                                                 column.name, table, column.source_type))
      .WithHint("write the table anew with --mode replace, or use another directory");
}

bool IsFileOfCommit(const std::string& name, int64_t sequence) {
  return name.starts_with(Formatted("part-{:06}-", sequence)) && name.contains(kOwnFileMark);
}

void CheckNotInsideTable(Store& store, const std::string& path) {
  const auto is_table = [&](const std::string& directory) { return CanSee(store, JoinPath(directory, kStateFile)); };
  std::string parent = ParentPath(path);
  while (PartitionName::Parse(BaseName(parent)) && !is_table(parent)) parent = ParentPath(parent);
  if (parent == path || !is_table(parent)) return;
  throw Error(ErrorKind::kDestination,
              Formatted("{} lies inside the table {}, whose readers would take it in", path, parent))
      .WithHint("name the table itself, with --mode append or replace-partitions, or a path outside it");
}

void CheckOnlyData(const std::string& table, const TableListing& listing) {
  if (!listing.strangers.empty()) RefuseStranger(table, listing.strangers.front(), "is not part of a table");
  if (!listing.hidden.empty()) RefuseStranger(table, listing.hidden.front(), "is not part of a table");
}

void CheckOwnData(Store& store, const std::string& table, const std::string& file, const Format& format,
                  const Schema& schema) {
  if (BaseName(file).contains(kOwnFileMark) && store.Stat(JoinPath(table, kStateFile))) return;
  FileSummary summary;
  try {
    summary = InspectFile(store, JoinPath(table, file), format);
  } catch (const Error& error) {
    RefuseStranger(table, file, Formatted("is not this table's data ({})", error.what()));
  }
  const bool stated = format.types() == FileTypes::kStated;
  const std::vector<std::string> found = summary.schema.names();
  std::vector<std::string> wanted = schema.names();
  for (const std::string& level : SplitAt(ParentPath(file), '/')) {
    const std::optional<PartitionName> partition = PartitionName::Parse(level);
    if (!partition || stated || FindName(partition->key, found)) continue;
    std::erase_if(wanted, [&](const std::string& name) { return EqualsIgnoringCase(name, partition->key); });
  }
  const auto shared =
      std::ranges::count_if(found, [&](const std::string& name) { return FindName(name, wanted).has_value(); });
  // Any text reads as a table of some kind, so it takes more to show that it is this one.
  const std::string name = BaseName(file);
  const bool by_hadoop = name.starts_with("part-") || name.find_first_not_of("0123456789") == 6;
  const bool same =
      found.size() == wanted.size() && (summary.schema.by_position ? by_hadoop : shared == std::ssize(found));
  const bool fits =
      stated ? shared >= std::min(std::ssize(found), std::ssize(wanted)) : same || (found.empty() && by_hadoop);
  if (!fits) RefuseStranger(table, file, "has another table's columns");
}

std::string DataFileName(int64_t sequence, size_t number, const std::string& random, const Format& format) {
  return Formatted("part-{:06}-{:05}{}{}{}", sequence, number, kOwnFileMark, random, format.extension());
}

}  // namespace penstock
