#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/batch.h"
#include "tsql/cell_encoder.h"
#include "tsql/code_page.h"

namespace penstock {

// Bulk copy changes some values, so those go into a temporary heap in a form that it leaves alone, and from there
// into the table by INSERT.
enum class BulkRoute : uint8_t { kDirect, kHeap };

// One column of the rows that wait to be sent.
class BulkColumn {
 public:
  // `takes_code_page` says that the server reads bulk-copied bytes in this column's own code page. Throws if the
  // column takes no values of that type.
  BulkColumn(SqlServerColumn column, const Type& type, bool takes_code_page);

  const SqlServerColumn& column() const { return column_; }

  // Throws, with its row among `values`, at the first value that the column would refuse or change.
  void Add(const Vector& values);
  size_t bytes() const { return cells_.bytes().size() + cells_.size() * (cells_.slot_bytes() + 1); }
  bool needs_heap() const { return needs_heap_; }
  void Clear();

  // It lasts until the next call.
  TdsCell Cell(size_t row, BulkRoute route);

  std::string HeapType() const;
  // SQL that gives the value back from the heap's column of that name.
  std::string FromHeap(const std::string& name) const;

 private:
  // Each returns why the column cannot hold the value, in words that its type can follow; or an empty string.
  std::string_view AddText(std::string_view text, bool ascii);
  std::string_view AddBytes(std::string_view bytes);
  size_t longest() const;

  SqlServerColumn column_;
  bool takes_code_page_;
  bool unicode_;
  bool padded_;
  CellEncoder encoder_ = nullptr;
  std::optional<CodePage> code_page_;  // Once there is text that is not ASCII.
  Vector cells_{{TypeId::kBinary}};    // Text is still UTF-8 here.
  bool needs_heap_ = false;
  std::string scratch_;
  std::u16string wide_;
};

}  // namespace penstock
