#include "format/text/reader.h"

#include <algorithm>
#include <format>

#include "core/text.h"
#include "format/text/field_decoder.h"
#include "format/text/text_file.h"

namespace penstock {
namespace {

class TextDecoder final : public FileDecoder {
 public:
  TextDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<TextFile> file)
      : input_(std::move(input)),
        file_(std::move(file)),
        summary_(file_->Summary(*input_)),
        width_(summary_.schema.columns.size()) {}

  const FileSummary& summary() const override { return summary_; }

  void Start(size_t block, int64_t /*first_row*/, std::span<const Route> routes) override {
    rows_.reset();  // It may be reading ahead.
    rows_ = file_->OpenBlock(*input_, block);
    routes_.assign(routes.begin(), routes.end());
    fields_.clear();
    for (const Route& route : routes) fields_.emplace_back(file_->shape().dialect, file_->shape().styles[route.column]);
  }

  Step Decode(Step most) override {
    const auto set_aside = [&](int64_t line, Error error, std::string_view row) {
      file_->log().SetAside({file_->path(), line}, std::move(error), row);
    };
    while (rows_->Read(most.rows, set_aside) > 0) {
      if (file_->log().takes_rejects() || !Plausible()) Sift();
      Step step{rows_->rows().extents.size()};
      if (step.rows == 0) continue;
      NoteEmptyRows();
      for (size_t i = 0; i < routes_.size(); ++i) {
        try {
          step.bytes += fields_[i].Decode(Cells(routes_[i].column, 0, step.rows), *routes_[i].out);
        } catch (const Error&) {
          Sift();  // Finds the line.
          throw;
        }
      }
      return step;
    }
    return {};
  }

  std::string Locate(size_t block, int64_t row) override {
    const std::unique_ptr<RowStream> rows = file_->OpenBlock(*input_, block);
    while (const size_t count = rows->Read(1024, [](int64_t, const Error&, std::string_view) {})) {
      for (size_t i = 0; i < count; ++i) {
        const int64_t line = rows->LineOf(i);
        if (!file_->log().IsRejected({file_->path(), line}) && row-- == 0) return "line " + FormatCount(line);
      }
    }
    return "the end";
  }

 private:
  CellColumn Cells(size_t column, size_t first, size_t count) const {
    return {rows_->text(), rows_->rows().cells.as<Cell>().data() + first * width_ + column, width_, count};
  }

  bool Required(const Route& route) const {
    return route.out->source().not_null && route.out->rules().unfit != UnfitRule::kNull;
  }

  // Whether the rows pass the checks that no builder makes in words that suit a file.
  bool Plausible() const {
    const auto& extents = rows_->rows().extents;
    if (!IsUtf8({rows_->text() + extents.front().start, rows_->text() + extents.back().end})) return false;
    return std::ranges::none_of(routes_, [&](const Route& route) {
      const CellColumn cells = Cells(route.column, 0, extents.size());
      bool missing = false;
      for (size_t row = 0; Required(route) && row < cells.rows; ++row) missing |= cells[row].size + 1 <= 1;
      return missing;
    });
  }

  // What is wrong with one value, tried on a builder that is like the route's own.
  std::optional<Error> Try(size_t route, size_t row, ColumnBuilder& trial) {
    const CellColumn cell = Cells(routes_[route].column, row, 1);
    const Column& column = trial.source();
    const std::string_view text = rows_->TextOf(cell[0]);
    const bool as_bytes = trial.has_target() && trial.vector().type().Holds(TypeId::kBinary);
    if (!as_bytes && trial.rules().unfit != UnfitRule::kNull && !IsUtf8(text)) {
      return Error(ErrorKind::kData, std::format("column {} holds {}, which is not UTF-8", column.name, Excerpt(text)))
          .WithHint("name the file's encoding with --from-encoding, such as windows-1252, or cp850 for bcp's default");
    }
    if (!trial.has_target()) return std::nullopt;
    try {
      trial.Clear();
      fields_[route].Decode(cell, trial);
    } catch (const Error& error) {
      return error;
    }
    if (trial.refusal()) {
      // Without rejects the engine tells of it, with the options that would settle it.
      if (!file_->log().takes_rejects()) return std::nullopt;
      return Error(ErrorKind::kData, std::format("column {} holds {}, which does not fit {}", column.name,
                                                 Excerpt(text), trial.vector().type().ToString()));
    }
    if (!Required(routes_[route]) || trial.vector().null_count() == 0 || trial.outgrown()) return std::nullopt;
    return Error(ErrorKind::kData, std::format("column {} is NULL, which its schema does not allow", column.name))
        .WithHint("mend the row or the schema, or set such rows aside with --max-rejects");
  }

  // Takes out the rows that cannot be copied, each of which the log sets aside or throws for.
  void Sift() {
    std::vector<ColumnBuilder> trials;
    trials.reserve(routes_.size());
    for (const Route& route : routes_) {
      ColumnBuilder& trial = trials.emplace_back(route.out->source(), route.out->rules());
      if (route.out->has_target()) trial.SetTarget({route.out->vector().type(), route.out->fit()});
    }
    SplitRows& rows = rows_->rows();
    Cell* const cells = rows.cells.as<Cell>().data();
    size_t kept = 0;
    for (size_t row = 0; row < rows.extents.size(); ++row) {
      std::optional<Error> error;
      for (size_t route = 0; route < routes_.size() && !error; ++route) error = Try(route, row, trials[route]);
      if (error) {
        file_->log().SetAside({file_->path(), rows_->LineOf(row)}, std::move(*error), rows_->RowText(row));
      } else {
        std::memmove(cells + kept * width_, cells + row * width_, width_ * sizeof(Cell));
        rows.extents[kept++] = rows.extents[row];
      }
    }
    rows.extents.resize(kept);
  }

  // A spreadsheet saves an empty row so, and a database a row of NULLs.
  void NoteEmptyRows() {
    if (width_ == 1 || summary_.own || noted_empty_ || !file_->shape().dialect.null.empty()) return;
    const auto& extents = rows_->rows().extents;
    for (size_t row = 0; row < extents.size() && !noted_empty_; ++row) {
      if (extents[row].end - extents[row].start > width_ + 1) continue;
      noted_empty_ = std::ranges::all_of(rows_->rows().cells.as<Cell>().subspan(row * width_, width_), &Cell::is_null);
    }
    if (noted_empty_)
      file_->log().Warn(file_->path() + ": rows with nothing but delimiters are kept, as rows of NULLs");
  }

  std::unique_ptr<InputFile> input_;
  std::shared_ptr<TextFile> file_;
  FileSummary summary_;
  size_t width_;
  std::unique_ptr<RowStream> rows_;
  std::vector<Route> routes_;
  std::vector<FieldDecoder> fields_;
  bool noted_empty_ = false;
};

}  // namespace

FileSummary InspectText(InputFile& file, const std::string& path, const TextDialect& dialect,
                        const std::optional<Schema>& schema, const std::shared_ptr<ReadLog>& log) {
  const auto notes = std::make_shared<TextFile>(file, path, dialect, schema, log);
  FileSummary summary = notes->Summary(file);
  summary.notes = notes;
  return summary;
}

std::unique_ptr<FileDecoder> MakeTextDecoder(std::unique_ptr<InputFile> file, const std::shared_ptr<FileNotes>& notes) {
  return std::make_unique<TextDecoder>(std::move(file), std::static_pointer_cast<TextFile>(notes));
}

}  // namespace penstock
