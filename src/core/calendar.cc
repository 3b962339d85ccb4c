#include "core/calendar.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/digits.h"
#include "core/error.h"
#include "core/text.h"

namespace penstock {
namespace {

// The calendar repeats every 400 years, so <chrono> need never see a year past 9999.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146'097;

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : text_(text) {}

  bool done() const { return text_.empty(); }
  bool failed() const { return failed_; }
  bool at_digit() const { return !done() && IsDigit(text_.front()); }

  bool Skip(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }
  void Expect(char c) { failed_ |= !Skip(c); }

  int Number(int min_digits, int max_digits, int max_value) {
    int value = 0;
    int digits = 0;
    for (; digits < max_digits && at_digit(); ++digits) {
      value = value * 10 + (text_.front() - '0');
      text_.remove_prefix(1);
    }
    failed_ |= digits < min_digits || value > max_value;
    return value;
  }
  int TwoDigits(int max_value) { return Number(2, 2, max_value); }

 private:
  std::string_view text_;
  bool failed_ = false;
};

void ScanTimeOfDay(DateScanner& in, DateTime& out) {
  int64_t seconds = int64_t{in.TwoDigits(23)} * 3600;
  in.Expect(':');
  seconds += int64_t{in.TwoDigits(59)} * 60;
  const bool has_seconds = in.Skip(':');
  if (has_seconds) seconds += in.TwoDigits(59);
  out.micros_of_day = seconds * kMicrosPerSecond;
  if (!has_seconds || !in.Skip('.')) return;
  int64_t unit = kMicrosPerSecond * kNanosPerMicro;
  int64_t nanos = 0;
  do {
    const int digit = in.Number(1, 1, 9);
    unit /= 10;
    nanos += digit * unit;
    out.finer_than_nanos |= unit == 0 && digit != 0;
  } while (in.at_digit());
  out.micros_of_day += nanos / kNanosPerMicro;
  out.nanos_of_micro = static_cast<int32_t>(nanos % kNanosPerMicro);
}

std::optional<int32_t> ScanUtcOffset(DateScanner& in) {
  if (in.Skip('Z')) return 0;
  const bool west = in.Skip('-');
  if (!west && !in.Skip('+')) return std::nullopt;
  int32_t seconds = in.TwoDigits(23) * 3600;
  if (in.Skip(':') || in.at_digit()) seconds += in.TwoDigits(59) * 60;
  if (in.Skip(':')) seconds += in.TwoDigits(59);
  return west ? -seconds : seconds;
}

// The last so many digits.
template <size_t kCount>
void AppendDigits(uint64_t number, std::string& text) {
  std::array<char, kCount> digits{};
  for (size_t i = kCount; i-- > 0; number /= 10) digits[i] = static_cast<char>('0' + number % 10);
  text.append(digits.data(), kCount);
}

// Far outside these years no zone has rules of its own, and <chrono> has no dates.
std::chrono::seconds SecondsForZoneRules(Int128 micros) {
  const Int128 bounded =
      std::clamp<Int128>(micros, Int128{kFirstOrdinaryDay} * kMicrosPerDay, Int128{kLastOrdinaryDay} * kMicrosPerDay);
  return std::chrono::seconds(static_cast<int64_t>(FloorDivide(bounded, kMicrosPerSecond)));
}

}  // namespace

std::optional<int64_t> DayOf(int64_t year, int month, int day) {
  const int64_t cycle = FloorDivide(year, kYearsPerCycle);
  const auto date = std::chrono::year(static_cast<int>(year - cycle * kYearsPerCycle)) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() + cycle * kDaysPerCycle;
}

std::optional<DateTime> ParseDateTime(std::string_view text) {
  const bool before_christ = text.ends_with(" BC");
  DateScanner in(text.substr(0, text.size() - (before_christ ? 3 : 0)));
  const bool negative = in.Skip('-');
  int64_t year = in.Number(4, 7, 9'999'999);
  if (negative) year = -year;
  if (before_christ) year = 1 - year;
  in.Expect('-');
  const int month = in.TwoDigits(12);
  in.Expect('-');
  const std::optional<int64_t> day = DayOf(year, month, in.TwoDigits(31));
  if (!day) return std::nullopt;
  DateTime result{.day = *day};
  if (in.Skip(' ') || in.Skip('T')) {
    ScanTimeOfDay(in, result);
    result.utc_offset_seconds = ScanUtcOffset(in);
  }
  if (in.failed() || !in.done()) return std::nullopt;
  return result;
}

char* PutDate(int64_t day, char* to) {
  const bool ordinary = day >= kFirstOrdinaryDay && day <= kLastOrdinaryDay;
  const int64_t cycle = ordinary ? 0 : FloorDivide(day, kDaysPerCycle);
  const std::chrono::year_month_day date(std::chrono::sys_days(std::chrono::days(day - cycle * kDaysPerCycle)));
  const int64_t year = static_cast<int>(date.year()) + cycle * kYearsPerCycle;
  auto size = static_cast<uint64_t>(std::abs(year));
  if (year < 0) *to++ = '-';
  if (size > 9999) to = PutUnsigned(std::exchange(size, size % 10'000) / 10'000, to);
  Put(to, Load<uint64_t>("0000-00-"));
  PutPair(size % 100, PutPair(size / 100, to));
  PutPair(static_cast<unsigned>(date.month()), to + 5);
  return PutPair(static_cast<unsigned>(date.day()), to + 8);
}

std::string FormatDate(int64_t day) {
  std::array<char, 32> text{};
  return {text.data(), PutDate(day, text.data())};
}

std::string FormatTimestamp(Int128 micros) { return FormatTimestampNanos(micros * kNanosPerMicro); }

std::string FormatTimestampNanos(Int128 nanos) {
  constexpr int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;
  const Int128 day = FloorDivide(nanos, kNanosPerDay);
  const auto time = static_cast<int64_t>(nanos - day * kNanosPerDay);
  const int64_t seconds = time / kNanosPerSecond;
  std::string text = FormatDate(static_cast<int64_t>(day));
  AppendDigits<2>(seconds / 3600, text += ' ');
  AppendDigits<2>(seconds / 60 % 60, text += ':');
  AppendDigits<2>(seconds % 60, text += ':');
  if (time % kNanosPerSecond != 0) {
    AppendDigits<9>(time % kNanosPerSecond, text += '.');
    text.resize(text.find_last_not_of('0') + 1);
  }
  return text;
}

TimeZone::TimeZone(std::string_view name) {
  if (EqualsIgnoringCase(name, "UTC")) return;
  const std::chrono::tzdb& database = std::chrono::get_tzdb();
  std::vector<std::string> names;
  for (const auto& zone : database.zones) names.emplace_back(zone.name());
  for (const auto& link : database.links) names.emplace_back(link.name());
  const std::optional<size_t> index = FindName(name, names);
  if (!index) {
    const std::string hint = DidYouMean(name, names);
    throw Error(ErrorKind::kUsage, "there is no time zone named " + Excerpt(name))
        .WithHint(hint.empty() ? "name it by its place, as in Europe/Paris" : hint);
  }
  zone_ = database.locate_zone(names[*index]);
}

std::string_view TimeZone::name() const { return zone_ == nullptr ? "UTC" : zone_->name(); }

Int128 TimeZone::ToLocal(Int128 utc_micros) const {
  if (zone_ == nullptr) return utc_micros;
  const auto rule = zone_->get_info(std::chrono::sys_seconds(SecondsForZoneRules(utc_micros)));
  return utc_micros + Int128{rule.offset.count()} * kMicrosPerSecond;
}

std::optional<Int128> TimeZone::ToUtc(Int128 local_micros) const {
  if (zone_ == nullptr) return local_micros;
  const auto rules = zone_->get_info(std::chrono::local_seconds(SecondsForZoneRules(local_micros)));
  if (rules.result != std::chrono::local_info::unique) return std::nullopt;
  return local_micros - Int128{rules.first.offset.count()} * kMicrosPerSecond;
}

}  // namespace penstock
