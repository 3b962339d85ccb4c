#include "db/sqlserver/reader.h"

#include "core/formatted.h"
#include "core/text.h"
#include "tsql/cell_decoder.h"

namespace penstock {
namespace {

class SqlServerReader final : public Reader {
 public:
  SqlServerReader(SqlServerConnection& connection, std::string busy_hint, std::function<void()> finish)
      : connection_(&connection), busy_hint_(std::move(busy_hint)), finish_(std::move(finish)) {}

  void Read(const Split& split, BatchBuilder& out) override {
    try {
      std::vector<TdsField> fields = connection_->Start(split.statement);
      if (fields.size() != out.columns().size()) {
        throw Error(ErrorKind::kSource, "its columns changed after the copy was planned").WithHint("run this again");
      }
      slots_.clear();
      for (TdsField& field : fields) slots_.push_back({std::move(field), &out.columns()[slots_.size()]});
      RefuseCiphertext();
      Retarget();
      for (int64_t row = 1; NextRow(row); ++row) {
        if (out.EndRows(1, Decode())) Retarget();
      }
    } catch (Error& error) {
      if (error.kind() != ErrorKind::kBusy || busy_hint_.empty()) throw;
      throw std::move(error).WithHint(busy_hint_);
    }
  }

  void Finish() override { finish_(); }

 private:
  void Retarget() {
    for (CellDecoder& slot : slots_) slot.Retarget();
  }

  void RefuseCiphertext() const {
    for (const CellDecoder& slot : slots_) {
      const Column& column = slot.column->source();
      if (slot.field.type != TdsType::kBinary || column.type.id == TypeId::kBinary || column.cast) continue;
      throw Error(ErrorKind::kSource,
                  Formatted("column {} is {}, but arrives as bytes, as it does under Always Encrypted", column.name,
                            column.source_type))
          .WithHint("leave it out with --columns, or decrypt it with odbc: and Microsoft's driver");
    }
  }

  // Returns the bytes of the row's strings.
  size_t Decode() {
    size_t bytes = 0;
    const TdsCell* cell = connection_->row().data();
    for (CellDecoder& slot : slots_) {
      slot.Append(*cell);
      bytes += cell++->size();
    }
    return bytes;
  }

  bool NextRow(int64_t row) {
    try {
      return connection_->NextRow();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      throw Error(ErrorKind::kData, Formatted("in row {}, {}{}", FormatCount(row), error.what(), Suspects()))
          .WithHint(
              "in a --query, CAST(column AS nvarchar(max)) has the server convert a varchar, and CAST(column AS "
              "varbinary(max)) gives the bytes");
    }
  }

  // FreeTDS does not say in which column it met such text, but it mostly leaves a question mark there.
  std::string Suspects() const {
    std::vector<std::string> marked;
    std::vector<std::string> all;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const TdsCell cell = connection_->row()[i];
      if (slots_[i].field.type != TdsType::kText || cell.data() == nullptr) continue;
      all.push_back(Formatted("column {} reads as {}", slots_[i].column->source().name, Excerpt(cell)));
      if (cell.contains('?')) marked.push_back(all.back());
    }
    return all.empty() ? "" : Formatted(" ({})", Join(marked.empty() ? all : marked, "; "));
  }

  SqlServerConnection* connection_;
  std::string busy_hint_;
  std::function<void()> finish_;
  std::vector<CellDecoder> slots_;
};

}  // namespace

std::unique_ptr<Reader> MakeSqlServerReader(SqlServerConnection& connection, std::string busy_hint,
                                            std::function<void()> finish) {
  return std::make_unique<SqlServerReader>(connection, std::move(busy_hint), std::move(finish));
}

}  // namespace penstock
