#include "db/postgres/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace penstock {
namespace {

using namespace std::chrono_literals;

// The outcome of one call on a non-blocking socket: the bytes moved, or 0 if it would have to wait.
size_t Moved(ssize_t count) {
  if (count > 0) return count;
  if (count == 0) throw ConnectionLost("the server closed it before the last row");
  if (errno == EAGAIN || errno == EINTR) return 0;
  throw ConnectionLost(std::generic_category().message(errno));
}

size_t MovedByTls(SSL* tls, int count) {
  if (count > 0) return count;
  const int failure = SSL_get_error(tls, count);
  if (failure == SSL_ERROR_WANT_READ || failure == SSL_ERROR_WANT_WRITE) return 0;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw ConnectionLost(reason != nullptr ? reason : "the server closed it before the last row");
}

int TlsSize(size_t bytes) { return static_cast<int>(std::min<size_t>(bytes, 1 << 30)); }

}  // namespace

bool PgChannel::CanBorrow(const PgConnection& connection) {
  return PQgssEncInUse(connection.get()) == 0 &&
         (PQsslInUse(connection.get()) == 0 || PQsslStruct(connection.get(), "OpenSSL") != nullptr);
}

PgChannel::PgChannel(PgConnection& connection)
    : connection_(&connection),
      tls_(static_cast<SSL*>(PQsslStruct(connection.get(), "OpenSSL"))),
      tcp_(*PQhostaddr(connection.get()) != '\0') {}

void PgChannel::Send(std::string_view bytes) {
  flowing_ = false;
  while (!bytes.empty()) {
    ERR_clear_error();
    const size_t sent = tls_ != nullptr
                            ? MovedByTls(tls_, SSL_write(tls_, bytes.data(), TlsSize(bytes.size())))
                            : Moved(send(PQsocket(connection_->get()), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent == 0) connection_->Poll(POLLOUT);
    bytes.remove_prefix(sent);
  }
}

size_t PgChannel::TakeAvailable(std::span<char> into) {
  if (tls_ == nullptr) return Moved(recv(PQsocket(connection_->get()), into.data(), into.size(), 0));
  ERR_clear_error();
  size_t taken = MovedByTls(tls_, SSL_read(tls_, into.data(), TlsSize(into.size())));
  // Each call gives one record. A failure now waits for the next call, since these bytes may hold its reason.
  while (taken > 0 && taken < into.size()) {
    const int more = SSL_read(tls_, into.data() + taken, TlsSize(into.size() - taken));
    if (more <= 0) break;
    taken += more;
  }
  return taken;
}

// The server writes 8 KiB at a time. Waking for each would cost both sides more than handling the rows does.
void PgChannel::LetBytesGather() {
  // A Unix socket has no low-water mark, and room for about a millisecond of rows.
  if (!tcp_) return std::this_thread::sleep_for(250us);
  const auto set_low_water = [&](int bytes) {
    setsockopt(PQsocket(connection_->get()), SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
  };
  set_low_water(256 << 10);
  connection_->Poll(POLLIN, 2ms);
  set_low_water(1);
}

size_t PgChannel::Receive(std::span<char> into) {
  connection_->cancel().ThrowIfCancelled();
  if (flowing_) LetBytesGather();
  size_t taken = 0;
  while ((taken = TakeAvailable(into)) == 0) connection_->Poll(POLLIN);
  flowing_ = taken < into.size();
  return taken;
}

}  // namespace penstock
