#include "store/remote/ranged_input.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "core/read_ahead.h"

namespace penstock {
namespace {

TEST(RangedInput, AnyReadsGiveTheFilesBytesAndReturnAllMemory) {
  std::mt19937_64 chance(3);
  std::string bytes(12 << 20, '\0');
  for (size_t at = 0; at < bytes.size(); at += sizeof at) std::memcpy(&bytes[at], &at, sizeof at);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(chance() % end); };
  const CancelToken cancel;
  for (int round = 0; round < 60; ++round) {
    const int64_t size = 1 + below(std::ssize(bytes) >> below(12));
    const auto transfers = std::make_shared<Transfers>(size_t{1} << below(27));
    const auto fetch = [&](int64_t offset, std::span<char> into) {
      ASSERT_TRUE(offset >= 0 && !into.empty() && offset + std::ssize(into) <= size);
      bytes.copy(into.data(), into.size(), offset);
    };
    auto file = MakeRangedInput(size, bytes.substr(0, below(size) / 8), fetch, {&cancel, transfers});
    std::array<int64_t, 3> readers{};
    for (int step = 0; step < 200; ++step) {
      int64_t& at = readers.at(below(1 + round % 3));
      if (at == size || below(20) == 0) at = below(size);
      if (below(20) == 0) WillRead(*file, at, below(2 * size) - 5);
      std::string got(std::min(size - at, below(1 << below(20))), '\0');
      file->ReadAt(at, got);
      ASSERT_TRUE(got == std::string_view(bytes).substr(at, got.size())) << "round " << round << ", step " << step;
      at += std::ssize(got);
    }
    std::string past(2, '\0');
    EXPECT_THROW(file->ReadAt(size - 1, past), Error);
    file.reset();
    const auto first = transfers->ahead.TryTake(transfers->ahead.bytes() + 1);
    EXPECT_TRUE(first.has_value());
  }
}

}  // namespace
}  // namespace penstock
