#include "lake/packed_rows.h"

#include <gtest/gtest.h>

#include <random>

namespace penstock {
namespace {

void AppendRandom(Vector& vector, std::mt19937_64& random, int bits) {
  if (random() % 5 == 0) return vector.AppendNull();
  const Int128 number = static_cast<Int128>(UInt128{random()} << 64 | random()) >> (128 - bits);
  switch (vector.storage()) {
    case Storage::kByte:
      return vector.Append(static_cast<uint8_t>(number & 1));
    case Storage::kInt32:
      return vector.Append(static_cast<int32_t>(number));
    case Storage::kInt128:
      return vector.Append(number);
    case Storage::kBytes:
      return vector.AppendString(std::string(random() % (bits * size_t{3}), static_cast<char>('a' + random() % 26)));
    case Storage::kList:
      for (size_t items = random() % 4; items > 0; --items) AppendRandom(vector.child(), random, bits);
      return vector.EndList();
    default:
      return vector.Append(static_cast<int64_t>(number));
  }
}

TEST(PackedRows, ChosenRowsComeBackAtEveryWidth) {
  std::mt19937_64 random(5);
  for (int bits = 1; bits <= 128; ++bits) {
    std::vector<Vector> columns;
    for (const char* type : {"boolean", "int", "bigint", "double", "decimal(38,0)", "string", "string[][]", "int[]"}) {
      columns.emplace_back(Type::Parse(type));
    }
    Batch batch;
    std::vector<Vector> unpacked;
    for (Vector& column : columns) {
      for (int row = 0; row < 40; ++row) AppendRandom(column, random, bits);
      batch.columns.push_back(&column);
      unpacked.emplace_back(column.type());
    }
    const std::vector<uint32_t> rows = {0, 3, 4, 17, 39, 1, 2, 38};
    RowPacker packer;
    Buffer packed;
    packer.Start(batch);
    packer.Pack(std::span(rows).first(5), packed);
    packer.Pack(std::span(rows).subspan(5), packed);
    ASSERT_EQ(UnpackRows(UnpackRows(packed.data(), unpacked), unpacked), packed.view().end());
    for (size_t c = 0; c < columns.size(); ++c) {
      for (size_t i = 0; i < rows.size(); ++i) {
        ASSERT_EQ(unpacked[c].valid()[i], columns[c].valid()[rows[i]]);
        ASSERT_EQ(unpacked[c].Format(i), columns[c].Format(rows[i])) << bits << " bits, column " << c;
      }
    }
  }
}

}  // namespace
}  // namespace penstock
