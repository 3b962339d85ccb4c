#include "format/bcp/reader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

class BcpDecoder final : public FileDecoder {
 public:
  BcpDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<BcpFile> file)
      : input_(std::move(input)),
        file_(std::move(file)),
        log_(file_->reading().log.get()),
        summary_(file_->Summary(*input_)) {}

  const FileSummary& summary() const override { return summary_; }

  void Start(size_t block, int64_t /*first_row*/, std::span<const Route> routes) override {
    const BcpReading& reading = file_->reading();
    block_ = block;
    rows_ = file_->OpenBlock(*input_, block);
    columns_.clear();
    for (const Route& route : routes) {
      const size_t field = reading.record.sources[route.column];
      columns_.push_back({field, {reading.record.fields[field], reading.encodings[route.column]}, route.out});
    }
  }

  Step Decode(Step most) override {
    while (const size_t count = rows_->Read(most.rows)) {
      Step step;
      size_t first = 0;
      // The rows between those that are set aside.
      for (const size_t end : log_->takes_rejects() ? Sift(count) : std::vector{count}) {
        try {
          for (FieldRoute& column : columns_) step.bytes += Take(column, first, end - first, *column.out);
        } catch (const Error&) {
          Sift(count);  // Finds the row.
          throw;
        }
        step.rows += end - first;
        first = end + 1;
      }
      if (step.rows > 0) return step;
    }
    file_->NoteEnd(block_, rows_->PlaceOf(0));
    return {};
  }

  std::string Locate(size_t block, int64_t row) override {
    const std::unique_ptr<RecordStream> rows = file_->OpenBlock(*input_, block);
    while (const size_t count = rows->Read(1024)) {
      for (size_t i = 0; i < count; ++i) {
        const RecordPlace place = rows->PlaceOf(i);
        if (!log_->IsRejected({file_->path(), place.row}) && row-- == 0) return place.ToString();
      }
    }
    return "the end";
  }

 private:
  struct FieldRoute {
    size_t field;
    FieldReader reader;
    ColumnBuilder* out;
  };

  size_t Take(FieldRoute& column, size_t first, size_t count, ColumnBuilder& out) {
    if (count == 0) return 0;
    const size_t nulls = out.vector().null_count();
    const CellColumn cells = rows_->Cells(column.field, first, count);
    const size_t bytes = column.reader.Decode(cells, out);
    if (!out.source().not_null || out.rules().unfit == UnfitRule::kNull) return bytes;
    // A value that does not fit leaves a NULL too, and a builder with no target has yet to count them.
    bool missing = out.vector().null_count() > nulls && !out.refusal() && !out.outgrown();
    for (size_t row = 0; !out.has_target() && row < count; ++row) missing |= cells[row].is_null();
    if (!missing) return bytes;
    throw Error(ErrorKind::kData, Formatted("column {} is NULL, which its schema does not allow", out.source().name))
        .WithHint("mend the schema, or set such rows aside with --max-rejects");
  }

  // What is wrong with some values, tried on a builder that is like the column's own.
  std::optional<Error> Try(FieldRoute& column, size_t first, size_t count) {
    const ColumnBuilder& out = *column.out;
    ColumnBuilder trial(out.source(), out.rules());
    if (out.has_target()) trial.SetTarget({out.vector().type(), out.fit()});
    try {
      Take(column, first, count, trial);
    } catch (const Error& error) {
      return error;
    }
    // Without rejects the engine tells of it, with the options that would settle it.
    if (!trial.refusal() || !log_->takes_rejects()) return std::nullopt;
    return Error(ErrorKind::kData, Formatted("column {} holds {}, which does not fit {}", out.source().name,
                                             trial.refusal()->value, trial.vector().type().ToString()));
  }

  // Gives the rows that cannot be copied, and then `count`. Throws for one that may not be set aside.
  std::vector<size_t> Sift(size_t count) {
    std::vector<FieldRoute*> suspects;
    for (FieldRoute& column : columns_) {
      if (Try(column, 0, count)) suspects.push_back(&column);
    }
    std::vector<size_t> ends;
    for (size_t row = 0; row < count && !suspects.empty(); ++row) {
      std::optional<Error> error;
      for (size_t i = 0; i < suspects.size() && !error; ++i) error = Try(*suspects[i], row, 1);
      if (!error) continue;
      const RecordPlace place = rows_->PlaceOf(row);
      error->AddContext(place.ToString());
      if (!log_->takes_rejects()) throw std::move(*error);
      log_->SetAside({file_->path(), place.row}, std::move(*error), rows_->RowBytes(row));
      ends.push_back(row);
    }
    ends.push_back(count);
    return ends;
  }

  std::unique_ptr<InputFile> input_;
  std::shared_ptr<BcpFile> file_;
  ReadLog* log_;
  FileSummary summary_;
  size_t block_ = 0;
  std::unique_ptr<RecordStream> rows_;
  std::vector<FieldRoute> columns_;
};

}  // namespace

std::unique_ptr<FileDecoder> MakeBcpDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<BcpFile> file) {
  return std::make_unique<BcpDecoder>(std::move(input), std::move(file));
}

}  // namespace penstock
