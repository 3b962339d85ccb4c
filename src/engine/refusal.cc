#include "engine/refusal.h"

#include <format>

#include "core/text.h"

namespace penstock {
namespace {

// By its key if there is one, since a position means little in a table that is changing.
std::string PlaceOfRow(BatchBuilder& batch, const Schema& schema, const Split& split, int64_t rows_before, size_t row) {
  std::vector<std::string> parts;
  for (const std::string& name : schema.key) {
    const Vector& key = batch.columns()[schema.IndexOf(name)].vector();
    if (key.valid()[row] == 0) break;
    const std::string value = key.Format(row);
    parts.push_back(std::format("{} = {}", name, key.type().is_integer() ? value : Excerpt(value)));
  }
  if (!parts.empty() && parts.size() == schema.key.size()) return "the row with " + Join(parts, " and ");
  const std::string number = FormatCount(rows_before + static_cast<int64_t>(row) + 1);
  return split.label.empty() ? "row " + number : std::format("row {} of {}", number, split.label);
}

std::string WaysOut(const ColumnBuilder& column, Outcome outcome) {
  const std::string& name = column.source().name;
  const Type& type = column.vector().type();
  if (type.leaf().id == TypeId::kString && outcome == Outcome::kUnfit && !column.source().type.is_list()) {
    return std::format("it is not UTF-8; keep its bytes with --cast {}=binary, or drop such values with --unfit null",
                       name);
  }
  if (outcome == Outcome::kAmbiguous) {
    return std::format(
        "the clocks of {} skipped that time or showed it twice; keep the column as a timestamp, or drop such "
        "values with --unfit null",
        column.rules().zone.name());
  }
  std::string ways = std::format("keep it as text with --cast {}=string, or drop such values with --unfit null", name);
  if (outcome == Outcome::kBeyond) ways += ", or take the nearest limit with --unfit clamp";
  if (outcome == Outcome::kRounded)
    ways += std::format(", or allow rounding with --cast '{}={}'", name, type.ToString());
  if (column.fit() == Fit::kExact && (column.source().typing != Typing::kFirm || column.source().type != type)) {
    ways += " (the table's types are fixed, so another type needs --mode replace)";
  }
  return ways;
}

}  // namespace

void ThrowIfRefused(BatchBuilder& batch, const Schema& schema, const Split& split, int64_t rows_before) {
  for (const ColumnBuilder& column : batch.columns()) {
    const std::optional<Refusal>& refusal = column.refusal();
    if (!refusal) continue;
    throw Error(ErrorKind::kData, std::format("column {} holds {}, which does not fit {}, in {}", column.source().name,
                                              refusal->value, column.vector().type().ToString(),
                                              PlaceOfRow(batch, schema, split, rows_before, refusal->row)))
        .WithHint(WaysOut(column, refusal->outcome));
  }
}

}  // namespace penstock
