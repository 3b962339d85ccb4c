#include "catalog/value_check.h"

#include <algorithm>
#include <cmath>

#include "catalog/hive_types.h"
#include "core/calendar.h"
#include "core/formatted.h"
#include "core/text.h"
#include "format/common/hybrid_calendar.h"

namespace penstock {
namespace {

struct LimitedColumn {
  size_t index;
  CatalogColumn declared;
  std::vector<int> lengths;
  bool gregorian;  // No day may be before 1582-10-15.
  bool finite;
};

struct Misread {
  size_t row;
  std::string value;
  std::string why;
  const char* hint;
};

template <class T, class Wrong>
std::optional<size_t> FindWrong(const Vector& values, Wrong wrong) {
  const T* const found = std::find_if(values.values<T>(), values.values<T>() + values.size(), wrong);
  const auto row = static_cast<size_t>(found - values.values<T>());
  return row < values.size() ? std::optional(row) : std::nullopt;
}

std::optional<size_t> FindJulian(const Vector& values) {
  if (!values.type().is_temporal()) return std::nullopt;
  if (values.type().id == TypeId::kDate)
    return FindWrong<int32_t>(values, [](int32_t day) { return day < kFirstGregorianDay; });
  constexpr int64_t kFirstMicros = kFirstGregorianDay * kMicrosPerDay;
  if (values.type().id != TypeId::kTimestampNanos)
    return FindWrong<int64_t>(values, [](int64_t micros) { return micros < kFirstMicros; });
  return FindWrong<Int128>(values, [](Int128 nanos) { return nanos < Int128{kFirstMicros} * kNanosPerMicro; });
}

std::optional<size_t> FindNonFinite(const Vector& values) {
  const auto wrong = [](auto value) { return !std::isfinite(value); };
  if (values.type().id == TypeId::kFloat) return FindWrong<float>(values, wrong);
  return values.type().id == TypeId::kDouble ? FindWrong<double>(values, wrong) : std::nullopt;
}

// It uses up one of `lengths` for each vector that is not nested.
std::optional<Misread> FindMisread(const Vector& values, const LimitedColumn& column, std::span<const int>& lengths) {
  for (const Vector& child : values.children()) {
    std::optional<Misread> found = FindMisread(child, column, lengths);
    if (!found) continue;
    const uint32_t* const offsets = values.offsets();
    if (values.has_offsets()) found->row = std::upper_bound(offsets, offsets + values.size(), found->row) - offsets - 1;
    return found;
  }
  if (values.type().is_nested()) return std::nullopt;
  const size_t most = lengths.empty() ? 0 : lengths.front();
  lengths = lengths.subspan(lengths.empty() ? 0 : 1);
  for (size_t row = 0; most > 0 && row < values.size(); ++row) {
    const std::string_view text = values.StringAt(row);
    if (text.size() > most && CountCharacters(text) > most)
      return Misread{row, std::string(text), "is too long for " + column.declared.type,
                     "Hive would cut it; make the table's column wider"};
  }
  if (const std::optional<size_t> row = column.gregorian ? FindJulian(values) : std::nullopt) {
    return Misread{*row, values.Format(*row),
                   "Hive would read from this format as another day, being before 1582-10-15",
                   "use --format orc, which keeps such days, or make the column text"};
  }
  if (const std::optional<size_t> row = column.finite ? FindNonFinite(values) : std::nullopt)
    return Misread{*row, values.Format(*row), "Hive cannot read from JSON",
                   "use another format, or make the column text"};
  return std::nullopt;
}

class CheckedLane final : public Lane {
 public:
  CheckedLane(std::unique_ptr<Lane> inner, const std::vector<LimitedColumn>& columns)
      : inner_(std::move(inner)), columns_(&columns) {}

  void Write(const Batch& batch, size_t split) override {
    for (const LimitedColumn& column : *columns_) {
      std::span<const int> lengths = column.lengths;
      const std::optional<Misread> found = FindMisread(*batch.columns[column.index], column, lengths);
      if (!found) continue;
      Error error(ErrorKind::kData,
                  Formatted("column {} holds {}, which {}", column.declared.name, Excerpt(found->value), found->why));
      error.set_row({split, rows_ + static_cast<int64_t>(found->row)});
      throw std::move(error).WithHint(found->hint);
    }
    rows_ += static_cast<int64_t>(batch.rows());
    inner_->Write(batch, split);
  }

  void EndSplit(size_t split) override {
    rows_ = 0;
    inner_->EndSplit(split);
  }
  void Close() override { inner_->Close(); }

 private:
  std::unique_ptr<Lane> inner_;
  const std::vector<LimitedColumn>* columns_;
  int64_t rows_ = 0;  // Of this split.
};

class CheckedWriter final : public Writer {
 public:
  CheckedWriter(std::unique_ptr<Writer> inner, std::vector<LimitedColumn> columns)
      : inner_(std::move(inner)), columns_(std::move(columns)) {}

  std::unique_ptr<Lane> OpenLane() override { return std::make_unique<CheckedLane>(inner_->OpenLane(), columns_); }
  Receipt Finish() override { return inner_->Finish(); }
  void Withdraw() override { inner_->Withdraw(); }

 private:
  std::unique_ptr<Writer> inner_;
  std::vector<LimitedColumn> columns_;
};

}  // namespace

std::unique_ptr<Writer> CheckingValues(std::unique_ptr<Writer> writer, const Schema& schema,
                                       const std::vector<CatalogColumn>& declared, std::string_view format,
                                       bool for_hive) {
  std::vector<LimitedColumn> columns;
  for (const CatalogColumn& column : declared) {
    const std::optional<HiveType> type = ParseHiveType(column.type);
    if (!type) continue;
    const auto holds = [&](TypeId a, TypeId b) { return type->type.Holds(a) || type->type.Holds(b); };
    const bool gregorian =
        for_hive && (format == "parquet" || format == "avro") && holds(TypeId::kDate, TypeId::kTimestamp);
    const bool finite = format == "jsonl" && holds(TypeId::kFloat, TypeId::kDouble);
    if (gregorian || finite || std::ranges::max(type->lengths) > 0)
      columns.push_back({schema.IndexOf(column.name), column, type->lengths, gregorian, finite});
  }
  return columns.empty() ? std::move(writer) : std::make_unique<CheckedWriter>(std::move(writer), std::move(columns));
}

}  // namespace penstock
