#include "engine/refusal.h"

#include "core/formatted.h"
#include "core/row_key.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr const char* kFixedTypes =
    " (the table's types are fixed, so another type needs a new table, or for files --mode replace)";

std::string WaysOut(const ColumnBuilder& column, Outcome outcome) {
  const std::string& name = column.source().name;
  const Type& type = column.vector().type();
  if (type.leaf().id == TypeId::kString && outcome == Outcome::kUnfit && !column.source().type.is_nested()) {
    return Formatted("it is not UTF-8; keep its bytes with --cast {}=binary, or drop such values with --unfit null",
                     name);
  }
  if (outcome == Outcome::kAmbiguous) {
    return Formatted(
        "the clocks of {} skipped that time or showed it twice; keep the column as a timestamp, or drop such "
        "values with --unfit null",
        column.rules().zone.name());
  }
  const bool finer = outcome == Outcome::kRounded && type.id == TypeId::kTimestamp;
  std::string ways = finer ? Formatted("keep nine digits with --cast '{}=timestamp(9)'", name)
                           : Formatted("keep it as text with --cast {}=string", name);
  ways += ", or drop such values with --unfit null";
  if (outcome == Outcome::kBeyond) ways += ", or take the nearest limit with --unfit clamp";
  if (outcome == Outcome::kRounded) ways += Formatted(", or allow rounding with --cast '{}={}'", name, type.ToString());
  return ways;
}

}  // namespace

std::string DescribeRow(const Split& split, int64_t row) {
  if (split.locate) return split.locate(row);
  const std::string number = FormatCount(row + 1);
  return split.label.empty() ? "row " + number : Formatted("row {} of {}", number, split.label);
}

void ThrowIfRefused(BatchBuilder& builder, const Batch& batch, const ColumnPlan& columns, const Split& split,
                    int64_t rows_before) {
  for (size_t i = 0; i < builder.columns().size(); ++i) {
    const ColumnBuilder& column = builder.columns()[i];
    const std::optional<Refusal>& refusal = column.refusal();
    if (!refusal) continue;
    // By its key if there is one, since a position means little in a table that is changing.
    const std::string key = DescribeKey(columns.source(), batch, refusal->row);
    const std::string row = key.empty() || split.locate
                                ? DescribeRow(split, rows_before + static_cast<int64_t>(refusal->row))
                                : "the row with " + key;
    throw Error(ErrorKind::kData, Formatted("column {} holds {}, which does not fit {}, in {}", column.source().name,
                                            refusal->value, column.vector().type().ToString(), row))
        .WithHint(WaysOut(column, refusal->outcome) + (columns.fixed(i) ? kFixedTypes : ""));
  }
}

Error AmongSeveral(Error error) {
  for (const std::string_view option : {"--columns", "--key", "--to-table"}) {
    if (!error.hint().contains(option)) continue;
    std::string hint =
        Formatted("{} ({} needs a run for that table alone; --exclude it from this one)", error.hint(), option);
    return std::move(error).WithHint(std::move(hint));
  }
  return error;
}

Error Together(const std::vector<Error>& errors) {
  constexpr size_t kMostShown = 20;
  if (errors.size() == 1) return errors.front();
  std::vector<std::string> parts;
  for (const Error& error : std::span(errors).first(std::min(errors.size(), kMostShown)))
    parts.push_back(Formatted("{}: {}", error.context().back(), error.what()));
  return Error(errors.front().kind(), Formatted("{} tables cannot be copied: {}{}", errors.size(),
                                                Join(parts, "; and "), errors.size() > kMostShown ? "; and more" : ""))
      .WithHint(errors.front().hint());
}

}  // namespace penstock
