#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/batch.h"
#include "format/orc/statistics.h"
#include "format/orc/stream_writers.h"
#include "format/orc/types.h"

namespace penstock::orc {

// What the columns of a stripe share.
struct StripeContext {
  ChunkStore store;
  Compat compat;
  size_t dictionary_bytes;    // For each column.
  size_t max_replayed_bytes;  // Of the strings of all columns that give up their dictionaries.
  size_t replayed_bytes = 0;
  bool full = false;  // A dictionary is, and cannot be given up.
};

// Encodes one column, at any depth, a stripe at a time. A stripe is cut into groups of rows, for its index.
class ColumnWriter {
 public:
  // `type` must outlive it.
  ColumnWriter(StripeContext& context, const Type& type);
  ColumnWriter(const ColumnWriter&) = delete;
  ColumnWriter& operator=(const ColumnWriter&) = delete;
  virtual ~ColumnWriter() = default;

  void StartGroup();
  // Adds the values at `slots`, which rise, and those inside them to their own writers. Every row between two slots
  // must be NULL.
  void Write(const Vector& values, std::span<const uint32_t> slots);
  // Counts the rows of the root, which has no vector.
  void CountRows(size_t rows) { groups_.back().count += static_cast<int64_t>(rows); }
  // What is not in the store yet.
  size_t open_bytes() const;

  void Seal();
  // These describe a sealed stripe. The index comes first among the streams.
  const std::vector<StreamWriter*>& sealed_streams() const { return sealed_; }
  const OrcStatistics& statistics() const { return whole_; }
  virtual Message Encoding() const;

  const Type& type() const { return *type_; }
  void Clear();

 protected:
  // Takes the rows that are not NULL, of which there is at least one.
  virtual void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) = 0;
  // Its streams, bar that of presence, in the order that the index has them.
  virtual std::vector<StreamWriter*> Streams() = 0;
  virtual size_t held_bytes() const = 0;
  virtual void MarkValues();
  virtual void FinishValues() {}
  virtual void ClearValues() {}

  std::span<OrcStatistics> groups() { return groups_; }

 private:
  void WriteIndex();

  const Type* type_;
  StreamWriter index_;
  BitWriter present_;
  std::vector<uint32_t> rows_;
  std::vector<OrcStatistics> groups_;
  OrcStatistics whole_;
  std::vector<StreamWriter*> sealed_;
};

using ColumnWriters = std::vector<std::unique_ptr<ColumnWriter>>;

// Appends the writers for a column and for those inside it, in ORC's order, and returns the first.
ColumnWriter& AddColumnWriters(StripeContext& context, const Type& type, ColumnWriters& all);

// For that, by type.
std::unique_ptr<ColumnWriter> MakeFixedWriter(StripeContext& context, const Type& type);
std::unique_ptr<ColumnWriter> MakeStringWriter(StripeContext& context, const Type& type);

// Fills `rows` with the numbers from `first` to before `end`.
std::span<const uint32_t> CountOff(size_t first, size_t end, std::vector<uint32_t>& rows);

}  // namespace penstock::orc
