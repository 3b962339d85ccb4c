#include "catalog/length_check.h"

#include <algorithm>

#include "catalog/hive_types.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct LimitedColumn {
  size_t index;
  CatalogColumn declared;
  std::vector<int> lengths;
};

// The first row with text that is too long. It uses up one of `lengths` for each vector that is not nested.
std::optional<size_t> FindTooLong(const Vector& values, std::span<const int>& lengths, std::string_view& text) {
  for (const Vector& child : values.children()) {
    const std::optional<size_t> row = FindTooLong(child, lengths, text);
    if (!row) continue;
    if (!values.has_offsets()) return row;
    return std::upper_bound(values.offsets(), values.offsets() + values.size(), *row) - values.offsets() - 1;
  }
  if (values.type().is_nested()) return std::nullopt;
  const size_t most = lengths.front();
  lengths = lengths.subspan(1);
  for (size_t row = 0; most > 0 && row < values.size(); ++row) {
    text = values.StringAt(row);
    if (text.size() > most && CountCharacters(text) > most) return row;
  }
  return std::nullopt;
}

class CheckedLane final : public Lane {
 public:
  CheckedLane(std::unique_ptr<Lane> inner, const std::vector<LimitedColumn>& columns)
      : inner_(std::move(inner)), columns_(&columns) {}

  void Write(const Batch& batch, size_t split) override {
    for (const LimitedColumn& column : *columns_) {
      std::span<const int> lengths = column.lengths;
      std::string_view text;
      const std::optional<size_t> row = FindTooLong(*batch.columns[column.index], lengths, text);
      if (!row) continue;
      Error error(ErrorKind::kData, Formatted("column {} holds {}, which is too long for {}", column.declared.name,
                                              Excerpt(text), column.declared.type));
      error.set_row({split, rows_ + static_cast<int64_t>(*row)});
      throw std::move(error).WithHint("Hive would cut it; make the table's column wider");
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

std::unique_ptr<Writer> CheckingLengths(std::unique_ptr<Writer> writer, const Schema& schema,
                                        const std::vector<CatalogColumn>& declared) {
  std::vector<LimitedColumn> columns;
  for (const CatalogColumn& column : declared) {
    const std::optional<HiveType> type = ParseHiveType(column.type);
    if (type && std::ranges::max(type->lengths) > 0)
      columns.push_back({schema.IndexOf(column.name), column, type->lengths});
  }
  return columns.empty() ? std::move(writer) : std::make_unique<CheckedWriter>(std::move(writer), std::move(columns));
}

}  // namespace penstock
