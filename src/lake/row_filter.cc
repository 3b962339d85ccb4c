#include "lake/row_filter.h"

#include <algorithm>

#include "core/column_choice.h"
#include "core/parallel.h"
#include "core/text.h"
#include "duck/batch_query.h"
#include "duck/sql_text.h"
#include "lake/packed_rows.h"
#include "lake/typed_column.h"

namespace penstock {
namespace {

// Each run of a query costs about what 30,000 values do.
constexpr BatchLimits kFilterBatch{.rows = 32768, .bytes = size_t{2} << 20};

std::unique_ptr<BatchQuery> MakeQuery(const RowFilter& filter, std::vector<Column> columns) {
  std::erase_if(columns, [&](const Column& column) { return !filter.Mentions(column.name); });
  auto query = std::make_unique<BatchQuery>(std::move(columns), filter.zone());
  query->Prepare(filter.selection().where,
                 {std::from_range, filter.selection().expressions | std::views::transform(&Expression::sql)});
  return query;
}

class QueriedRows final : public FilteredRows {
 public:
  explicit QueriedRows(const RowFilter& filter) : filter_(&filter) {}

  void Read(const RowFilter::Typed& typed, const std::function<void(BatchBuilder&)>& read, BatchBuilder& out) override {
    left_ = filter_->selection().limit.value_or(INT64_MAX);
    BatchBuilder all(typed.schema, {.zone = filter_->zone()}, kFilterBatch,
                     [&](BatchBuilder& rows) { Pass(rows, out); });
    all.SetTargets(typed.targets);
    try {
      read(all);
      all.Flush();
    } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): the limit is reached.
    }
  }

 private:
  struct Enough : std::exception {};

  std::span<const uint32_t> Choose(BatchBuilder& all) {
    std::vector<Column> columns;
    std::vector<const Vector*> vectors;
    for (ColumnBuilder& column : all.columns()) {
      RequireAllTaken(column);
      if (!filter_->Mentions(column.source().name)) continue;
      columns.push_back({column.source().name, column.vector().type()});
      vectors.push_back(&column.vector());
    }
    if (!query_) query_ = MakeQuery(*filter_, columns);
    return query_->Run(std::move(vectors), all.rows());
  }

  void Pass(BatchBuilder& all, BatchBuilder& out) {
    const std::span<const uint32_t> chosen = Choose(all);
    const size_t own = out.columns().size() - query_->results().size();
    const std::span<const uint32_t> rows = chosen.first(std::min<size_t>(chosen.size(), left_));
    const std::vector<uint32_t> first{std::from_range,
                                      std::views::iota(uint32_t{0}, static_cast<uint32_t>(rows.size()))};
    size_t bytes = 0;
    for (size_t i = 0; ColumnBuilder& to : out.columns()) {
      bytes += i < own ? Gather(all.columns()[i].vector(), rows, to) : Gather(query_->results()[i - own], first, to);
      ++i;
    }
    out.EndRows(rows.size(), bytes);
    left_ -= std::ssize(rows);
    if (left_ == 0) throw Enough();
  }

  size_t Gather(const Vector& from, std::span<const uint32_t> rows, ColumnBuilder& to) {
    const Batch batch{{&from}};
    packed_.Clear();
    packer_.Start(batch);
    packer_.Pack(rows, packed_);
    UnpackRows(packed_.data(), {&to.BeginTyped(from.type()), 1});
    to.EndTyped();
    return from.has_offsets() || from.type().is_nested() ? packed_.size() : 0;
  }

  const RowFilter* filter_;

  std::unique_ptr<BatchQuery> query_;
  int64_t left_ = 0;
  RowPacker packer_;
  Buffer packed_;
};

// Reads until no value outgrows its column.
std::vector<std::optional<Target>> FindTargets(const Schema& schema, const TimeZone& zone, size_t pieces,
                                               const std::function<void(size_t piece, BatchBuilder&)>& read) {
  std::vector<Evidence> evidence(schema.columns.size());
  std::vector<std::optional<Target>> targets(evidence.size());
  std::mutex mutex;
  for (bool outgrown = !targets.empty(); std::exchange(outgrown, false);) {
    for (size_t i = 0; i < targets.size(); ++i) targets[i] = evidence[i].Decide(schema.columns[i]);
    ForEachInParallel(pieces, UsableCores(), [&](size_t piece, size_t) {
      BatchBuilder rows(schema, {.zone = zone}, {},
                        [](BatchBuilder& batch) { std::ranges::for_each(batch.columns(), &ColumnBuilder::Seal); });
      rows.SetTargets(targets);
      read(piece, rows);
      rows.Flush();
      const std::scoped_lock lock(mutex);
      for (size_t i = 0; i < targets.size(); ++i) {
        evidence[i].Merge(rows.columns()[i].evidence());
        outgrown |= rows.columns()[i].outgrown() && evidence[i].Decide(schema.columns[i]) != targets[i];
      }
    });
  }
  return targets;
}

}  // namespace

bool RowFilter::Mentions(const std::string& column) const {
  const auto mentions = [&](const std::string& sql) { return penstock::Mentions(sql, column); };
  return mentions(selection_.where) || std::ranges::any_of(selection_.expressions, mentions, &Expression::sql);
}

std::vector<std::string> RowFilter::Needs(const std::vector<std::string>& names) const {
  std::vector<std::string> needed = selection_.columns;
  for (const std::string& name : names) {
    if (!needed.empty() && Mentions(name) && !FindName(name, needed)) needed.push_back(name);
  }
  return needed;
}

Schema RowFilter::Plan(Schema read, const std::set<std::string>& guessed) {
  guessed_ = guessed;
  typed_.schema = read;
  // What a guessed column's type is to be is not known yet.
  const bool typed = std::ranges::none_of(guessed, [&](const std::string& name) { return Mentions(name); });
  const std::unique_ptr<BatchQuery> query = typed ? MakeQuery(*this, read.columns) : nullptr;
  if (!selection_.columns.empty()) read.columns.resize(selection_.columns.size());
  SetKey(read, std::exchange(read.key, {}));
  for (size_t i = 0; const Expression& expression : selection_.expressions) {
    read.columns.push_back(typed ? Column{expression.name, query->results()[i++].type()}
                                 : Column{expression.name, {}, Typing::kUnknown});
  }
  return read;
}

const RowFilter::Typed& RowFilter::Settle(BatchBuilder& out, size_t pieces, const PieceReading& read) {
  const std::scoped_lock lock(mutex_);
  if (!typed_.targets.empty()) return typed_;
  const size_t chosen = out.columns().size() - selection_.expressions.size();
  std::vector<std::optional<Target>> targets;
  Schema unsettled;
  std::vector<size_t> positions;
  for (size_t i = 0; i < typed_.schema.columns.size(); ++i) {
    Column& column = typed_.schema.columns[i];
    std::optional<Target>& target = targets.emplace_back(Target{column.type});
    if (i < chosen && guessed_.contains(column.name) && out.columns()[i].fit() >= Fit::kExact &&
        out.columns()[i].vector().storage() == Storage::kBytes) {
      target = {out.columns()[i].vector().type(), out.columns()[i].fit()};
      column.cast = out.columns()[i].source().cast;
    } else if (column.typing != Typing::kFirm) {
      unsettled.columns.push_back(column);
      positions.push_back(i);
    }
  }
  const auto found =
      FindTargets(unsettled, zone_, pieces, [&](size_t piece, BatchBuilder& rows) { read(piece, positions, rows); });
  for (size_t i = 0; i < positions.size(); ++i) targets[positions[i]] = found[i];
  typed_.targets = std::move(targets);
  return typed_;
}

std::unique_ptr<FilteredRows> MakeFilteredRows(const RowFilter& filter) {
  return std::make_unique<QueriedRows>(filter);
}

}  // namespace penstock
