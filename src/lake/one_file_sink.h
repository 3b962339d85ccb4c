#pragma once

#include <limits>
#include <memory>
#include <string>

#include "core/sink.h"
#include "lake/table_shape.h"
#include "lake/writers.h"

namespace penstock {

// What a file and a pipe have in common: all rows go into one file, in the source's order.
class OneFileSink : public Sink {
 public:
  bool already_done() const final { return false; }

  std::vector<std::optional<Type>> Accept(const Schema& schema) final {
    const TableShape shape(schema, {}, std::nullopt);
    columns_ = shape.file_columns();
    return shape.fixed_types();
  }

  BatchLimits batch_limits(int lanes) const final { return LimitsForFiles(columns_.size(), false, {options_, lanes}); }

 protected:
  OneFileSink(const Format& format, WriteOptions options) : format_(&format), options_(std::move(options)) {
    options_.file_bytes = std::numeric_limits<int64_t>::max();
  }

  const WriteOptions& options() const { return options_; }

  // Begins an attempt at the file that will be at `path`.
  std::unique_ptr<Writer> StartFile(StagingArea& area, const std::string& path, const Schema& schema, int lanes,
                                    const CancelToken& cancel) {
    schema_ = schema;
    return MakePlainWriter(MakeStaging(area, path, lanes), lanes > 1 ? RowOrder::kOfSplits : RowOrder::kAny, cancel);
  }

  // With no rows there is no file yet, so this writes an empty one.
  void EnsureFile(StagingArea& area, const std::string& path, Receipt& receipt) const {
    if (receipt.files.empty()) receipt = MakeStaging(area, path, 1)->FinishEmpty();
  }

 private:
  std::unique_ptr<Staging> MakeStaging(StagingArea& area, const std::string& path, int lanes) const {
    const auto namer = [path](const std::string& /*partition*/, size_t /*number*/) { return path; };
    return std::make_unique<Staging>(area, namer, *format_, schema_, columns_, options_, lanes);
  }

  const Format* format_;
  WriteOptions options_;
  std::vector<size_t> columns_;
  Schema schema_;
};

}  // namespace penstock
