#include "core/number.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/digits.h"

namespace penstock {
namespace {

// The scaled number with a ~ if it was rounded, or why there is none.
std::string Scale(std::string_view text, int precision, int scale) {
  const auto number = DecimalText::Parse(text);
  if (!number) return "invalid";
  const auto scaled = number->ToScaled(precision, scale);
  return scaled ? FormatDecimal(scaled->value, scale) + (scaled->rounded ? "~" : "") : "overflow";
}

TEST(DecimalText, ScalesExactlyOrSaysHowNot) {
  EXPECT_EQ(Scale("-012.500", 5, 2), "-12.50");
  EXPECT_EQ(Scale("1.25e2", 3, 0), "125");
  EXPECT_EQ(Scale("0.005", 3, 2), "0.01~");
  EXPECT_EQ(Scale("-0.0049", 3, 2), "0.00~");
  EXPECT_EQ(Scale("1e-60", 38, 37), "0.0000000000000000000000000000000000000~");
  EXPECT_EQ(Scale("9.995", 3, 2), "overflow");
  EXPECT_EQ(Scale("1e2000000000", 38, 0), "overflow");
  EXPECT_EQ(Scale("0e2000000000", 38, 0), "0");
  EXPECT_EQ(Scale(std::string(38, '9'), 38, 0), std::string(38, '9'));
  for (const char* text : {"", "-", ".", "1e", "1 ", "1,5", "NaN", "0x10", "1e99999999999"}) {
    EXPECT_EQ(Scale(text, 38, 2), "invalid") << text;
  }
}

TEST(DecimalText, ShortcutAgreesWheneverItAnswers) {
  std::mt19937_64 random(1);
  int answered = 0;
  for (int i = 0; i < 100'000; ++i) {
    std::string text;
    for (size_t length = random() % 22; text.size() < length;) text += "01234567899990123456789.-e"[random() % 26];
    const auto scale = static_cast<int>(random() % 20);
    int64_t scaled = 0;
    if (!ParseUnpaddedScaled(text, scale, scaled)) continue;
    ++answered;
    ASSERT_EQ(FormatDecimal(scaled, scale), Scale(text, 38, scale)) << text;
  }
  EXPECT_GT(answered, 10'000);
}

TEST(Real, EveryValueReadsBackFromItsSpelling) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 50'000; ++i) {
    const auto wide = std::bit_cast<double>(random());
    const auto narrow = std::bit_cast<float>(static_cast<uint32_t>(random()));
    if (std::isnan(wide) || std::isnan(narrow)) continue;
    ASSERT_EQ(ParseReal<double>(FormatReal(wide)), wide);
    ASSERT_EQ(ParseReal<float>(FormatReal(narrow)), narrow);
  }
  EXPECT_EQ(FormatReal(2.0), "2.0");
  EXPECT_EQ(FormatReal(1e23), "1e+23");
}

}  // namespace
}  // namespace penstock
