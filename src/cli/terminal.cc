#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <print>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

std::string FormatRate(double per_second) {
  if (per_second >= 1e6) return Formatted("{:.1f}M", per_second / 1e6);
  return per_second >= 1e3 ? Formatted("{:.0f}k", per_second / 1e3) : Formatted("{:.0f}", per_second);
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::optional<std::string> AskPassword(const std::string& question, const std::function<bool()>& give_up) {
  termios normal{};
  if (tcgetattr(STDIN_FILENO, &normal) != 0) return std::nullopt;
  termios silent = normal;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
  std::fputs(question.c_str(), stderr);
  std::string password;
  // A signal may come before the wait begins, or go to another thread, so it cannot be relied on to end it.
  pollfd input{STDIN_FILENO, POLLIN, 0};
  for (char c = 0; !give_up();) {
    if (poll(&input, 1, CancelToken::kCheckInterval.count()) <= 0) continue;
    if (read(STDIN_FILENO, &c, 1) != 1 || c == '\n') break;
    password += c;
  }
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &normal);
  std::fputs("\n", stderr);
  if (give_up()) throw Error(ErrorKind::kCancelled, "cancelled");
  return password;
}

std::string FormatProgress(int64_t rows, int64_t expected_rows, double seconds, size_t width) {
  const double rate = static_cast<double>(rows) / seconds;
  std::string line = Formatted("{}  {} rows/s", FormatCount(rows, "row"), FormatRate(rate));
  if (rows > 0 && expected_rows >= rows) {
    const double done = static_cast<double>(rows) / static_cast<double>(expected_rows);
    const auto left = std::llround(std::ceil(static_cast<double>(expected_rows - rows) / rate));
    line = Formatted("{:3.0f}%  {}  {}:{:02} left", std::floor(done * 100), line, left / 60, left % 60);
    constexpr size_t kBar = 24;
    const auto filled = static_cast<size_t>(done * kBar);
    if (line.size() + kBar + 3 <= width) line = Formatted("[{:{}}] {}", std::string(filled, '#'), kBar, line);
  }
  return line.substr(0, width);
}

ProgressDisplay::ProgressDisplay(bool quiet, std::function<std::string(double)> describe)
    : describe_(std::move(describe)) {
  if (quiet) return;
  progress_.notify = [this](const std::string& note) {
    const std::scoped_lock lock(mutex_);
    Erase();
    std::println(stderr, "penstock: {}", note);
  };
  if (isatty(STDERR_FILENO) != 0) thread_ = std::jthread([this](const std::stop_token& stop) { Draw(stop); });
}

ProgressDisplay::~ProgressDisplay() {
  thread_ = {};
  Erase();
}

void ProgressDisplay::Draw(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); })) {
    const int64_t rows = progress_.rows;
    if (rows == 0 && !describe_) {
      // Waiting for a password, a lock or the first row says nothing of the rate.
      started_ = {};
      continue;
    }
    const std::string line =
        describe_             ? describe_(started_.seconds()).substr(0, TerminalWidth() - 1)
        : progress_.finishing ? FormatCount(rows, "row") + " read; finishing the files"
                              : FormatProgress(rows, progress_.expected_rows, started_.seconds(), TerminalWidth() - 1);
    std::fputs(Formatted("\r{}\x1b[K", line).c_str(), stderr);
    drawn_ = true;
  }
}

void ProgressDisplay::Erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace penstock
