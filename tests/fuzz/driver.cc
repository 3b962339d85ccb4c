// Feeds each parser mutations of valid input. GCC has no libFuzzer, so this follows its trace-pc coverage by itself,
// where the build has that.
//
//   penstock_fuzz SECONDS [TARGET...]   each target, for that long; with 0, for a few hundred fixed inputs
//   penstock_fuzz TARGET FILE           one input again

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <print>
#include <random>
#include <ranges>

#include "core/error.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "targets.h"

namespace {

using penstock::FuzzTarget;

constexpr size_t kEdges = size_t{1} << 16;
constexpr size_t kMaxInputBytes = size_t{64} << 10;
constexpr unsigned kMaxSeconds = 20;
constexpr long kMaxKibibytes = 2L << 20;

uint8_t hits[kEdges];  // NOLINT(modernize-avoid-c-arrays): the library's code is traced too.
std::string current;
std::string failure_path;

void SaveFailure(int signal) {
  const int file = open(failure_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  const std::string_view words = signal == SIGALRM ? "too slow; the input is in " : "failed; the input is in ";
  if (write(file, current.data(), current.size()) >= 0 && write(STDERR_FILENO, words.data(), words.size()) >= 0) {
    dprintf(STDERR_FILENO, "%s\n", failure_path.c_str());
  }
  _exit(1);
}

// Whether the parser took it.
bool Run(const FuzzTarget& target) {
  bool taken = true;
  std::ranges::fill(hits, 0);
  alarm(kMaxSeconds);
  try {
    // A copy of its own size, so that a read past its end is seen.
    const std::vector<char> bytes(current.begin(), current.end());
    target.run({bytes.data(), bytes.size()});
  } catch (const penstock::Error&) {
    taken = false;
  }
  alarm(0);
  if (rusage usage{}; getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss > kMaxKibibytes) {
    std::println(stderr, "too much memory");
    std::abort();
  }
  return taken;
}

void Mutate(std::string& bytes, const std::string& other, std::mt19937_64& random) {
  using namespace std::string_view_literals;
  static constexpr std::array kTelling = {"\0"sv,
                                          "\xFF"sv,
                                          "\x7F"sv,
                                          "\x80"sv,
                                          "\xFF\xFF\xFF\x7F"sv,
                                          "\x7F\xFF\xFF\xFF"sv,
                                          "\xFE\xFF\xFF\xFF\x0F"sv,
                                          "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"sv,
                                          "\""sv,
                                          "\n"sv,
                                          "\r"sv,
                                          "\\"sv,
                                          ","sv,
                                          "[[[["sv,
                                          "{\"a\":"sv,
                                          "("sv,
                                          "<"sv,
                                          "99999999999999999999"sv,
                                          "1e999999999"sv,
                                          "-"sv};
  const auto below = [&](size_t bound) { return bound == 0 ? 0 : random() % bound; };
  const size_t at = below(bytes.size());
  const size_t length = 1 + below(size_t{1} << below(7));
  const std::string_view telling = kTelling[below(kTelling.size())];
  const std::string borrowed = other.substr(below(other.size()), length);
  // Binary formats break at once if their length changes, so most changes keep it.
  const size_t choice = below(12);
  if (bytes.empty() || choice == 0) {
    bytes.insert(at, below(2) == 0 ? telling : borrowed);
  } else if (choice == 1) {
    bytes.erase(at, below(8) == 0 ? std::string::npos : length);
  } else if (choice <= 4) {
    const std::string_view with = choice == 2 ? borrowed : telling;
    bytes.replace(at, with.size(), with);
  } else {
    bytes[at] = static_cast<char>(choice <= 7 ? bytes[at] ^ 1 << below(8)
                                              : (choice <= 9 ? bytes[at] + below(9) - 4 : random()));
  }
  bytes.resize(std::min(bytes.size(), kMaxInputBytes));
}

void Fuzz(const FuzzTarget& target, double seconds) {
  constexpr int64_t kFixedInputs = 300;
  failure_path = "build/fuzz-" + target.name;
  std::mt19937_64 random(seconds > 0 ? std::random_device()() : 1);
  std::vector<std::string> corpus = target.seeds;
  std::vector<uint8_t> seen(kEdges);
  const penstock::Stopwatch clock;
  int64_t inputs = 0;
  int64_t taken = 0;
  for (; seconds > 0 ? clock.seconds() < seconds : inputs < kFixedInputs; ++inputs) {
    const bool seed = inputs < std::ssize(target.seeds);
    current = corpus[seed ? inputs : random() % corpus.size()];
    for (size_t n = seed ? 0 : 1 + random() % 3; n > 0; --n) Mutate(current, corpus[random() % corpus.size()], random);
    const bool took = Run(target);
    if (seed && !took) target.run(current);  // To end with its error.
    taken += took ? 1 : 0;
    bool news = false;
    for (size_t edge = 0; edge < kEdges; ++edge) {
      if (hits[edge] != 0) news |= std::exchange(seen[edge], seen[edge] | std::bit_floor(hits[edge])) != seen[edge];
    }
    if (news && !seed) corpus.push_back(current);
  }
  std::println("{}: {} inputs, {} taken, {} edges", target.name, inputs, taken, kEdges - std::ranges::count(seen, 0));
  std::fflush(stdout);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void __sanitizer_cov_trace_pc() {
  static uintptr_t last = 0;
  const uintptr_t here = reinterpret_cast<uintptr_t>(__builtin_return_address(0)) * 0x9E3779B97F4A7C15 >> 48;
  ++hits[here ^ last];
  last = here >> 1;
}
extern "C" const char* __asan_default_options() {
  return "abort_on_error=1:handle_abort=0:max_allocation_size_mb=1024:quarantine_size_mb=16";
}
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1:print_stacktrace=1"; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is how a failure is shown.
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::vector<FuzzTarget> targets = penstock::FuzzTargets();
  const std::vector<std::string> names{std::from_range, targets | std::views::transform(&FuzzTarget::name)};
  if (arguments.size() == 2 && !penstock::IsDigit(arguments[0].front())) {
    std::ifstream file(arguments[1], std::ios::binary);
    targets[penstock::RequireName(arguments[0], names, "target")].run(std::string(std::istreambuf_iterator(file), {}));
    return 0;
  }
  for (const int signal : {SIGABRT, SIGALRM}) std::signal(signal, SaveFailure);
  const double seconds = std::stod(arguments.at(0));
  for (const std::string& name : arguments.size() > 1 ? std::span(arguments).subspan(1) : names) {
    Fuzz(targets[penstock::RequireName(name, names, "target")], seconds);
  }
}
