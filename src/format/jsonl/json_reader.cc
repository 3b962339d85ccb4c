#include "format/jsonl/json_reader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/guess_failed.h"
#include "format/jsonl/scalars.h"
#include "format/jsonl/token_decoder.h"

namespace penstock {
namespace {

// One column's way from tokens to its builder.
struct JsonRoute {
  ColumnBuilder* out;
  const JsonShape* shape;  // Null if the column was given.
  bool required;
  // The rest follows the builder's target, which may come only after the first batch.
  std::optional<Target> target{};
  const JsonShape* guess = nullptr;  // The shape, unless the type is fixed.
  std::optional<TokenDecoder> decoder{};
  std::optional<ColumnBuilder> trial{};
  Vector* vector = nullptr;  // Null while the builder must see every value.
  size_t first_row = 0;

  void BeginStep() {
    const Column& column = out->source();
    const Type& type = out->has_target() ? out->vector().type() : column.type;
    if (!target || target->fit != out->fit() || target->type != type) {
      target = {type, out->fit()};
      guess = target->widens() && type == column.type ? shape : nullptr;
      const bool own_bytes = column.cast && !column.type.Holds(TypeId::kBinary);
      decoder.emplace(type, guess, own_bytes ? BytesSpelling::kOwn : BytesSpelling::kEncoded);
      trial.reset();
    }
    vector = guess != nullptr ? &out->BeginTyped(type) : out->direct();
    first_row = vector != nullptr ? vector->size() : 0;
  }

  // Keeps only the step's first rows.
  void TakeBack(size_t rows) const {
    if (vector != nullptr) Truncate(*vector, first_row + rows);
  }
};

[[noreturn]] void RefuseRow(std::string why, const std::string& way) {
  throw Error(ErrorKind::kData, std::move(why)).WithHint(way + ", or set such rows aside with --max-rejects");
}

// Values go straight into their vectors, and are taken back if their row turns out to be bad.
class JsonDecoder final : public FileDecoder {
 public:
  JsonDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<JsonFile> file, std::shared_ptr<JsonTable> table)
      : input_(std::move(input)),
        file_(std::move(file)),
        table_(std::move(table)),
        columns_(&table_->Conclude()),
        summary_(file_->Summary(*input_, *columns_)),
        keys_(columns_->schema.names()) {}

  const FileSummary& summary() const override { return summary_; }

  void Start(size_t block, int64_t /*first_row*/, std::span<const Route> routes) override {
    block_ = block;
    rows_.reset();
    rows_ = file_->OpenBlock(*input_, block);
    routes_.clear();
    routes_.reserve(routes.size());
    slots_.assign(keys_.names().size(), {});
    for (const Route& route : routes) {
      const bool required = route.out->source().not_null && route.out->rules().unfit != UnfitRule::kNull;
      slots_[route.column].route = &routes_.emplace_back(route.out, columns_->ShapeOf(route.column), required);
      routes_.back().BeginStep();
    }
    if (columns_->whole_rows) table_->log().Warn("the rows have too many keys for columns, so each is one map");
    for (const JsonRoute& route : routes_) {
      if (route.guess == nullptr || !route.guess->HoldsJsonText()) continue;
      table_->log().Warn(
          Formatted("column {} has values that no one type holds, so it is text, with all but its strings as JSON",
                    route.out->source().name));
    }
  }

  Step Decode(Step most) override {
    for (JsonRoute& route : routes_) route.BeginStep();
    Step step;
    while (step.rows < most.rows && (step.bytes < most.bytes || step.rows == 0) && rows_->Next()) {
      try {
        step.bytes += AppendRow(ReadRow(rows_->text(), tokenizer_), step.rows);
        ++step.rows;
      } catch (const GuessFailed&) {
        throw;
      } catch (const Error& error) {
        for (const JsonRoute& route : routes_) route.TakeBack(step.rows);
        table_->log().SetAside(PlaceOf(block_, *rows_), error, rows_->text());
      }
    }
    for (const JsonRoute& route : routes_) route.out->EndTyped();
    return step;
  }

  std::string Locate(size_t block, int64_t row) override {
    for (const std::unique_ptr<JsonRows> rows = file_->OpenBlock(*input_, block); rows->Next();) {
      const ReadLog::Place place = PlaceOf(block, *rows);
      if (!table_->log().IsRejected(place) && row-- == 0) return "line " + FormatCount(place.line);
    }
    return "the end";
  }

 private:
  struct Slot {
    JsonRoute* route = nullptr;  // Null if the column was not chosen.
    uint64_t last_row = 0;       // That had its key.
  };

  ReadLog::Place PlaceOf(size_t block, JsonRows& rows) const {
    return {file_->path(), file_->LineOf(*input_, block, rows), rows.offset()};
  }

  // Returns about the bytes of its strings and lists. `done` is the number of rows before it in this step.
  size_t AppendRow(const JsonToken& row, size_t done) {
    ++row_number_;
    size_t bytes = 0;
    size_t filled = 0;
    if (!misfits_.empty()) {
      misfits_.clear();
      arena_.Clear();
    }
    const auto append = [&](Slot& slot, const JsonToken& value) {
      slot.last_row = row_number_;
      JsonRoute* const route = slot.route;
      if (route == nullptr) return;
      ++filled;
      if (route->required && value.kind() == JsonKind::kNull) RefuseNull(*route);
      if (route->vector == nullptr || !route->decoder->Append(value, *route->vector)) HoldMisfit(*route, value, done);
      if (value.kind() < JsonKind::kString) return;
      for (const JsonToken* token = &value; token != value.end(); ++token)
        bytes += token->size + (token != &value ? 8 : 0);
    };
    if (columns_->whole_rows) {
      if (const std::optional<std::string_view> key = FindRepeatedKey(row)) RefuseRepeat(*key);
      append(slots_.front(), row);
    } else {
      size_t column = KeyIndex::kNone;
      ForEachMember(row, [&](std::string_view key, const JsonToken& value) {
        column = keys_.Find(key, column + 1);
        if (column == KeyIndex::kNone) column = FindStranger(key, value);
        if (column == KeyIndex::kNone) return;
        if (slots_[column].last_row == row_number_) RefuseRepeat(key);
        append(slots_[column], value);
      });
    }
    for (auto slot = slots_.begin(); filled < routes_.size(); ++slot) {
      if (slot->last_row != row_number_) append(*slot, JsonToken::Scalar(JsonKind::kNull, {}));
    }
    // A builder cannot take a value back, so these wait until the row is known to be good.
    for (const auto& [route, value] : misfits_) route->out->Append(value);
    return bytes;
  }

  // The column of a key that is not spelled as any is; or none, if its value is not wanted.
  size_t FindStranger(std::string_view key, const JsonToken& value) {
    const std::optional<size_t> given = columns_->given_columns > 0 ? FindGiven(key) : std::nullopt;
    if (given) return *given;
    if (routes_.size() < slots_.size()) return KeyIndex::kNone;
    // Where every type is firm, rows may have gone down a pipe already.
    const bool open = std::ranges::any_of(routes_, [](const JsonRoute& route) {
      return route.out->source().typing != Typing::kFirm && !route.out->source().cast;
    });
    if (open && !(columns_->given_columns > 0 && columns_->shape.is_map())) StartAgain("a new key, " + Excerpt(key));
    if (value.kind() == JsonKind::kNull) return KeyIndex::kNone;
    RefuseRow(Formatted("the row has the key {}, which the schema and the first rows lack", Excerpt(key)),
              "name it in a --from-schema script (--columns can then leave it out)");
  }

  std::optional<size_t> FindGiven(std::string_view key) {
    const std::optional<size_t> column = FindName(key, keys_.names());
    if (!column || *column >= columns_->given_columns) return std::nullopt;
    return keys_.FindIgnoringCase(key);
  }

  void HoldMisfit(JsonRoute& route, const JsonToken& token, size_t done) {
    const Column& column = route.out->source();
    if (route.guess != nullptr) StartAgain("another kind of value in column " + column.name);
    route.TakeBack(done);
    const Type& type = route.target->type;
    try {
      misfits_.emplace_back(&route, column.typing == Typing::kUnknown && route.target->widens()
                                        ? JsonValueOf(token, type, arena_)
                                        : route.decoder->Read(token, type, arena_));
    } catch (const Error& error) {
      arena_.Clear();
      RefuseRow(Formatted("column {} {}", column.name, error.what()), "read it as a string");
    }
    // Without rejects the engine tells of a refusal, with the options that would settle it.
    if (!table_->log().takes_rejects() || route.target->widens()) return;
    if (!route.trial) route.trial.emplace(column, route.out->rules()).SetTarget(*route.target);
    route.trial->Clear();
    route.trial->Append(misfits_.back().second);
    if (const std::optional<Refusal>& refusal = route.trial->refusal()) {
      throw Error(ErrorKind::kData,
                  Formatted("column {} holds {}, which does not fit {}", column.name, refusal->value, type.ToString()));
    }
  }

  [[noreturn]] void StartAgain(const std::string& what) {
    table_->log().NoteFailedGuess();
    throw GuessFailed(
        Formatted("line {} of {} has {}", FormatCount(PlaceOf(block_, *rows_).line), file_->path(), what));
  }

  [[noreturn]] static void RefuseRepeat(std::string_view key) {
    RefuseRow(Formatted("the row has the key {} twice", Excerpt(key)), "keep one of its values");
  }

  [[noreturn]] static void RefuseNull(const JsonRoute& route) {
    RefuseRow(Formatted("column {} is NULL or missing, which its schema does not allow", route.out->source().name),
              "mend the row or the schema");
  }

  std::unique_ptr<InputFile> input_;
  std::shared_ptr<JsonFile> file_;
  std::shared_ptr<JsonTable> table_;
  const JsonColumns* columns_;
  FileSummary summary_;
  KeyIndex keys_;
  JsonTokenizer tokenizer_;
  size_t block_ = 0;
  std::unique_ptr<JsonRows> rows_;
  std::vector<JsonRoute> routes_;
  std::vector<Slot> slots_;  // For each column.
  uint64_t row_number_ = 0;
  std::vector<std::pair<JsonRoute*, Value>> misfits_;
  ValueArena arena_;
};

}  // namespace

std::unique_ptr<FileDecoder> MakeJsonDecoder(std::unique_ptr<InputFile> input, std::shared_ptr<JsonFile> file,
                                             std::shared_ptr<JsonTable> table) {
  return std::make_unique<JsonDecoder>(std::move(input), std::move(file), std::move(table));
}

}  // namespace penstock
