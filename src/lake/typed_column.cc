#include "lake/typed_column.h"

#include "core/error.h"
#include "core/formatted.h"

namespace penstock {
namespace {

Type WithoutZones(Type type) {
  if (type.id == TypeId::kTimestampTz) return {TypeId::kTimestampNanos};
  for (Type& child : type.children) child = WithoutZones(child);
  return type;
}

}  // namespace

void RequireAllTaken(ColumnBuilder& column) {
  column.Seal();
  const std::string& name = column.source().name;
  if (column.outgrown()) throw Error(ErrorKind::kSource, Formatted("column {} has changed since the copy began", name));
  if (const std::optional<Refusal>& refusal = column.refusal()) {
    throw Error(ErrorKind::kData, Formatted("column {} holds {}, which does not fit {}", name, refusal->value,
                                            column.vector().type().ToString()))
        .WithHint("mend the value or the files' schema; in text, --max-rejects sets such rows aside");
  }
}

bool TypedColumn::IsNeeded(const Column& own, const ColumnBuilder& out) {
  const Type& from = own.type;
  const Type& to = out.vector().type();
  const auto exact = [](const Type& type) { return type.is_integer() || type.id == TypeId::kDecimal; };
  if (own.typing != Typing::kFirm || from == to || (exact(from) && exact(to))) return false;
  if (!out.source().cast) return true;
  // A cast to text is also the way round a schema that is wrong, and one from text knows more spellings here.
  return from.id != TypeId::kString && (to.id != TypeId::kString || from.is_nested() || from.id == TypeId::kBinary);
}

TypedColumn::TypedColumn(const Column& own, ColumnBuilder& out) : own_(own, {.zone = out.rules().zone}), out_(&out) {
  own_.SetTarget({own.type});
}

TypedColumn::TypedColumn(const Column& own, ColumnBuilder& out, InUtc /*tag*/) : own_(own, {}), out_(&out) {
  own_.SetTarget({WithoutZones(own.type), Fit::kCast});
}

void TypedColumn::Convert() {
  RequireAllTaken(own_);
  out_->AppendEach(own_.vector());
  own_.Clear();
}

}  // namespace penstock
