#include "store/remote/retry.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <random>
#include <thread>

#include "core/formatted.h"

namespace penstock {

bool IsPassingStatus(int status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

double SecondsSetting(const char* variable, double usual) {
  const char* const value = std::getenv(variable);
  const std::string_view text = value == nullptr ? "" : value;
  if (text.empty()) return usual;
  double seconds = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), seconds);
  if (failure == std::errc() && end == text.end() && seconds > 0 && seconds <= 86'400) return seconds;
  throw Error(ErrorKind::kUsage, Formatted("{} must be a number of seconds, above 0 and up to 86400", variable));
}

Retrier::Retrier(const CancelToken& cancel)
    : cancel_(&cancel), patience_seconds_(SecondsSetting("PENSTOCK_RETRY_SECONDS", 60)) {}

bool Retrier::AwaitNextTry(int tries, double seconds, Error& error) {
  constexpr double kShortPatienceSeconds = 2;
  cancel_->ThrowIfCancelled();
  const bool patient = answers_ && !given_up_;
  // A long transfer that is cut near its end has used up the time, but not its tries.
  const int least_tries = patient ? 3 : 1;
  if (tries >= least_tries && seconds >= std::min(patience_seconds_, patient ? INFINITY : kShortPatienceSeconds)) {
    given_up_ = answers_.load();
    if (tries > 1) error.AddContext(Formatted("trying {} times in {:.0f} s", tries, seconds));
    return false;
  }
  std::random_device random;
  const double longest = std::min({0.025 * std::exp2(tries), patience_seconds_ / 8, patient ? 8 : 0.5});
  const double wait = std::uniform_real_distribution(longest / 2, longest)(random);
  for (const Stopwatch waited; waited.seconds() < wait;) {
    std::this_thread::sleep_for(CancelToken::kCheckInterval);
    cancel_->ThrowIfCancelled();
  }
  return true;
}

}  // namespace penstock
