#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/stopwatch.h"
#include "engine/job.h"

namespace penstock {

// Asks on the terminal, without echo. Gives nothing unless standard input is one.
std::optional<std::string> AskPassword(const std::string& question, const std::function<bool()>& give_up);

// One line of at most `width` columns: a bar if the total can be guessed, the rows, their rate and the time left.
std::string FormatProgress(int64_t rows, int64_t expected_rows, double seconds, size_t width);

// Shows a run's progress and notes on standard error while it lives. The bar is only drawn on a terminal.
class ProgressDisplay {
 public:
  // `describe` gives the line after so many seconds, for a run that does not count rows.
  explicit ProgressDisplay(bool quiet, std::function<std::string(double seconds)> describe = {});
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  Progress& progress() { return progress_; }

 private:
  void Draw(const std::stop_token& stop);
  void Erase();

  Progress progress_;
  std::function<std::string(double)> describe_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool drawn_ = false;
  Stopwatch started_;
  std::jthread thread_;
};

}  // namespace penstock
