#include "format/ddl/table_parser.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// Reads the parts of one statement into one table.
class TableParser {
 public:
  TableParser(Cursor& cursor, ScriptCatalog& catalog, DeclaredTable& table)
      : cursor_(cursor), dialect_(cursor.dialect()), catalog_(catalog), table_(table) {}

  void Create() {
    if (cursor_.TakeIf("like")) return CopyColumns();
    if (cursor_.TakeIf("partition of")) {
      table_.is_partition = true;
      return CopyColumns();
    }
    if (cursor_.At("as") || cursor_.At("of") || cursor_.At("select")) return GiveUp("takes its columns from elsewhere");
    cursor_.Expect("(");
    // Scripts that were edited by hand often have a comma too many.
    while (!cursor_.At(")")) {
      ParseItem();
      if (!cursor_.TakeIf(",") && !cursor_.At(")")) throw cursor_.Expected("',' or ')'");
    }
    cursor_.Take();
    ParseOptions();
    for (const auto& [name, line] : not_null_) MarkNotNull(name, line, true);
    catalog_.SettleKey(table_, !dialect_.keys_take_null || keys_refuse_null_);
  }

  void Alter() {
    // SQL Server says ADD once for a whole list.
    bool adding = false;
    do {
      while (cursor_.TakeIf("with check") || cursor_.TakeIf("with nocheck")) {
      }
      adding = cursor_.TakeIf("add") || (adding && dialect_.batches);
      adding ? ParseAddition() : ParseChange();
      while (!AtItemBoundary()) SkipWithinItem();
    } while (cursor_.TakeIf(","));
    for (const auto& [name, line] : not_null_) MarkNotNull(name, line, true);
    catalog_.SettleKey(table_, !dialect_.keys_take_null);
  }

 private:
  // The other tables of the script can still be read.
  void GiveUp(std::string_view why) {
    GiveUp(table_, why);
    GiveUpDependents();
  }

  void GiveUp(DeclaredTable& table, std::string_view why) {
    if (table.unknown) return;
    table.unknown = ScriptError(cursor_.Peek().line, Formatted("expected the columns of {} in full, but it {}",
                                                               Excerpt(table.name.name), why))
                        .WithHint("dump the table as it is now, or choose another with --table");
  }

  // A change to a table's columns reaches its heirs and partitions.
  void GiveUpDependents() {
    for (std::vector<TableName> names = std::exchange(table_.dependents, {}); !names.empty();) {
      DeclaredTable* const dependent = catalog_.FindTable({names.back().schema, names.back().name});
      names.pop_back();
      if (dependent == nullptr) continue;
      GiveUp(*dependent, kChanged);
      names.append_range(std::exchange(dependent->dependents, {}));
    }
  }

  // Where a list's item may end its statement, with nothing to show it.
  bool AtItemBoundary() {
    static const Phrases kStatements = "insert|select|exec|execute|declare|print|grant|if|update|delete";
    return cursor_.AtItemEnd() || AtStatementBoundary(cursor_) || (dialect_.batches && cursor_.AtAny(kStatements));
  }

  void SkipWithinItem() {
    if (!cursor_.TakeIf("on update") && !cursor_.TakeIf("on delete")) cursor_.Skip();
  }

  void MarkNotNull(const std::string& name, int64_t line, bool not_null) {
    if (!table_.unknown) catalog_.RequireColumn(table_, name, line).not_null = not_null;
  }

  // Reads a table's name, and gives its columns to this one. One that is there already keeps its place.
  DeclaredTable* CopyColumnsOfNamed() {
    const std::vector<std::string> path = cursor_.TakeDottedName("a table");
    DeclaredTable* const other = catalog_.FindTable(path);
    if (other == nullptr || other == &table_ || other->unknown) {
      GiveUp(Formatted("takes some from {}, which the script does not give", Excerpt(path.back())));
      return nullptr;
    }
    for (const DeclaredColumn& column : other->columns) Merge(column);
    table_.text_defaults = other->text_defaults;
    return other;
  }

  void CopyColumns() {
    DeclaredTable* const other = CopyColumnsOfNamed();
    if (other != nullptr && table_.is_partition) other->dependents.push_back(table_.name);
    bool keeps_key = dialect_.like_keeps_key || table_.is_partition;
    for (; cursor_.At("including") || cursor_.At("excluding"); cursor_.Skip()) {
      const bool including = EqualsIgnoringCase(cursor_.Take().text, "including");
      if (cursor_.At("all") || cursor_.At("indexes")) keeps_key = including;
      if (cursor_.AtItemEnd()) throw cursor_.Expected("what to include");
    }
    if (other != nullptr && keeps_key && !other->key.columns.empty()) ScriptCatalog::SetKey(table_, other->key);
  }

  void Merge(DeclaredColumn column) {
    DeclaredColumn* const old = catalog_.FindColumn(table_, column.name);
    if (old != nullptr && old->not_null == true) column.not_null = true;
    catalog_.PutColumn(table_, std::move(column), old);
  }

  bool ParseConstraint() {
    static const Phrases kStandard = "primary key|unique|foreign key|check|not null";
    if (!cursor_.At("constraint") && !cursor_.AtAny(kStandard) && !cursor_.AtAny(dialect_.table_constraints))
      return false;
    // SQL Server and SQLite need no comma between two.
    std::string name;
    // A column that is called "key" or "index" must not pass for one.
    bool needs_list = cursor_.At("key") || cursor_.At("index");
    for (bool first = true; !AtItemBoundary();) {
      const std::string& next = cursor_.Peek(1).text;
      if (cursor_.At("columnstore") || (cursor_.At("(") && next.find_first_not_of("0123456789") != std::string::npos))
        needs_list = false;
      const int64_t line = cursor_.Peek().line;
      if (cursor_.TakeIf("constraint")) {
        name = cursor_.AtAny(kStandard) ? "" : cursor_.TakeName("a constraint");
        continue;
      }
      if (cursor_.TakeIf("primary key")) {
        PrimaryKey key = ParseKey(cursor_, name);
        if (key.columns.empty() && !cursor_.At("using index")) throw cursor_.Expected("the key's columns");
        key.columns.empty() ? GiveUp("takes its key from an index") : ScriptCatalog::SetKey(table_, std::move(key));
      } else if (first && cursor_.TakeIf("not null")) {
        const std::string column = cursor_.TakeName("a column");
        cursor_.TakeIf("no inherit");
        if (!cursor_.At("not valid") && not_null_.size() < kMaxTableColumns) not_null_.emplace_back(column, line);
      } else {
        SkipWithinItem();
      }
      first = false;
    }
    if (needs_list) throw cursor_.Expected("the columns of an index");
    return true;
  }

  void ParseItem() {
    if (!dialect_.free_types && cursor_.TakeIf("like")) return CopyColumns();
    if (!ParseConstraint()) catalog_.PutColumn(table_, ParseColumn(cursor_));
  }

  void ParseOptions() {
    cursor_.LookForMark();
    if (!AtStatementBoundary(cursor_) && !cursor_.AtAny(dialect_.table_options))
      throw cursor_.Expected("the table's options, or the end of the statement");
    if (dialect_.batches) return;  // None of its options matters, and nothing need show where they end.
    for (bool first = true; !AtStatementBoundary(cursor_); first = false) {
      cursor_.LookForMark();
      const bool own = cursor_.AtAny(dialect_.table_options);
      if (own && cursor_.TakeIf("inherits (")) {
        Inherit();
      } else if (own && cursor_.TakeIf("partitioned by (")) {
        ParsePartitionColumns();
      } else if (dialect_.keys_take_null && (cursor_.At("without rowid") || cursor_.At("strict"))) {
        // But for the one that is the row's ID.
        const DeclaredColumn* const only =
            table_.key.columns.size() == 1 ? catalog_.FindColumn(table_, table_.key.columns[0]) : nullptr;
        keys_refuse_null_ |= cursor_.At("without") || only == nullptr || only->type.declaration.name != "integer";
        cursor_.Take();
      } else if (cursor_.At("select") || (first && cursor_.At("as"))) {
        return GiveUp("takes some from a query");
      } else if (!own || !ParseTextSetting(cursor_, table_.text_defaults)) {
        cursor_.Skip();
      }
    }
  }

  void Inherit() {
    std::vector<DeclaredColumn> own = std::exchange(table_.columns, {});
    do {
      if (DeclaredTable* const parent = CopyColumnsOfNamed()) parent->dependents.push_back(table_.name);
    } while (cursor_.TakeIf(","));
    cursor_.Expect(")");
    for (DeclaredColumn& column : own) Merge(std::move(column));
  }

  void ParsePartitionColumns() {
    do {
      const int64_t line = cursor_.Peek().line;
      const Token& after = cursor_.Peek(1);
      DeclaredColumn column;
      if (after.kind == TokenKind::kSymbol) {
        // Spark names one of the columns above.
        DeclaredColumn& listed = catalog_.RequireColumn(table_, cursor_.TakeName("a column"), line);
        const auto place = table_.columns.begin() + (&listed - table_.columns.data());
        column = std::move(*place);
        table_.columns.erase(place);
      } else {
        column = ParseColumn(cursor_);
      }
      if (std::ranges::contains(table_.partition_by, column.name)) throw cursor_.Expected("each column once");
      table_.partition_by.push_back(column.name);
      catalog_.PutColumn(table_, std::move(column));
    } while (cursor_.TakeIf(","));
    cursor_.Expect(")");
  }

  void ParseAddition() {
    static const Phrases kNoColumns = "partition|if not exists partition|system versioning";
    if (cursor_.AtAny(kNoColumns) || ParseConstraint()) return;
    if (cursor_.At("columns (") || cursor_.At("(") || cursor_.At("column (")) return GiveUp(kChanged);
    cursor_.TakeIf("column");
    const bool optional = cursor_.TakeIf("if not exists");
    DeclaredColumn column = ParseColumn(cursor_);
    if (cursor_.At("first") || cursor_.At("after") || !table_.partition_by.empty()) return GiveUp(kChanged);
    GiveUpDependents();
    if (!optional || catalog_.FindColumn(table_, column.name) == nullptr) catalog_.PutColumn(table_, std::move(column));
  }

  void ParseChange() {
    static const Phrases kHarmlessDrops =
        "drop index|drop key|drop foreign key|drop check|drop partition|drop if exists partition|drop period";
    static const Phrases kUnfollowed = "drop|rename|replace columns|convert to|inherit";
    const int64_t line = cursor_.Peek().line;
    if (cursor_.TakeIf("attach partition")) {
      if (DeclaredTable* const part = catalog_.FindTable(cursor_.TakeDottedName("a table"))) {
        part->is_partition = true;
        table_.dependents.push_back(part->name);
      }
    } else if (cursor_.TakeIf("drop constraint")) {
      cursor_.TakeIf("if exists");
      const std::string name = cursor_.TakeName("a constraint");
      const bool unnamed_key = table_.key.constraint.empty() && name == table_.name.name + "_pkey";
      if (unnamed_key || EqualsIgnoringCase(name, table_.key.constraint)) table_.key = {};
    } else if (cursor_.TakeIf("drop primary key")) {
      table_.key = {};
    } else if (cursor_.TakeIf("modify column") || cursor_.TakeIf("modify")) {
      Redefine();
    } else if (cursor_.TakeIf("change column") || cursor_.TakeIf("change")) {
      // This is how Hive 4 shows NOT NULL and defaults, each in a statement of its own.
      const std::string name = cursor_.TakeName("a column");
      if (!EqualsIgnoringCase(name, cursor_.Peek().text)) return GiveUp(kChanged);
      Redefine();
    } else if (cursor_.TakeIf("alter column") || (!cursor_.At("alter constraint") && cursor_.TakeIf("alter"))) {
      const bool option =
          EqualsIgnoringCase(cursor_.Peek(1).text, "add") || EqualsIgnoringCase(cursor_.Peek(1).text, "drop");
      if (dialect_.batches && !option) return Redefine();
      const std::string name = cursor_.TakeName("a column");
      if (cursor_.TakeIf("set not null")) return MarkNotNull(name, line, true);
      if (cursor_.TakeIf("drop not null")) return MarkNotNull(name, line, false);
      if (cursor_.At("type") || cursor_.At("set data type")) GiveUp(kChanged);
      cursor_.TakeIf("drop");
    } else if (!cursor_.TakeAny(kHarmlessDrops) && cursor_.TakeAny(kUnfollowed)) {
      GiveUp(kChanged);
    }
  }

  void Redefine() {
    DeclaredColumn column = ParseColumn(cursor_);
    if (cursor_.At("first") || cursor_.At("after")) GiveUp(kChanged);
    if (table_.unknown) return;
    DeclaredColumn& old = catalog_.RequireColumn(table_, column.name, column.line);
    if (dialect_.keeps_constraints && !column.not_null) column.not_null = old.not_null;
    catalog_.PutColumn(table_, std::move(column), &old);
  }

  static constexpr std::string_view kChanged = "is changed here in a way that penstock does not follow";

  Cursor& cursor_;
  const DdlDialect& dialect_;
  ScriptCatalog& catalog_;
  DeclaredTable& table_;
  std::vector<std::pair<std::string, int64_t>> not_null_;  // Columns, each with its line. Some may come only later.
  bool keys_refuse_null_ = false;
};

}  // namespace

bool AtStatementBoundary(Cursor& cursor) {
  return cursor.Peek().is_end() || cursor.At("create") ||
         (cursor.dialect().optional_semicolons && (cursor.At("alter") || cursor.At("drop")));
}

void ParseCreateTable(Cursor& cursor, ScriptCatalog& catalog, IfExists if_exists) {
  const int64_t line = cursor.Peek().line;
  const bool optional = cursor.TakeIf("if not exists");
  const std::vector<std::string> path = cursor.TakeDottedName("a table");
  const std::string_view internal = cursor.dialect().internal_prefix;
  if (!internal.empty() && path.back().starts_with(internal)) return;
  if (optional && catalog.FindTable(path) != nullptr) return;
  if (if_exists == IfExists::kReplace) catalog.DropTable(path);
  TableParser(cursor, catalog, catalog.AddTable(path, line)).Create();
}

void ParseAlterTable(Cursor& cursor, ScriptCatalog& catalog) {
  cursor.TakeIf("if exists");
  cursor.TakeIf("only");
  // pg_dump says ALTER TABLE of views and sequences too.
  if (DeclaredTable* const table = catalog.FindTable(cursor.TakeDottedName("a table")))
    TableParser(cursor, catalog, *table).Alter();
}

}  // namespace penstock
