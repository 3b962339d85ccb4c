#include "lake/partition_name.h"

#include <format>
#include <vector>

#include "core/text.h"

namespace penstock {
namespace {

std::string EscapePathName(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\[]^{\x7f";
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || kSpecial.contains(c)) {
      escaped += std::format("%{:02X}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string PartitionName::ToString() const {
  std::string name = EscapePathName(key) + '=';
  if (!value) return name.append(kNullPartition);
  // DuckDB takes the bare word for NULL. With its first letter escaped, every reader decodes it to the text.
  if (EqualsIgnoringCase(*value, "null")) return name + std::format("%{:02X}", value->front()) + value->substr(1);
  return name + EscapePathName(*value);
}

std::optional<PartitionName> PartitionName::Parse(std::string_view name) {
  const size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  PartitionName parsed{PercentDecode(name.substr(0, equals)), std::nullopt};
  if (name.substr(equals + 1) != kNullPartition) parsed.value = PercentDecode(name.substr(equals + 1));
  return parsed;
}

std::string CanonicalPartition(std::string_view path) {
  std::vector<std::string> names = SplitAt(path, '/');
  for (std::string& name : names) {
    if (const auto parsed = PartitionName::Parse(name)) name = parsed->ToString();
  }
  return Join(names, "/");
}

}  // namespace penstock
