#pragma once

#include <span>
#include <string_view>

#include "db/postgres/connection.h"

struct ssl_st;

namespace penstock {

// The bytes of an idle libpq connection, borrowed for one statement at a time.
//
// libpq can ask for one format for all columns, reads 16 KiB at a time and copies each row. Choosing a format for each
// column takes a quarter off the server's work, and reading in large pieces most of ours.
class PgChannel {
 public:
  // Whether the connection is plain or TLS. libpq does not lend out its GSSAPI encryption.
  static bool CanBorrow(const PgConnection& connection);

  explicit PgChannel(PgConnection& connection);

  void Send(std::string_view bytes);
  // Waits for at least one byte, and returns how many it took.
  size_t Receive(std::span<char> into);

 private:
  size_t TakeAvailable(std::span<char> into);
  void LetBytesGather();

  PgConnection* connection_;
  ssl_st* tls_;
  bool tcp_;
  bool flowing_ = false;  // The last read took all that there was, and more is expected.
};

}  // namespace penstock
