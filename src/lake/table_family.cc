#include "lake/table_family.h"

#include "core/formatted.h"
#include "core/text.h"
#include "format/common/file_names.h"
#include "lake/partition_name.h"
#include "lake/table_listing.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

std::string Escape(std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x20 && byte != 0x7f && !std::string_view("%./\\:=*?[{").contains(c);
    escaped += plain ? std::string(1, c) : Formatted("%{:02X}", byte);
  }
  return escaped;
}

TableName ParseName(std::string_view name) {
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) return {.name = PercentDecode(name)};
  return {PercentDecode(name.substr(0, dot)), PercentDecode(name.substr(dot + 1)), false};
}

}  // namespace

std::string TableDirectoryName(const TableName& table) {
  return (table.default_schema ? "" : Escape(table.schema) + '.') + Escape(table.name);
}

std::vector<Listing> ListTablesIn(Store& store, const std::string& parent) {
  const std::string root = store.Resolve(parent);
  const auto is_table = [&](const std::string& path) { return store.Stat(JoinPath(path, kStateFile)).has_value(); };
  const auto refuse = [&](std::string hint) {
    throw Error(ErrorKind::kUsage, parent + " is not a directory of tables, so none can be chosen from it")
        .WithHint(std::move(hint));
  };
  constexpr const char* kOneTable = "the path alone names it; leave out --table and --all-tables";
  if (RequireEntry(store, root).kind != EntryKind::kDirectory)
    refuse(Formatted("{}, or for a SQLite file write sqlite:{}", kOneTable, parent));
  if (is_table(root)) refuse(kOneTable);
  std::vector<Listing> listings;
  for (const Entry& listed : store.List(root)) {
    std::string_view name = listed.name;
    if (name.starts_with('.')) continue;
    const std::string path = store.Resolve(JoinPath(root, listed.name));
    const bool directory = RequireEntry(store, path).kind == EntryKind::kDirectory;
    if (name.starts_with('_') && !(directory && is_table(path))) continue;
    if (directory ? PartitionName::Parse(name).has_value() : name.starts_with("part-")) refuse(kOneTable);
    const std::optional<FileKind> kind = KindOfFile(name);
    if (!directory && (!kind || IsDocument(listed.name))) continue;
    if (!directory && kind) name.remove_suffix(kind->suffix_bytes);
    listings.push_back({.name = listed.name, .kind = "table", .table = ParseName(name), .base_table = true});
  }
  return listings;
}

}  // namespace penstock
