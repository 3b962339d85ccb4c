#pragma once

#include <span>
#include <vector>

#include "core/batch.h"
#include "db/load/target.h"

namespace penstock {

// Writes rows for COPY FROM: in the binary format, which the server reads faster, if we know it for every column.
// No connection is needed.
class CopyEncoder {
 public:
  CopyEncoder(const std::vector<TargetColumn>& targets, const std::vector<Type>& types);

  bool binary() const { return binary_; }
  void Begin(Buffer& out) const;
  void Encode(const Batch& batch, Buffer& out) const;
  void End(Buffer& out) const;

 private:
  // Adds a value with its length to each of the rows from `first` on, and moves their ends.
  using Field = void (*)(const Vector& values, size_t first, std::span<char*> ends);
  static Field FindField(int64_t oid, const Type& type);
  void EncodeTile(const Batch& batch, size_t first, size_t rows, Buffer& out) const;

  std::vector<Field> fields_;
  bool binary_ = true;
};

}  // namespace penstock
