#include "lake/partition_name.h"

#include <vector>

#include "core/column_builder.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::string Respell(const std::string& value, const Column& column) {
  const std::optional<Vector> parsed = ParsePartitionValue(value, column.type, {});
  return parsed ? parsed->Format(0) : value;
}

}  // namespace

std::string EscapePathName(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\[]^{\x7f";
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || kSpecial.contains(c)) {
      escaped += Formatted("%{:02X}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string PartitionName::ToString() const {
  std::string name = EscapePathName(key) + '=';
  if (!value) return name.append(kNullPartition);
  // DuckDB takes the bare word for NULL. With its first letter escaped, every reader decodes it to the text.
  if (EqualsIgnoringCase(*value, "null")) return name + Formatted("%{:02X}", value->front()) + value->substr(1);
  return name + EscapePathName(*value);
}

std::optional<PartitionName> PartitionName::Parse(std::string_view name) {
  const size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  PartitionName parsed{PercentDecode(name.substr(0, equals)), std::nullopt};
  if (name.substr(equals + 1) != kNullPartition) parsed.value = PercentDecode(name.substr(equals + 1));
  return parsed;
}

std::optional<Vector> ParsePartitionValue(std::string_view value, const Type& type, TimeZone zone) {
  ColumnBuilder builder({.name = {}, .type = type}, {.zone = zone});
  builder.SetTarget({type, Fit::kCast});
  builder.Append(Value::Text(value));
  if (builder.refusal() || builder.changes().rounded > 0) return std::nullopt;
  return std::move(*builder.direct());
}

std::string CanonicalPartition(std::string_view path, const Schema& schema) {
  const std::vector<std::string> columns = schema.names();
  std::vector<std::string> names = SplitAt(path, '/');
  for (std::string& name : names) {
    std::optional<PartitionName> parsed = PartitionName::Parse(name);
    const std::optional<size_t> index = parsed ? FindName(parsed->key, columns) : std::nullopt;
    if (!parsed || !index) continue;
    parsed->key = columns[*index];
    if (parsed->value) parsed->value = Respell(*parsed->value, schema.columns[*index]);
    name = parsed->ToString();
  }
  return Join(names, "/");
}

}  // namespace penstock
