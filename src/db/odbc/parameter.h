#pragma once

#include <set>
#include <string>
#include <vector>

#include "db/odbc/targets.h"

namespace penstock {

// One column of an INSERT, as an array of parameters. Every slot is as wide as the longest value among its rows.
class OdbcParameter {
 public:
  OdbcParameter(OdbcConnection& connection, std::string table, TargetColumn target, const Type& type);

  // The most that a slot for that row needs.
  size_t SlotBytes(const Vector& values, size_t row) const;

  // Takes those rows, and returns their bytes. If one would be changed, it throws with that row of `values`.
  size_t Take(const Vector& values, size_t first, size_t rows, size_t slot_bytes);

  // Binds them, from the one at `skipped` on, as the parameter of that number.
  void Bind(OdbcStatement& statement, SQLUSMALLINT number, size_t skipped);

 private:
  size_t Write(const Vector& values, size_t row, char* slot);
  std::string Spell(const Vector& values, size_t row) const;
  std::string SpellWithOffset(const Vector& values, size_t row) const;
  void Check(const Vector& values, size_t row);
  bool CodePageHas(std::string_view text);
  [[noreturn]] void Refuse(const Vector& values, size_t row, std::string_view why) const;

  OdbcConnection* connection_;
  std::string table_;
  TargetColumn target_;
  OdbcTargetCode code_;
  const OdbcDialect* dialect_;
  SQLSMALLINT c_type_ = SQL_C_CHAR;
  size_t slot_bytes_ = 0;
  size_t longest_ = 0;
  Buffer slots_;
  std::vector<SQLLEN> lengths_;
  std::set<std::string, std::less<>> kept_characters_;
};

}  // namespace penstock
