#include "core/calendar.h"

#include <gtest/gtest.h>

#include <random>

namespace penstock {
namespace {

std::string Reread(std::string_view text) {
  const std::optional<DateTime> time = ParseDateTime(text);
  if (!time) return "invalid";
  return FormatTimestamp(time->local_micros() - Int128{time->utc_offset_seconds.value_or(0)} * kMicrosPerSecond);
}

TEST(Calendar, ReadsTheUsualSpellings) {
  EXPECT_EQ(Reread("2020-02-29"), "2020-02-29 00:00:00");
  EXPECT_EQ(Reread("2020-01-02T03:04"), "2020-01-02 03:04:00");
  EXPECT_EQ(Reread("2020-01-02 03:04:05.120+05:30"), "2020-01-01 21:34:05.12");
  EXPECT_EQ(Reread("0001-12-31 23:59:59.999999+00 BC"), "0000-12-31 23:59:59.999999");
  EXPECT_EQ(Reread("5874897-12-31"), "5874897-12-31 00:00:00");
  for (const char* text : {"", "1900-02-29", "2020-1-2", "0000-00-00", "2020-01-02 24:00:00", "2020-01-02 03:04:60",
                           "2020-01-02 03:04:05.", "2020-01-02 ", "2020-01-02Z", "03/04/2020"}) {
    EXPECT_EQ(Reread(text), "invalid") << text;
  }
}

TEST(Calendar, KnownDays) {
  EXPECT_EQ(DayOf(1970, 1, 1), 0);
  EXPECT_EQ(DayOf(1, 1, 1), kFirstOrdinaryDay);
  EXPECT_EQ(DayOf(9999, 12, 31), kLastOrdinaryDay);
  EXPECT_EQ(DayOf(-4713, 11, 24), -2'440'588);  // Julian day 0.
}

TEST(Calendar, ShortcutAgreesWheneverItAnswers) {
  std::mt19937_64 random(3);
  int answered = 0;
  for (int i = 0; i < 200'000; ++i) {
    std::string text = FormatDate(kFirstOrdinaryDay + static_cast<int64_t>(random() % 3'652'059));
    if (i % 2 == 0) text[random() % 10] = static_cast<char>(i % 4 == 0 ? random() : '0' + random() % 10);
    int32_t day = 0;
    if (!ParsePlainDate(text, day)) continue;
    ++answered;
    ASSERT_EQ(FormatDate(day), text);
  }
  EXPECT_GT(answered, 100'000);
}

}  // namespace
}  // namespace penstock
