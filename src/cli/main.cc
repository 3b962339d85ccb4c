#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <span>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/url.h"

namespace penstock {
namespace {

// A signal handler can reach nothing else.
constinit CancelToken interrupt;
volatile std::sig_atomic_t caught_signal = 0;

void HandleSignals() {
  struct sigaction action{};
  action.sa_handler = [](int number) {
    caught_signal = number;
    interrupt.Cancel();
  };
  // A second signal kills at once, which is safe too.
  action.sa_flags = SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    // nohup asks for its signal to be ignored.
    if (number != SIGHUP || before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // These become errors of the calls that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

// Each table directory of a job is held by an open file, and the usual soft limit is 1,024.
void AllowManyFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65'536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Copies the arguments, and blanks any password in the originals, which `ps` shows to every user.
std::vector<std::string> TakeArguments(std::span<char*> arguments) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  for (char* argument : arguments) {
    const size_t size = std::strlen(argument);
    std::strncpy(argument, HidePasswords(argument).c_str(), size);
  }
  return words;
}

int Run(std::span<char*> arguments) {
  try {
    return RunCommand(TakeArguments(arguments), interrupt);
  } catch (const Error& error) {
    if (caught_signal == 0) {
      PrintError(error);
      return error.kind() == ErrorKind::kUsage ? 2 : 1;
    }
    PrintError(error.kind() == ErrorKind::kCancelled ? Error(ErrorKind::kCancelled, "interrupted; nothing was changed")
                                                     : error);
  } catch (const std::bad_alloc&) {
    PrintError(Error(ErrorKind::kIo, "out of memory").WithHint("lower --memory or -j"));
  } catch (const std::exception& error) {
    PrintError(Error(ErrorKind::kIo, error.what()));
  }
  return 1;
}

}  // namespace
}  // namespace penstock

int main(int argc, char** argv) {
  penstock::HandleSignals();
  penstock::AllowManyFiles();
  int status = penstock::Run({argv + 1, argv + argc});
  if (std::fflush(stdout) != 0 && status == 0) {
    std::perror("penstock: error: cannot write to standard output");
    status = 1;
  }
  // Dying of the signal is how a shell learns that it should stop its script too.
  if (status != 0 && penstock::caught_signal != 0) std::raise(penstock::caught_signal);
#ifdef __SANITIZE_ADDRESS__
  return status;
#else
  // An abandoned attempt to connect may still be inside a library whose destructors exit() would run.
  _exit(status);
#endif
}
