#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/batch.h"
#include "core/value_arena.h"
#include "format/orc/stripe.h"

namespace penstock::orc {

// The most memory that one value, or one dictionary, may take.
inline constexpr size_t kMaxValueBytes = size_t{1} << 30;

// What the next values of a column are like.
struct Survey {
  size_t bytes = 0;   // Of strings and lists.
  bool plain = true;  // A vector of the type holds each exactly.
  bool nulls = false;
};

// Reads one column of one stripe, with those inside it. A column has a slot, NULL or not, only where its parent is not
// NULL. Slots must be surveyed before they are read. Every call throws Error if the data is damaged.
class ColumnReader {
 public:
  ColumnReader(Stripe& stripe, size_t column);
  virtual ~ColumnReader() = default;

  // Looks ahead. It may stop early once the slots take more than `max_bytes`.
  Survey Scan(size_t slots, const Type& type, size_t max_bytes);
  // Appends rows, which are NULL where `parent_valid` is given and zero. A value that is not plain comes out wrong.
  void Read(Vector& out, size_t rows, const uint8_t* parent_valid = nullptr);
  // The slow way, for values that are not plain.
  std::vector<Value> ReadValues(size_t slots, const Type& type, ValueArena& arena);

 protected:
  // The rows that are being added to a vector, of which `count` are valid.
  struct Rows {
    char* slots;
    const uint8_t* valid;
    size_t size;
    size_t count;

    template <class T>
    T* as() const {
      return reinterpret_cast<T*>(slots);
    }
    // Moves the first `count` slots to their rows.
    template <class T>
    void Spread() const {
      T* const values = as<T>();
      for (size_t row = size, left = count; row > left;) {
        --row;
        left -= valid[row];
        values[row] = valid[row] != 0 ? values[left] : T();
      }
    }
    // The same for end offsets. The slot before the first holds the offset before.
    void SpreadEnds() const;
  };

  // The same three, for the values that are not NULL.
  virtual Survey ScanPresent(size_t count, const Type& type, size_t max_bytes) = 0;
  virtual void ReadPresent(Vector& out, Rows rows) = 0;
  virtual std::vector<Value> PresentValues(size_t count, const Type& type, ValueArena& arena);

 private:
  BitReader* present_;  // Null if no slot is NULL.
};

// The column must be of a type that can be read.
std::unique_ptr<ColumnReader> MakeColumnReader(Stripe& stripe, size_t column);

// For those above, by kind.
std::unique_ptr<ColumnReader> MakeNumberReader(Stripe& stripe, size_t column);
std::unique_ptr<ColumnReader> MakeStringReader(Stripe& stripe, size_t column);
std::unique_ptr<ColumnReader> MakeTimeReader(Stripe& stripe, size_t column);

// The sum of some lengths; or more than kMaxValueBytes, if it is that.
size_t SumLengths(const int64_t* lengths, size_t count);
// Writes where each ends, and returns their sum.
size_t WriteEnds(const int64_t* lengths, size_t count, size_t start, uint32_t* ends);

}  // namespace penstock::orc
