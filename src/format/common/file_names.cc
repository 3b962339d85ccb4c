#include "format/common/file_names.h"

#include <array>
#include <utility>

#include "core/text.h"

namespace penstock {

std::optional<FileKind> KindOfFile(std::string_view name) {
  using Pair = std::pair<std::string_view, std::string_view>;
  constexpr std::array kExtensions = {
      Pair{".parquet", "parquet"}, Pair{".csv", "csv"},     Pair{".tsv", "tsv"},      Pair{".orc", "orc"},
      Pair{".avro", "avro"},       Pair{".jsonl", "jsonl"}, Pair{".ndjson", "jsonl"}, Pair{".json", "jsonl"},
      Pair{".seq", "sequence"},    Pair{".txt", ""},        Pair{".dat", ""},         Pair{".bcp", ""}};
  const Compression compression = CompressionBySuffix(name);
  const size_t suffix = SuffixOf(compression).size();
  const std::string stem = Lower(name.substr(0, name.size() - suffix));
  for (const auto& [extension, format] : kExtensions) {
    if (stem.ends_with(extension)) return FileKind{format, compression, extension.size() + suffix};
  }
  return suffix > 0 ? std::optional(FileKind{"", compression, suffix}) : std::nullopt;
}

bool IsHiveFileName(std::string_view name) {
  return (IsDigit(name.front()) || name.starts_with("part-")) && !name.contains('.');
}

}  // namespace penstock
