#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/error.h"
#include "core/schema.h"

// A database table that rows are loaded into.
namespace penstock {

// What a column asks of values beyond their type. Servers round, cut and convert in silence, so we check these
// ourselves. In an array they apply to the elements.
struct ValueLimits {
  std::optional<size_t> characters{};
  std::optional<size_t> bytes{};
  bool padded = false;                      // Blanks at the end do not count.
  std::optional<int> fraction_digits{};     // Of a number or a second, also when it is given as text.
  std::optional<int> significant_digits{};  // Of a decimal.
  bool refuses_nul = false;                 // The character.
  bool refuses_nan = false;
  bool drops_sign_of_zero = false;     // -0.0 would be stored as 0.0.
  std::string_view only_characters{};  // If text with any other would have a part ignored.
  bool converts_numeric_text = false;  // Text that looks like a number would be stored as one.
};

struct TargetColumn {
  Column column;  // With the server's type as `source_type`. Unless it is firm, the column takes several of our types.
  ValueLimits limits{};
  bool has_default = false;      // A counter is one.
  bool generated = false;        // The server computes it, and takes no value.
  bool reads_loosely = false;    // It may drop parts of a value that is not of its very type, in ways we cannot check.
  int64_t code = 0;              // The driver's own number for the type.
  bool takes_spellings = false;  // Though it is not firm, it needs nothing but the text of each value.
  std::string loaded_from{};     // The dialect of the source, once a column of that has been matched with it.
};

struct TargetTable {
  std::vector<TargetColumn> columns;
  std::vector<std::string> key{};
};

struct Violation {
  size_t row;
  std::string what;  // Such as "holds 'abc', which is longer than varchar(2) allows".
};

// The first value that the column would refuse or change.
std::optional<Violation> FindViolation(const Vector& values, const TargetColumn& target);

// For rows that the server neither stored nor refused.
Error RowsLeftOut(int64_t rows);
// For a key that is checked after the rows are in. `row` is such as "the row with id = 7".
Error BrokenForeignKey(const std::string& table, const std::string& row, const std::string& parent);

}  // namespace penstock
