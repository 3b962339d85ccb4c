#include "format/orc/reader.h"

#include <algorithm>

#include "core/formatted.h"
#include "core/text.h"
#include "format/orc/column_reader.h"

namespace penstock::orc {
namespace {

class StripeDecoder final : public FileDecoder {
 public:
  explicit StripeDecoder(std::unique_ptr<InputFile> file)
      : file_(std::move(file)), tail_(ReadTail(*file_)), codec_(tail_.codec, tail_.chunk_bytes) {}

  const FileSummary& summary() const override { return tail_.summary; }

  void Start(size_t block, int64_t first_row, std::span<const Route> routes) override {
    columns_.clear();
    stripe_.reset();
    stripe_ = std::make_unique<Stripe>(*file_, codec_, tail_, block);
    rows_left_ = summary().blocks[block].rows - first_row;
    whole_rows_ = stripe_->Has(0, StreamKind::kPresent) ? &stripe_->OpenBits(0, StreamKind::kPresent) : nullptr;
    for (int64_t left = first_row; whole_rows_ != nullptr && left > 0; left -= kSkipRows)
      ExpectWholeRows(std::min(left, kSkipRows));
    for (const Route& route : routes) {
      Feed& feed = columns_.emplace_back(&summary().schema.columns[route.column], route.out);
      Naming(feed, [&] {
        feed.reader = MakeColumnReader(*stripe_, tail_.nodes.front().children[route.column]);
        if (first_row > 0) Skip(feed, first_row);
      });
    }
  }

  Step Decode(Step most) override {
    // Few columns are large at once, so each may have more than an even share.
    const size_t column_bytes = most.bytes / std::clamp<size_t>(columns_.size(), 1, 4);
    // Where long values keep the steps short, looking far ahead each time would be wasted.
    Step step{.rows = std::min(most.rows, last_rows_ * 2)};
    for (Feed& feed : columns_) {
      Naming(feed, [&] { step.rows = Offer(feed, TypeFor(feed), step.rows, column_bytes); });
    }
    for (Feed& feed : columns_) {
      Naming(feed, [&] { step.bytes += Take(feed, step.rows); });
    }
    if (whole_rows_ != nullptr) ExpectWholeRows(step.rows);
    last_rows_ = step.rows;
    rows_left_ -= static_cast<int64_t>(step.rows);
    if (rows_left_ == 0) stripe_->ExpectEnd();
    return step;
  }

 private:
  static constexpr int64_t kSkipRows = 2048;

  struct Feed {
    const Column* column;
    ColumnBuilder* out;
    std::unique_ptr<ColumnReader> reader{};
    Survey survey{};
    size_t surveyed_rows = 0;
  };

  template <class Work>
  static void Naming(const Feed& feed, const Work& work) {
    try {
      work();
    } catch (Error& error) {
      error.AddContext("reading column " + Excerpt(feed.column->name));
      throw;
    }
  }

  // A timestamp that has widened for its nanoseconds is read as that.
  static const Type& TypeFor(const Feed& feed) {
    const Vector* target = feed.out->direct();
    const bool finer = target != nullptr && target->type().id == TypeId::kTimestampNanos;
    return finer && feed.column->type.id == TypeId::kTimestamp ? target->type() : feed.column->type;
  }

  // How many of the next `rows` fit in `bytes`; at least one.
  static size_t Offer(Feed& feed, const Type& type, size_t rows, size_t bytes) {
    while (true) {
      const size_t most = rows == 1 ? kMaxValueBytes : std::min(bytes, kMaxValueBytes);
      feed.survey = feed.reader->Scan(rows, type, most);
      feed.surveyed_rows = rows;
      if (feed.survey.bytes <= most) return rows;
      if (rows == 1) {
        throw Error(ErrorKind::kData,
                    Formatted("a value takes more than {}, or its length is damaged", FormatBytes(kMaxValueBytes)));
      }
      // A survey that stopped early understates, so aim lower.
      rows = std::max<size_t>(1, rows * most / feed.survey.bytes * 7 / 8);
    }
  }

  size_t Take(Feed& feed, size_t rows) {
    const Type& type = TypeFor(feed);
    if (feed.surveyed_rows > rows && feed.survey.bytes > 0) feed.survey = feed.reader->Scan(rows, type, kMaxValueBytes);
    if (feed.survey.plain) {
      feed.reader->Read(feed.out->BeginTyped(type), rows);
      feed.out->EndTyped();
    } else {
      for (const Value& value : feed.reader->ReadValues(rows, type, arena_)) feed.out->Append(value);
      arena_.Clear();
    }
    return feed.survey.bytes;
  }

  static void Skip(Feed& feed, int64_t rows) {
    Vector dropped(feed.column->type);
    while (rows > 0) {
      const size_t step = Offer(feed, dropped.type(), std::min(rows, kSkipRows), BatchLimits().bytes);
      feed.reader->Read(dropped, step);
      dropped.Clear();
      rows -= static_cast<int64_t>(step);
    }
  }

  void ExpectWholeRows(size_t rows) {
    if (std::ranges::contains(std::span(whole_rows_->Take(rows), rows), 0)) {
      throw Error(ErrorKind::kData, "it has a row that is itself NULL");
    }
  }

  std::unique_ptr<InputFile> file_;
  Tail tail_;
  Codec codec_;
  std::unique_ptr<Stripe> stripe_;
  BitReader* whole_rows_ = nullptr;
  std::vector<Feed> columns_;
  ValueArena arena_;
  int64_t rows_left_ = 0;
  size_t last_rows_ = kSkipRows;
};

}  // namespace

std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file) {
  return std::make_unique<StripeDecoder>(std::move(file));
}

}  // namespace penstock::orc
