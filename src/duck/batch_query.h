#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/calendar.h"
#include "core/schema.h"
#include "duck/api.h"

namespace penstock {

// Evaluates SQL expressions on the rows of batches, in a DuckDB of its own that can reach no file and no host. For one
// thread at a time.
class BatchQuery {
 public:
  BatchQuery(std::vector<Column> columns, const TimeZone& zone);
  BatchQuery(const BatchQuery&) = delete;
  BatchQuery& operator=(const BatchQuery&) = delete;

  // Sets what is evaluated; `where` may be empty. Throws a usage error if DuckDB does not take it.
  void Prepare(const std::string& where, const std::vector<std::string>& expressions);

  // `columns` are those given at first, with `rows` rows. Returns the rows for which `where` holds, in order.
  std::span<const uint32_t> Run(std::vector<const Vector*> columns, size_t rows);
  // Each expression's values in those rows. One whose type penstock lacks gives text.
  std::span<const Vector> results() const { return results_; }

 private:
  DuckObject Statement(const std::string& sql) const;
  template <class Take>
  void Execute(DuckHandle statement, Take take);
  void RegisterBatch();
  void Fill(DuckHandle chunk);

  std::vector<Column> columns_;
  DuckObject database_;
  DuckObject connection_;
  DuckObject statement_;

  std::vector<const Vector*> batch_;
  size_t rows_ = 0;
  size_t next_row_ = 0;
  std::vector<uint32_t> chosen_;
  std::vector<Vector> results_;
};

}  // namespace penstock
