#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// Phrases, written in lower case with "|" between them. After its first word a phrase may have N for a name, S for a
// string, E for an expression, () for anything in parentheses, and ()? for the same if it is there.
class Phrases {
 public:
  using Phrase = std::vector<std::string>;

  Phrases() = default;
  Phrases(const char* list);  // NOLINT(google-explicit-constructor): so that a dialect reads as a table.

  const std::vector<Phrase>& all() const { return phrases_; }

 private:
  std::vector<Phrase> phrases_;
};

// All that sets one database's scripts apart from another's, but for what its types mean.
struct DdlDialect {
  std::string_view name;
  std::vector<std::string_view> signatures{};  // Starts of lines, with which only its own tools begin a script.
  Phrases marks{};                             // No other dialect has these.
  Phrases foreign_statements{};                // Others have these, and it has not.

  // Tokens.
  std::string_view name_quotes = "\"";
  std::string_view string_quotes = "'";
  std::string_view more_letters{};
  std::string_view more_blanks{};
  std::vector<std::string_view> line_comments{};  // Besides "--".
  char client_command = '\0';                     // It starts a line that is not for the server.
  bool backslash_escapes = false;
  bool nested_comments = false;
  bool versioned_comments = false;  // /*!50003 ... */ holds SQL, whose strings may hold "*/".
  bool dollar_strings = false;      // $tag$...$tag$, and E'...' with backslash escapes.
  bool copy_data = false;           // Rows follow COPY ... FROM stdin.
  bool delimiter_command = false;
  bool batches = false;  // GO ends one.

  // Names.
  std::string_view default_schema{};
  std::string_view internal_prefix{};  // Of tables that hold none of the user's data.
  bool schemas_are_databases = false;  // USE chooses one.
  bool folds_words = false;            // A name without quotes is in lower case,
  bool folds_quoted = false;           // and so is one with them.
  bool exact_table_names = false;      // Two may differ only in case.
  bool exact_column_names = false;
  bool strings_as_names = false;

  // Statements.
  bool optional_semicolons = false;
  Phrases table_constraints{};  // How they start, besides the standard ones.
  Phrases table_options{};      // What may come straight after the columns.
  bool keys_take_null = false;
  bool like_keeps_key = false;
  bool keeps_constraints = false;  // When a column is defined anew.

  // Columns.
  Phrases type_words{};          // What may carry on a type's name.
  Phrases attributes{};          // Besides the standard ones.
  Phrases counters{};            // Attributes that make a column NOT NULL.
  bool free_types = false;       // Any words are a type, and so are none.
  bool user_types = false;       // A type may be one that the script does not define.
  bool angled_types = false;     // array<int>
  bool suffixed_arrays = false;  // int[]
  bool untyped_computed = false;
  // If there are any, a type that starts with another word speaks against the dialect.
  std::vector<std::string> usual_types{};
};

// Where several read a script alike, the first of them is taken.
const std::vector<DdlDialect>& DdlDialects();

}  // namespace penstock
