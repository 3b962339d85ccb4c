#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace penstock::orc {

// The time zone in which a stripe's writer showed its timestamps. For one thread at a time.
class WriterZone {
 public:
  // Takes any name that Java does; none means UTC. Throws Error if it is unknown.
  WriterZone(std::string_view name, bool by_java);

  // The seconds by which its clocks were ahead of UTC at that second since 1970.
  int64_t OffsetAt(int64_t utc) {
    if (zone_ != nullptr && (utc < last_.begin || utc >= last_.end)) last_ = PeriodAt(utc);
    return last_.offset;
  }
  // The second since 1970 at which 2015 began there.
  int64_t epoch() const { return epoch_; }

 private:
  struct Period {
    int64_t begin = 0;
    int64_t end = 0;
    int64_t offset = 0;
  };
  Period PeriodAt(int64_t utc);
  Period LookUp(int64_t utc) const;

  const std::chrono::time_zone* zone_ = nullptr;  // Null if the offset is fixed.
  bool by_java_;
  Period last_;
  std::vector<Period> known_;  // In order. The library is slow to ask.
  int64_t epoch_ = 0;
};

}  // namespace penstock::orc
