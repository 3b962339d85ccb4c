#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/table_name.h"
#include "format/ddl/column_parser.h"

namespace penstock {

inline constexpr size_t kMaxTableColumns = 10'000;
inline constexpr size_t kMaxCatalogBytes = size_t{128} << 20;

struct DeclaredTable {
  TableName name{};
  int64_t line = 0;
  std::vector<DeclaredColumn> columns{};
  PrimaryKey key{};
  Declaration text_defaults{};              // Only its collation and character set.
  std::vector<std::string> partition_by{};  // Hive's.
  bool is_partition = false;                // PostgreSQL's.

  std::vector<TableName> dependents{};  // Its heirs and its partitions.
  std::optional<Error> unknown{};       // Why its columns cannot be told.
};

// An alias type or a domain, as the type that it stands for. Others, such as enums, stand for nothing.
struct UserType {
  std::optional<DeclaredType> base{};
  bool not_null = false;
};

// What a script has defined so far, under the rules for names of a dialect that must outlive it. Throws at its limits.
class ScriptCatalog {
 public:
  explicit ScriptCatalog(const DdlDialect& dialect) : dialect_(&dialect), schema_(dialect.default_schema) {}

  void Use(std::string schema) { schema_ = std::move(schema); }

  // Null if there is none. A table stays where it is until it is dropped.
  DeclaredTable* FindTable(const std::vector<std::string>& path);
  // Throws if there is one of that name.
  DeclaredTable& AddTable(const std::vector<std::string>& path, int64_t line);
  void DropTable(const std::vector<std::string>& path) { tables_.erase(KeyOf(path)); }
  // In the script's order.
  std::vector<DeclaredTable> TakeTables();

  void AddType(const std::vector<std::string>& path, UserType type, int64_t line);
  const UserType* FindType(const std::vector<std::string>& path) const;

  DeclaredColumn* FindColumn(DeclaredTable& table, const std::string& name) const;
  DeclaredColumn& RequireColumn(DeclaredTable& table, const std::string& name, int64_t line) const;
  // Puts the column in the place of `old`, or else last. Its key, if it has one, becomes the table's.
  void PutColumn(DeclaredTable& table, DeclaredColumn column, DeclaredColumn* old = nullptr);
  static void SetKey(DeclaredTable& table, PrimaryKey key);
  // Gives the key its columns' own spelling, and makes them NOT NULL if `not_null`.
  void SettleKey(DeclaredTable& table, bool not_null) const;

  // Replaces an alias or a domain by what it stands for.
  void Expand(DeclaredColumn& column) const;

 private:
  using Key = std::pair<std::string, std::string>;

  TableName NameOf(const std::vector<std::string>& path) const;
  Key KeyOf(const std::vector<std::string>& path) const;
  void Charge(const Declaration& declaration, size_t name_bytes, int64_t line);

  const DdlDialect* dialect_;
  std::string schema_;
  std::map<Key, std::pair<size_t, DeclaredTable>> tables_;  // Each after its number.
  std::map<Key, UserType> types_;
  size_t bytes_ = 0;
};

}  // namespace penstock
