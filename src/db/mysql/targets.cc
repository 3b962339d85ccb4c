#include "db/mysql/targets.h"

namespace penstock {

TargetTable MapMysqlTarget(const MysqlSelect& select) {
  TargetTable table{.columns = {}, .key = select.table->key};
  for (size_t i = 0; i < select.fields.size(); ++i) {
    const MysqlField& field = select.fields[i];
    const MysqlColumn& declared = select.table->columns[i];
    TargetColumn target{.column = select.schema.columns[i],
                        .has_default = declared.has_default,
                        .generated = declared.generated,
                        .code = field.type};
    Column& column = target.column;
    // A decimal that is wider than ours takes numbers and their text alike.
    target.takes_spellings = column.typing != Typing::kFirm;
    if (target.takes_spellings) column.typing = Typing::kUnknown;
    // The server rounds these without a warning. A real has a scale only if it is declared with one.
    const bool real = field.type == MYSQL_TYPE_FLOAT || field.type == MYSQL_TYPE_DOUBLE;
    const bool clock =
        field.type == MYSQL_TYPE_DATETIME || field.type == MYSQL_TYPE_TIMESTAMP || field.type == MYSQL_TYPE_TIME;
    if (clock || (real && declared.type.contains(','))) target.limits.fraction_digits = field.decimals;
    target.limits.refuses_nan = real;
    table.columns.push_back(std::move(target));
  }
  return table;
}

std::string MysqlTypeFor(const Column& column, const std::string& dialect, MysqlColumnUse use) {
  return MysqlTypesFor({.columns = {column}, .dialect = dialect},
                       use == MysqlColumnUse::kKey ? std::vector{column.name} : std::vector<std::string>())
      .front();
}

}  // namespace penstock
