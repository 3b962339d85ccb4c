#include "format/text/reader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/text/extra_row_filter.h"
#include "format/text/field_decoder.h"
#include "format/text/hive_mender.h"

namespace penstock {
namespace {

class TextDecoder final : public FileDecoder {
 public:
  TextDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<TextFile> file)
      : input_(std::move(input)),
        file_(std::move(file)),
        summary_(file_->Summary(*input_)),
        width_(file_->shape().width()),
        extra_rows_(*file_) {}

  const FileSummary& summary() const override { return summary_; }

  void Start(size_t block, int64_t /*first_row*/, std::span<const Route> routes) override {
    rows_.reset();  // It may be reading ahead.
    rows_ = file_->OpenBlock(*input_, block);
    block_ = block;
    mended_rows_ = 0;
    extra_rows_ = ExtraRowFilter(*file_);
    routes_.assign(routes.begin(), routes.end());
    fields_.clear();
    for (const Route& route : routes) {
      // A schema that says "numeric" has settled that 3.10 is a number, even if it leaves the scale open.
      SeenPlaces* const places = summary_.own ? nullptr : &file_->places(route.column);
      fields_.emplace_back(file_->shape().dialect, file_->shape().styles[route.column], places);
    }
  }

  Step Decode(Step most) override {
    const auto set_aside = [&](int64_t line, Error error, std::string_view row) {
      file_->log().SetAside(PlaceOf(block_, line), std::move(error), row);
    };
    while (rows_->Read(most.rows, set_aside) > 0) {
      extra_rows_.Filter(*rows_);
      if (file_->shape().dialect.lenient) Mend();
      if (file_->log().takes_rejects() || !Plausible()) Sift();
      Step step{rows_->rows().extents.size()};
      if (step.rows == 0) continue;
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
    if (block_ + 1 == summary_.blocks.size()) extra_rows_.EndFile();
    return {};
  }

  std::string Locate(size_t block, int64_t row) override {
    const std::unique_ptr<RowStream> rows = file_->OpenBlock(*input_, block);
    ExtraRowFilter extra_rows(*file_);
    while (rows->Read(1024, [](int64_t, const Error&, std::string_view) {}) > 0) {
      extra_rows.Filter(*rows);
      for (size_t i = 0; i < rows->rows().extents.size(); ++i) {
        const ReadLog::Place place = PlaceOf(block, rows->LineOf(i));
        if (!file_->log().IsRejected(place) && row-- == 0) return "line " + FormatCount(place.line);
      }
    }
    return "the end";
  }

 private:
  ReadLog::Place PlaceOf(size_t block, int64_t line) const {
    return {file_->path(), file_->LinesBefore(*input_, block) + line};
  }

  // Makes the fields say what Hive takes them for.
  void Mend() {
    const int64_t before = mended_rows_;
    for (size_t row = 0; row < rows_->rows().extents.size(); ++row) {
      bool mended = std::ranges::binary_search(rows_->ragged(), rows_->rows().extents[row].start);
      for (const Route& route : routes_) {
        Cell& cell = rows_->CellsOf(row)[route.column];
        const Type& type = summary_.schema.columns[route.column].type;
        if (cell.is_null()) continue;
        const std::optional<std::string> field = MendAsHive(rows_->TextOf(cell), type, file_->shape().dialect);
        if (field) cell = rows_->NewCell(*field);
        mended |= field.has_value();
      }
      if (mended && mended_rows_++ == 0) first_mended_ = PlaceOf(block_, rows_->LineOf(row));
    }
    if (mended_rows_ > before) file_->log().CountMended(first_mended_, mended_rows_);
  }

  // The first value past the columns, where the first rows only had a delimiter at their end.
  std::string_view StrayValue(size_t row) const {
    for (const Cell cell : rows_->CellsOf(row).last(file_->shape().padding)) {
      if (!rows_->TextOf(cell).empty()) return rows_->TextOf(cell);
    }
    return {};
  }

  CellColumn Cells(size_t column, size_t first, size_t count) const {
    return {rows_->text(), rows_->rows().cells.as<Cell>().data() + first * width_ + column, width_, count};
  }

  bool Required(const Route& route) const {
    return route.out->source().not_null && route.out->rules().unfit != UnfitRule::kNull;
  }

  // Whether the rows pass the checks that no builder makes in words that suit a file.
  bool Plausible() const {
    const auto& extents = rows_->rows().extents;
    if (extents.empty()) return true;
    for (size_t row = 0; file_->shape().padding > 0 && row < extents.size(); ++row) {
      if (!StrayValue(row).empty()) return false;
    }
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
      return Error(ErrorKind::kData, Formatted("column {} holds {}, which is not UTF-8", column.name, Excerpt(text)))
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
      return Error(ErrorKind::kData, Formatted("column {} holds {}, which does not fit {}", column.name, Excerpt(text),
                                               trial.vector().type().ToString()));
    }
    if (!Required(routes_[route]) || trial.vector().null_count() == 0 || trial.outgrown()) return std::nullopt;
    return Error(ErrorKind::kData, Formatted("column {} is NULL, which its schema does not allow", column.name))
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
    rows_->DropIf([&](size_t row) {
      std::optional<Error> error;
      if (const std::string_view stray = StrayValue(row); !stray.empty()) {
        error = Error(ErrorKind::kData, Formatted("the row has {} past its last column", Excerpt(stray)))
                    .WithHint("give that column a name, or set such rows aside with --max-rejects");
      }
      for (size_t route = 0; route < routes_.size() && !error; ++route) error = Try(route, row, trials[route]);
      if (error) file_->log().SetAside(PlaceOf(block_, rows_->LineOf(row)), std::move(*error), rows_->RowText(row));
      return error.has_value();
    });
  }

  std::unique_ptr<InputFile> input_;
  std::shared_ptr<TextFile> file_;
  FileSummary summary_;
  size_t width_;
  ExtraRowFilter extra_rows_;
  size_t block_ = 0;
  int64_t mended_rows_ = 0;  // Of the block.
  ReadLog::Place first_mended_{};
  std::unique_ptr<RowStream> rows_;
  std::vector<Route> routes_;
  std::vector<FieldDecoder> fields_;
};

}  // namespace

std::unique_ptr<FileDecoder> MakeTextDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<TextFile> file) {
  return std::make_unique<TextDecoder>(std::move(input), std::move(file));
}

}  // namespace penstock
