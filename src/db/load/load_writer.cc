#include "db/load/load_writer.h"

#include <algorithm>
#include <mutex>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/row_key.h"
#include "core/stopwatch.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr const char* kNewTableHint =
    "the new table takes its types and its key from the source; choose others with --cast COLUMN=string or --key, or "
    "create the table first";

// The type in which a column's values reach the server. Nested values are JSON, unless they go into an array.
Type LoadedType(const LoadPlan& plan, size_t target) {
  const Type& type = plan.schema.columns[plan.match.positions[target]].type;
  return type.is_nested() && !plan.match.targets[target].column.type.is_list() ? Type() : type;
}

const Vector& SpellAsJson(const Vector& nested, Vector& json) {
  json.Clear();
  for (size_t row = 0; row < nested.size(); ++row) {
    nested.valid()[row] != 0 ? json.AppendString(nested.Format(row)) : json.AppendNull();
  }
  return json;
}

// One load, which several lanes may feed. It turns the server's row numbers into the source's.
class LoadStream {
 public:
  LoadStream(const LoadPlan& plan, LoadConnection& connection, std::unique_ptr<LoadConnection> owned)
      : owned_(std::move(owned)), new_table_(plan.new_table) {
    std::vector<Type> types;
    types.reserve(plan.match.positions.size());
    for (size_t i = 0; i < plan.match.positions.size(); ++i) types.push_back(LoadedType(plan, i));
    loader_ = connection.StartLoad(plan.table, plan.match.targets, types);
  }

  void Write(const Batch& batch, RowPlace first) {
    const std::scoped_lock lock(mutex_);
    if (failure_) throw Error(*failure_);
    const bool continues = !stretches_.empty() && stretches_.back().first.split == first.split;
    if (!continues) stretches_.push_back({rows_, first});
    rows_ += static_cast<int64_t>(batch.rows());
    Placing([&] { bytes_ += static_cast<int64_t>(loader_->Write(batch)); });
  }

  // Returns the rows that the server left out.
  int64_t Finish() {
    int64_t stored = 0;
    Placing([&] { stored = loader_->Finish(); });
    return rows_ - stored;
  }

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

 private:
  struct Stretch {
    int64_t start;  // Within this load.
    RowPlace first;
  };

  void Placing(const std::function<void()>& call) {
    try {
      call();
    } catch (Error& error) {
      const int64_t row = error.row().value_or(RowPlace{.row = -1}).row;
      if (const auto after = std::ranges::upper_bound(stretches_, row, {}, &Stretch::start);
          after != stretches_.begin()) {
        const Stretch& stretch = *(after - 1);
        error.set_row({stretch.first.split, stretch.first.row + row - stretch.start});
      }
      if (new_table_ && error.kind() == ErrorKind::kData) std::move(error).WithHint(kNewTableHint);
      failure_ = error;  // NOLINT(bugprone-use-after-move): WithHint() changes it in place.
      throw;
    }
  }

  std::unique_ptr<LoadConnection> owned_;
  bool new_table_;
  std::unique_ptr<RowLoader> loader_;
  std::mutex mutex_;
  std::vector<Stretch> stretches_;
  std::optional<Error> failure_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

class LoadWriter final : public Writer {
 public:
  LoadWriter(LoadPlan plan, LoadConnection& first, LoadConnector more, const CancelToken& cancel)
      : plan_(std::move(plan)), more_(std::move(more)), cancel_(&cancel) {
    streams_.push_back(std::make_unique<LoadStream>(plan_, first, nullptr));
  }

  std::unique_ptr<Lane> OpenLane() override {
    std::unique_ptr<LoadStream> own;
    if (more_ && lanes_++ > 0) {
      try {
        std::unique_ptr<LoadConnection> connection = more_(*cancel_);
        LoadConnection& borrowed = *connection;
        own = std::make_unique<LoadStream>(plan_, borrowed, std::move(connection));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConnection) throw;  // Otherwise the server has none to spare.
      }
    }
    const std::scoped_lock lock(mutex_);
    return std::make_unique<LoadLane>(*this, own ? *streams_.emplace_back(std::move(own)) : *streams_.front());
  }

  Receipt Finish() override {
    const Stopwatch waited;
    std::atomic<int64_t> left_out = 0;
    ForEachInParallel(streams_.size(), streams_.size(),
                      [&](size_t item, size_t) { left_out += streams_[item]->Finish(); });
    if (left_out != 0) throw RowsLeftOut(left_out);
    Receipt receipt{.files = {}, .io_seconds = io_seconds_ + waited.seconds()};
    *plan_.loaded_rows = 0;
    for (const auto& stream : streams_) {
      receipt.loaded_bytes += stream->bytes();
      *plan_.loaded_rows += stream->rows();
    }
    streams_.clear();
    return receipt;
  }

  // The first connection is the sink's, and must be left ready for more.
  void Withdraw() override {
    streams_.resize(1);
    streams_.front()->Finish();
  }

 private:
  class LoadLane final : public Lane {
   public:
    LoadLane(LoadWriter& writer, LoadStream& stream) : writer_(&writer), stream_(&stream) {
      const LoadPlan& plan = writer.plan_;
      for (size_t i = 0; const size_t position : plan.match.positions) {
        const bool as_it_is = LoadedType(plan, i++) == plan.schema.columns[position].type;
        json_.push_back(as_it_is ? std::nullopt : std::optional(Vector(Type())));
      }
    }

    void Write(const Batch& batch, size_t split) override {
      if (split != next_.split) next_ = {split, 0};
      const ColumnMatch& match = writer_->plan_.match;
      projected_.columns.clear();
      for (size_t i = 0; i < match.positions.size(); ++i) {
        const Vector& column = *batch.columns[match.positions[i]];
        std::optional<Vector>& json = json_[i];
        projected_.columns.push_back(json ? &SpellAsJson(column, *json) : &column);
        if (const auto violation = FindViolation(*projected_.columns.back(), match.targets[i]))
          Refuse(batch, i, *violation);
      }
      const Stopwatch waited;
      stream_->Write(projected_, next_);
      writer_->io_seconds_ += waited.seconds();
      next_.row += static_cast<int64_t>(batch.rows());
    }

    void EndSplit(size_t /*split*/) override {}
    void Close() override {}

   private:
    [[noreturn]] void Refuse(const Batch& batch, size_t column, const Violation& violation) const {
      const LoadPlan& plan = writer_->plan_;
      const std::string key = DescribeKey(plan.schema, batch, violation.row);
      Error error(ErrorKind::kData, Formatted("column {} {}{}", plan.match.targets[column].column.name, violation.what,
                                              key.empty() ? "" : ", in the row with " + key));
      error.set_row({next_.split, next_.row + static_cast<int64_t>(violation.row)});
      throw std::move(error).WithHint(plan.new_table ? kNewTableHint
                                                     : "mend the value or widen the column, and run this again");
    }

    LoadWriter* writer_;
    LoadStream* stream_;
    Batch projected_;
    std::vector<std::optional<Vector>> json_;
    RowPlace next_;
  };

  LoadPlan plan_;
  LoadConnector more_;
  const CancelToken* cancel_;
  std::atomic<int> lanes_ = 0;
  std::atomic<double> io_seconds_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<LoadStream>> streams_;
};

}  // namespace

std::unique_ptr<Writer> MakeLoadWriter(LoadPlan plan, LoadConnection& first, LoadConnector more,
                                       const CancelToken& cancel) {
  return std::make_unique<LoadWriter>(std::move(plan), first, std::move(more), cancel);
}

}  // namespace penstock
