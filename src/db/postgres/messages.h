#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

// The messages of PostgreSQL's protocol, version 3, that it takes to run one statement. No connection is needed.
namespace penstock {

// Parse, Bind, Execute and Sync. `binary` says for each column whether it is wanted in the binary format.
std::string EncodeStatement(std::string_view statement, const std::vector<bool>& binary);

// Where a field lies among the received bytes.
struct WireCell {
  uint32_t offset;
  int32_t size;  // Negative for NULL.
};

// The cells of some rows, column by column, so that each column can be decoded by one tight loop.
class CellTable {
 public:
  explicit CellTable(size_t columns);

  size_t columns() const { return columns_; }
  size_t rows() const { return rows_; }
  bool full() const { return rows_ == capacity_; }
  std::span<const WireCell> column(size_t index) const { return {cells_.data() + index * capacity_, rows_}; }

  // Adds the DataRow whose body is bytes[start, end). Throws if it is malformed.
  void AddRow(const char* bytes, uint32_t start, uint32_t end);
  void Clear() { rows_ = 0; }

 private:
  size_t columns_;
  size_t capacity_;
  size_t rows_ = 0;
  std::vector<WireCell> cells_;
};

// Reads the answer to such a statement, however its bytes are cut into pieces.
class AnswerParser {
 public:
  // Takes whole messages from bytes[start...] until `rows` is full, and returns where it stopped. Throws the server's
  // error if it sent one.
  size_t Parse(std::string_view bytes, size_t start, CellTable& rows);

  // Whether the server has said that the statement is complete, and that it sent as many rows as were seen.
  bool done() const { return done_; }
  // The size of the message that Parse() stopped at, if that was not whole.
  size_t wanted_bytes() const { return wanted_bytes_; }

 private:
  void TakeOther(char type, std::string_view body);

  int64_t rows_ = 0;
  bool complete_ = false;
  bool done_ = false;
  size_t wanted_bytes_ = 0;
};

}  // namespace penstock
