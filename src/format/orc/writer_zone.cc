#include "format/orc/writer_zone.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/calendar.h"
#include "core/formatted.h"
#include "core/text.h"
#include "format/orc/wire.h"

namespace penstock::orc {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr int64_t kStartOf1900 = -2'208'988'800;
constexpr int64_t kStartOf2036 = 2'082'758'400;

// The names that Java has beside those of the time zone database.
std::string_view StandardName(std::string_view name) {
  using Alias = std::pair<std::string_view, std::string_view>;
  constexpr auto kAliases = std::to_array<Alias>({{"ACT", "Australia/Darwin"},
                                                  {"AET", "Australia/Sydney"},
                                                  {"AGT", "America/Argentina/Buenos_Aires"},
                                                  {"ART", "Africa/Cairo"},
                                                  {"AST", "America/Anchorage"},
                                                  {"BET", "America/Sao_Paulo"},
                                                  {"BST", "Asia/Dhaka"},
                                                  {"CAT", "Africa/Harare"},
                                                  {"CNT", "America/St_Johns"},
                                                  {"CST", "America/Chicago"},
                                                  {"CTT", "Asia/Shanghai"},
                                                  {"EAT", "Africa/Addis_Ababa"},
                                                  {"ECT", "Europe/Paris"},
                                                  {"IET", "America/Indiana/Indianapolis"},
                                                  {"IST", "Asia/Kolkata"},
                                                  {"JST", "Asia/Tokyo"},
                                                  {"MIT", "Pacific/Apia"},
                                                  {"NET", "Asia/Yerevan"},
                                                  {"NST", "Pacific/Auckland"},
                                                  {"PLT", "Asia/Karachi"},
                                                  {"PNT", "America/Phoenix"},
                                                  {"PRT", "America/Puerto_Rico"},
                                                  {"PST", "America/Los_Angeles"},
                                                  {"SST", "Pacific/Guadalcanal"},
                                                  {"VST", "Asia/Ho_Chi_Minh"}});
  const auto* alias = std::ranges::find(kAliases, name, &Alias::first);
  return alias != kAliases.end() ? alias->second : name;
}

// Of UTC, and of names such as GMT+05:30.
std::optional<int64_t> FixedOffset(std::string_view name) {
  if (name.starts_with("GMT") || name.starts_with("UTC")) name.remove_prefix(3);
  if (name.empty() || name == "Etc/UTC") return 0;
  if (!name.starts_with('+') && !name.starts_with('-')) return std::nullopt;
  const std::optional<DateTime> time = ParseDateTime(Formatted("1970-01-01 00:00{}", name));
  return time ? time->utc_offset_seconds : std::nullopt;
}

}  // namespace

WriterZone::WriterZone(std::string_view name, bool by_java) : by_java_(by_java) {
  if (const std::optional<int64_t> offset = FixedOffset(name)) {
    last_.offset = *offset;
  } else {
    try {
      zone_ = std::chrono::locate_zone(StandardName(name));
    } catch (const std::runtime_error&) {
      throw Error(ErrorKind::kSource,
                  Formatted("its timestamps are in the time zone {}, which is unknown", Excerpt(name)))
          .WithHint("leave them out by naming the other columns with --columns");
    }
  }
  epoch_ = kEpochSeconds - OffsetAt(kEpochSeconds - OffsetAt(kEpochSeconds));
}

WriterZone::Period WriterZone::LookUp(int64_t utc) const {
  const std::chrono::sys_info rule = zone_->get_info(std::chrono::sys_seconds(std::chrono::seconds(utc)));
  return {rule.begin.time_since_epoch().count(), rule.end.time_since_epoch().count(), rule.offset.count()};
}

WriterZone::Period WriterZone::PeriodAt(int64_t utc) {
  // Java knows no rule from before 1900, and takes the zone's present standard time for those years.
  if (by_java_ && utc < kStartOf1900) {
    return {INT64_MIN, kStartOf1900,
            std::min(PeriodAt(kStartOf2036).offset, PeriodAt(kStartOf2036 + 182 * kSecondsPerDay).offset)};
  }
  utc = std::clamp(utc, kFirstOrdinaryDay * kSecondsPerDay, (kLastOrdinaryDay + 2) * kSecondsPerDay);
  const auto next = std::ranges::upper_bound(known_, utc, {}, &Period::end);
  if (next != known_.end() && next->begin <= utc) return *next;
  Period period = LookUp(utc);
  if (by_java_) period.begin = std::max(period.begin, kStartOf1900);
  return *known_.insert(next, period);
}

}  // namespace penstock::orc
