#include "db/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <system_error>

namespace penstock {

// The thread has a descriptor of its own, since a library closes its one on any error.
std::jthread ShutDownOnCancel(int socket, const CancelToken& cancel) {
  const int own = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (own < 0) throw Error(ErrorKind::kConnection, "could not connect: " + std::generic_category().message(errno));
  return std::jthread([own, &cancel](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!stop.stop_requested() && !cancel.cancelled()) {
      never.wait_for(lock, stop, CancelToken::kCheckInterval, [] { return false; });
    }
    if (cancel.cancelled()) shutdown(own, SHUT_RDWR);
    close(own);
  });
}

void ProbeWhenIdle(int socket) {
  for (const auto& [option, value] : {std::pair{TCP_KEEPIDLE, 30}, {TCP_KEEPINTVL, 10}, {TCP_KEEPCNT, 6}}) {
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
  }
}

}  // namespace penstock
