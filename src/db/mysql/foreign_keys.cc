#include "db/mysql/foreign_keys.h"

#include <algorithm>
#include <utility>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::string SqlOf(const TableName& table) { return QuoteMysqlName(table.schema) + '.' + QuoteMysqlName(table.name); }

}  // namespace

std::vector<MysqlForeignKeys::Key> MysqlForeignKeys::Find(const std::string& condition) {
  const MysqlResult parts = connection_->Query(Formatted(
      "SELECT CONSTRAINT_NAME, TABLE_SCHEMA, TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, COLUMN_NAME, "
      "REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND {} "
      "ORDER BY ORDINAL_POSITION",
      condition));
  std::vector<Key> keys;
  for (const auto& row : parts.rows) {
    const Key key{row[0], TableName{row[1], row[2]}, TableName{row[3], row[4]}};
    auto found = std::ranges::find_if(keys, [&](const Key& k) { return k.name == key.name && k.child == key.child; });
    if (found == keys.end()) found = keys.insert(found, key);
    found->columns.push_back(row[5]);
    found->parent_columns.push_back(row[6]);
  }
  return keys;
}

std::vector<MysqlForeignKeys::Key> MysqlForeignKeys::KeysTo(const TableName& parent) {
  // MariaDB opens every table of the server to answer, so it is asked once.
  const auto [known, fresh] = by_parent_database_.try_emplace(parent.schema);
  if (fresh) {
    const std::string database = QuoteMysqlLiteral(parent.schema);
    known->second = Find("REFERENCED_TABLE_SCHEMA = " + database);
    // It hides these from a login whose rights are on single tables.
    const MysqlResult harmless = connection_->Query(
        "SELECT CONSTRAINT_NAME, CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE "
        "DELETE_RULE IN ('NO ACTION', 'RESTRICT') AND UNIQUE_CONSTRAINT_SCHEMA = " +
        database);
    for (Key& key : known->second)
      key.cascades = !std::ranges::contains(harmless.rows, std::vector{key.name, key.child.schema, key.child.name});
  }
  std::vector<Key> keys;
  std::ranges::copy_if(known->second, std::back_inserter(keys), [&](const Key& key) { return key.parent == parent; });
  return keys;
}

std::vector<Referrer> MysqlForeignKeys::Referrers(const HeldTable& held) {
  std::vector<Referrer> referrers;
  for (const Key& key : KeysTo(held.name)) {
    if (key.child != held.name) referrers.emplace_back(SqlOf(key.child), key.cascades);
  }
  return referrers;
}

void MysqlForeignKeys::Consider(const HeldTable& held, const LoadIntent& intent) {
  std::vector<Key> keys = Find(Formatted("TABLE_SCHEMA = {} AND TABLE_NAME = {}", QuoteMysqlLiteral(held.name.schema),
                                         QuoteMysqlLiteral(held.name.name)));
  std::erase_if(keys, [&](const Key& key) { return key.child != held.name; });  // The catalog may ignore case.
  if (!intent.in_cycle && !std::ranges::contains(keys, held.name, &Key::parent)) return;
  unchecked_tables_.insert(held.table);
  if (!intent.only_adds) keys.append_range(KeysTo(held.name));
  for (Key& key : keys) {
    key.cascades = true;
    if (!std::ranges::contains(unchecked_keys_, key)) unchecked_keys_.push_back(std::move(key));
  }
}

void MysqlForeignKeys::BeforeChanging(const std::string& table) {
  const bool checking = !unchecked_tables_.contains(table);
  if (std::exchange(checking_, checking) != checking)
    connection_->Query(Formatted("SET foreign_key_checks = {:d}", checking));
}

void MysqlForeignKeys::Verify() {
  for (const Key& key : unchecked_keys_) Verify(key);
}

void MysqlForeignKeys::Verify(const Key& key) {
  std::vector<std::string> own;
  std::vector<std::string> matches;
  for (size_t i = 0; i < key.columns.size(); ++i) {
    own.push_back("c." + QuoteMysqlName(key.columns[i]));
    matches.push_back(Formatted("p.{} = {}", QuoteMysqlName(key.parent_columns[i]), own.back()));
  }
  // A locking read waits for what other sessions have not committed. From then on, their own checks meet our rows.
  const MysqlResult orphans = connection_->Query(Formatted(
      "SELECT {} FROM {} c LEFT JOIN {} p ON {} WHERE {} IS NOT NULL AND p.{} <=> NULL LIMIT 1 LOCK IN SHARE MODE",
      Join(own, ", "), SqlOf(key.child), SqlOf(key.parent), Join(matches, " AND "), Join(own, " IS NOT NULL AND "),
      QuoteMysqlName(key.parent_columns.front())));
  if (orphans.rows.empty()) return;
  std::vector<std::string> values;
  for (size_t i = 0; i < key.columns.size(); ++i)
    values.push_back(Formatted("{} = {}", key.columns[i], Excerpt(orphans.rows[0][i])));
  throw BrokenForeignKey(key.child.name, "the row with " + Join(values, " and "), key.parent.name);
}

}  // namespace penstock
