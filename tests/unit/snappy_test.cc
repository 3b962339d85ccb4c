#include "format/common/snappy.h"

#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

namespace penstock {
namespace {

using namespace std::string_literals;

std::optional<std::string> Ours(const std::string& block) {
  const std::vector<char> exact(block.begin(), block.end());  // So that the sanitizer sees a read past the end.
  Buffer out;
  out.Append("before");
  if (!AppendUnsnappied({exact.data(), exact.size()}, out)) return std::nullopt;
  return std::string(out.view().substr(6));
}

uint8_t* Bytes(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }

// Noise, runs and repeats, of many lengths and at many distances.
std::string RandomText(std::mt19937& random) {
  const size_t size = random() % (1 << random() % 15);
  std::string text = "a";
  while (text.size() < size) {
    const size_t distance = 1 + random() % std::min<size_t>(text.size(), 1 << random() % 14);
    const bool noise = random() % 3 == 0;
    for (size_t left = 1 + random() % (1 << random() % 10); left > 0; --left) {
      text += noise ? static_cast<char>(random()) : text[text.size() - distance];
    }
  }
  return text;
}

TEST(Snappy, AgreesWithTheLibraryOnWholeAndDamagedBlocks) {
  const auto library = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  std::string out(1 << 16, '\0');
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 500; ++round) {
    std::string text = RandomText(random);
    std::string block(2 * text.size() + 64, '\0');
    block.resize(*library->Compress(std::ssize(text), Bytes(text), std::ssize(block), Bytes(block)));
    ASSERT_EQ(Ours(block), text);
    ASSERT_EQ(Ours(block.substr(0, random() % block.size())), std::nullopt);
    for (int change = 0; change < 20; ++change) {
      std::string damaged = block;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      const auto size = library->Decompress(std::ssize(damaged), Bytes(damaged), std::ssize(out), Bytes(out));
      ASSERT_EQ(Ours(damaged), size.ok() ? std::optional(out.substr(0, *size)) : std::nullopt) << round;
    }
  }
}

TEST(Snappy, TakesFormsThatTheLibraryNeverWrites) {
  EXPECT_EQ(Ours("\0"s), "");
  EXPECT_EQ(Ours("\x02\xFC\x01\0\0\0xy"s), "xy");              // A literal's length in four bytes.
  EXPECT_EQ(Ours("\x07\x04xy\x13\x02\0\0\0"s), "xyxyxyx");     // A copy's distance in four.
  EXPECT_EQ(Ours("\x07\x04xy\x13\x03\0\0\0"s), std::nullopt);  // It starts before the block.
  EXPECT_EQ(Ours("\xFF\xFF\xFF\xFF\x0F\0x"s), std::nullopt);
}

}  // namespace
}  // namespace penstock
