#include "cli/schema_file.h"

#include <algorithm>
#include <filesystem>

#include "cli/dialects.h"
#include "core/column_choice.h"
#include "core/table_choice.h"
#include "core/text.h"
#include "format/bcp/format_file.h"
#include "store/local_store.h"

namespace penstock {
namespace {

std::optional<Column> MapDeclaration(std::string_view name, const Declaration& declaration, bool user_type) {
  const Dialect& dialect = FindDialect(name);
  if (!user_type) return dialect.map(declaration);
  return dialect.map_user_type == nullptr ? std::nullopt : std::optional(dialect.map_user_type(declaration));
}

std::vector<Listing> ListingsOf(const std::vector<ScriptTable>& tables) {
  std::vector<Listing> listings;
  for (const ScriptTable& table : tables) {
    listings.push_back({.name = table.name.display(),
                        .kind = table.is_partition ? "partition" : "table",
                        .table = table.name,
                        .base_table = !table.is_partition});
  }
  return listings;
}

const ScriptTable& FindTable(const std::vector<ScriptTable>& tables, const std::string& typed) {
  if (typed.empty()) {
    if (std::ranges::count(tables, false, &ScriptTable::is_partition) > 1) {
      throw Error(ErrorKind::kUsage, "the script makes " + FormatCount(std::ssize(tables), "table"))
          .WithHint("choose one with --table; `penstock schema` shows them all");
    }
    return *std::ranges::min_element(tables, {}, &ScriptTable::is_partition);
  }
  // A script has no search path, so a name alone may be in any schema, if it is in only one.
  const auto named = [&](const ScriptTable& table) { return EqualsIgnoringCase(table.name.name, typed); };
  if (std::ranges::count_if(tables, named) == 1) return *std::ranges::find_if(tables, named);
  const auto quoted = std::ranges::find_if(tables, [&](const ScriptTable& table) {
    return typed.contains(table.name.name) && table.name.quoted() == typed;
  });
  if (quoted != tables.end()) return *quoted;
  const std::vector<TableName> chosen = ChooseTables(ListingsOf(tables), {.names = {typed}});
  if (chosen.size() > 1) throw Error(ErrorKind::kUsage, Excerpt(typed) + " matches several tables of the script");
  return *std::ranges::find(tables, chosen.front(), &ScriptTable::name);
}

const ScriptTable& RequireTable(const std::vector<ScriptTable>& tables, const std::string& typed) {
  const ScriptTable& table = FindTable(tables, typed);
  if (table.error) throw Error(*table.error);
  return table;
}

SchemaFile ReadAsFormatFile(InputFile& file, const std::string& path) {
  try {
    BcpRecord record = ReadFormatFile(file);
    const std::string name = BaseName(path);
    return {{{.name = {.name = name.substr(0, name.find('.', 1))}, .schema = record.schema}}, std::move(record)};
  } catch (Error& error) {
    error.AddContext(path);
    throw;
  }
}

class NoRows final : public Reader {
 public:
  void Read(const Split& /*split*/, BatchBuilder& /*out*/) override {}
};

class ScriptSource final : public Source {
 public:
  explicit ScriptSource(std::shared_ptr<const std::vector<ScriptTable>> tables) : tables_(std::move(tables)) {}

  std::vector<Listing> List() override { return ListingsOf(*tables_); }

  SourcePlan Plan(const std::vector<Selection>& selections, const ReadOptions& /*options*/) override {
    SourcePlan plan;
    for (const Selection& selection : selections) {
      const ScriptTable& table = RequireTable(*tables_, selection.table);
      Schema schema{.columns = {}, .dialect = table.schema.dialect};
      for (const size_t position : ChooseColumns(table.schema.names(), selection.columns))
        schema.columns.push_back(table.schema.columns[position]);
      SetKey(schema, table.schema.key);
      plan.tables.push_back({.name = table.name.display(),
                             .schema = std::move(schema),
                             .splits = {{""}},
                             .warnings = table.warnings,
                             .table = table.name});
    }
    return plan;
  }

  std::unique_ptr<Reader> OpenReader(int /*worker*/, const CancelToken& /*cancel*/) override {
    return std::make_unique<NoRows>();
  }

 private:
  std::shared_ptr<const std::vector<ScriptTable>> tables_;
};

}  // namespace

SchemaFile SchemaFile::Read(const std::string& path, const Arguments& arguments, const CancelToken& cancel) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored)) {
    throw Error(ErrorKind::kUsage, path + " is not a plain file").WithHint("save the script in one");
  }
  const std::unique_ptr<InputFile> file = MakeLocalStore()->Open(path);
  if (arguments.from_dialect.empty() && IsFormatFile(*file)) return ReadAsFormatFile(*file, path);
  SchemaFile script{ReadScriptFile(*file, path, arguments.from_dialect, cancel)};
  // A script that suits several dialects keeps no declared types, but those decide the layout of bcp's files.
  const bool for_bcp = Lower(arguments.from_format).starts_with("bcp") ||
                       Lower(arguments.format).starts_with("bcp-native") ||
                       Lower(arguments.as_dialect).starts_with("bcp");
  const auto has_dialect = [](const ScriptTable& table) { return !table.schema.dialect.empty(); };
  if (!for_bcp || std::ranges::any_of(script.tables, has_dialect)) return script;
  try {
    std::vector<ScriptTable> tables = ReadScriptFile(*file, path, kSqlServerDialect, cancel);
    const auto is_firm = [](const Column& column) { return column.typing != Typing::kUnknown; };
    const auto is_whole = [&](const ScriptTable& table) {
      return !table.error && std::ranges::all_of(table.schema.columns, is_firm);
    };
    if (std::ranges::all_of(tables, is_whole)) script.tables = std::move(tables);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;  // Otherwise SQL Server was not among them.
  }
  return script;
}

const ScriptTable& SchemaFile::Table(const std::string& name) const { return RequireTable(tables, name); }

std::vector<ScriptTable> ReadScriptFile(InputFile& file, const std::string& name, const std::string& dialect,
                                        const CancelToken& cancel) {
  const std::string own_name(dialect.empty() ? "" : FindDialect(dialect).name);
  try {
    std::vector<ScriptTable> tables = ReadScript(file, own_name, MapDeclaration, cancel);
    for (ScriptTable& table : tables) {
      if (table.error) table.error->AddContext(name);
    }
    return tables;
  } catch (Error& error) {
    error.AddContext(name);
    throw;
  }
}

std::optional<ScriptTable> OnlyTableOfScript(const std::string& path, const std::string& dialect) try {
  if (path.empty()) return std::nullopt;
  std::vector<ScriptTable> tables = ReadScriptFile(*MakeLocalStore()->Open(path), path, dialect, CancelToken());
  return tables.size() == 1 ? std::optional(std::move(tables.front())) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // It may be a format file. If it is neither, its reader will say so.
}

SourceOpener ScriptOpener(std::vector<ScriptTable> tables) {
  return [shared = std::make_shared<const std::vector<ScriptTable>>(std::move(tables))](const CancelToken&) {
    return std::make_unique<ScriptSource>(shared);
  };
}

}  // namespace penstock
