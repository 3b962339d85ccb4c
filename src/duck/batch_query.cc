#include "duck/batch_query.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "duck/sql_text.h"
#include "duck/vectors.h"

namespace penstock {
namespace {

constexpr const char* kRowColumn = "_penstock_row";

DuckObject OpenDatabase() {
  const DuckApi& duck = Duck();
  constexpr std::array<std::array<const char*, 2>, 5> kSettings = {{{"threads", "1"},
                                                                    {"temp_directory", ""},
                                                                    {"autoinstall_known_extensions", "false"},
                                                                    {"autoload_known_extensions", "false"},
                                                                    {"enable_external_access", "false"}}};
  DuckHandle handle = nullptr;
  int failures = duck.create_config(&handle);
  const DuckObject config(std::exchange(handle, nullptr), {duck.destroy_config});
  for (const auto& [name, value] : kSettings) failures += duck.set_config(config.get(), name, value);
  if (failures > 0 || duck.open_ext(nullptr, &handle, config.get(), nullptr) != 0) {
    throw Error(ErrorKind::kIo, "DuckDB, which evaluates SQL on files, would not start");
  }
  return {handle, {duck.close}};
}

// Without the quotation of our own statement.
std::string DuckMessage(std::string_view message) {
  return Join(SplitAt(Trim(message.substr(0, message.find("\n\nLINE"))), '\n'), " ");
}

}  // namespace

BatchQuery::BatchQuery(std::vector<Column> columns, const TimeZone& zone)
    : columns_(std::move(columns)), database_(OpenDatabase()) {
  for (const Column& column : columns_) ToDuckType(column.type);  // It may throw, which a callback must not.
  DuckHandle connection = nullptr;
  Duck().connect(database_.get(), &connection);
  connection_ = DuckObject(connection, {Duck().disconnect});
  // Left alone, it would follow TZ.
  Execute(Statement("SET TimeZone = " + Quote(zone.name(), '\'')).get(), [](DuckHandle) {});
  RegisterBatch();
}

DuckObject BatchQuery::Statement(const std::string& sql) const {
  DuckHandle handle = nullptr;
  const bool failed = Duck().prepare(connection_.get(), sql.c_str(), &handle) != 0;
  DuckObject statement(handle, {Duck().destroy_prepare});
  if (!failed) return statement;
  throw Error(ErrorKind::kUsage, DuckMessage(Duck().prepare_error(handle)))
      .WithHint(R"(on files, SQL is DuckDB's: "double quotes" for a name, and 'single ones' for text)");
}

template <class Take>
void BatchQuery::Execute(DuckHandle statement, Take take) {
  const DuckApi& duck = Duck();
  DuckResult result{};
  const std::unique_ptr<DuckResult, void (*)(DuckResult*)> owner(&result, duck.destroy_result);
  if (duck.execute_prepared(statement, &result) != 0)
    throw Error(ErrorKind::kData, DuckMessage(duck.result_error(&result)));
  while (const DuckObject chunk{duck.fetch_chunk(result), {duck.destroy_data_chunk}}) take(chunk.get());
}

void BatchQuery::RegisterBatch() {
  const DuckApi& duck = Duck();
  const DuckObject function(duck.create_table_function(), {duck.destroy_table_function});
  duck.table_function_set_name(function.get(), "penstock_batch");
  duck.table_function_set_extra_info(function.get(), this, nullptr);
  duck.table_function_set_init(function.get(), [](DuckHandle) {});
  duck.table_function_set_bind(function.get(), [](DuckHandle info) {
    Duck().bind_add_result_column(info, kRowColumn, ToDuckType({TypeId::kInt32}).get());
    for (const Column& column : static_cast<BatchQuery*>(Duck().bind_get_extra_info(info))->columns_) {
      Duck().bind_add_result_column(info, column.name.c_str(), ToDuckType(column.type).get());
    }
  });
  duck.table_function_set_function(function.get(), [](DuckHandle info, DuckHandle chunk) {
    try {
      static_cast<BatchQuery*>(Duck().function_get_extra_info(info))->Fill(chunk);
    } catch (const std::exception& error) {
      Duck().function_set_error(info, error.what());
    }
  });
  duck.register_table_function(connection_.get(), function.get());
}

void BatchQuery::Fill(DuckHandle chunk) {
  const DuckApi& duck = Duck();
  const size_t rows = std::min(kDuckChunkRows, rows_ - next_row_);
  auto* const numbers = static_cast<uint32_t*>(duck.vector_get_data(duck.data_chunk_get_vector(chunk, 0)));
  std::iota(numbers, numbers + rows, next_row_);
  for (size_t i = 0; i < batch_.size() && rows > 0; ++i) {
    ToDuckVector(*batch_[i], next_row_, rows, duck.data_chunk_get_vector(chunk, i + 1));
  }
  duck.data_chunk_set_size(chunk, rows);
  next_row_ += rows;
}

void BatchQuery::Prepare(const std::string& where, const std::vector<std::string>& expressions) {
  const auto select = [](const std::string& list) { return Formatted("SELECT {} FROM penstock_batch() AS t", list); };
  std::vector<std::string> list = {kRowColumn};
  results_.clear();
  for (const std::string& expression : expressions) {
    // A WHERE takes no window function, which would see only one batch.
    Statement(Formatted("{} WHERE {} IS NULL", select("1"), Enclosed(expression)));
    const DuckObject type(
        Duck().prepared_statement_column_logical_type(Statement(select(Enclosed(expression))).get(), 0),
        {Duck().destroy_logical_type});
    const std::optional<Type> ours = FromDuckType(type.get());
    list.push_back(Enclosed(expression) + (ours ? "" : "::VARCHAR"));
    results_.emplace_back(ours.value_or(Type()));
  }
  statement_ = Statement(select(Join(list, ", ")) + (where.empty() ? "" : " WHERE " + Enclosed(where)));
}

std::span<const uint32_t> BatchQuery::Run(std::vector<const Vector*> columns, size_t rows) {
  const DuckApi& duck = Duck();
  batch_ = std::move(columns);
  rows_ = rows;
  next_row_ = 0;
  chosen_.clear();
  for (Vector& result : results_) result.Clear();
  Execute(statement_.get(), [&](DuckHandle chunk) {
    const size_t size = duck.data_chunk_get_size(chunk);
    const auto* const numbers = static_cast<uint32_t*>(duck.vector_get_data(duck.data_chunk_get_vector(chunk, 0)));
    chosen_.insert(chosen_.end(), numbers, numbers + size);
    for (size_t i = 0; Vector& result : results_) FromDuckVector(duck.data_chunk_get_vector(chunk, ++i), size, result);
  });
  // A subquery becomes a join, which may give its rows in any order.
  if (results_.empty()) std::ranges::sort(chosen_);
  return chosen_;
}

}  // namespace penstock
