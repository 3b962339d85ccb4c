#include "db/postgres/copy_loader.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "core/formatted.h"
#include "core/text.h"
#include "db/postgres/copy_encoder.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

class CopyLoader final : public RowLoader {
 public:
  CopyLoader(PgConnection& connection, const std::string& table, const std::vector<TargetColumn>& targets,
             const std::vector<Type>& types)
      : connection_(&connection), encoder_(targets, types) {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const TargetColumn& target : targets) names.push_back(QuotePgName(target.column.name));
    statement_ = Formatted("COPY {} ({}) FROM STDIN (FORMAT {})", table, Join(names, ", "),
                           encoder_.binary() ? "binary" : "text");
    Begin();
  }

  size_t Write(const Batch& batch) override {
    encoder_.Encode(batch, buffer_);
    const size_t bytes = buffer_.size();
    rows_ += static_cast<int64_t>(batch.rows());
    Send();
    // libpq hides an error until the COPY ends, and the server would read all the rest only to drop it. With notices
    // off, it speaks early for little else.
    if (server_spoke_) {
      End();
      Begin();
    }
    return bytes;
  }

  int64_t Finish() override {
    End();
    return stored_;
  }

 private:
  PGconn* libpq() const { return connection_->get(); }

  void Begin() {
    connection_->Await(PQsendQuery(libpq(), statement_.c_str()));
    PQsetnonblocking(libpq(), 1);
    encoder_.Begin(buffer_);
    first_row_ = rows_;
    server_spoke_ = false;
  }

  void End() {
    encoder_.End(buffer_);
    Send();
    PQputCopyEnd(libpq(), nullptr);
    Flush();
    PQsetnonblocking(libpq(), 0);
    try {
      stored_ += std::strtoll(PQcmdTuples(connection_->Await(1).get()), nullptr, 10);
    } catch (Error& error) {
      if (const std::optional<RowPlace> place = error.row()) error.set_row({.row = first_row_ + place->row});
      throw;
    }
  }

  // If the connection breaks, these calls fail at once, and End() then learns why.
  void Send() {
    constexpr size_t kPieceBytes = size_t{1} << 20;
    for (size_t start = 0; start < buffer_.size(); start += kPieceBytes) {
      const std::string_view piece = buffer_.view().substr(start, kPieceBytes);
      server_spoke_ |= connection_->Poll(POLLIN, 0us);
      if (encrypted_) {
        server_spoke_ |= PQputCopyData(libpq(), piece.data(), static_cast<int>(piece.size())) != 1;
        Flush();
      } else {
        // libpq would copy the piece before it sent this same CopyData message.
        std::array<char, 5> head = {'d'};
        Put(&head[1], std::byteswap(static_cast<uint32_t>(4 + piece.size())));
        SendPlain({head.data(), head.size()}, MSG_MORE);
        SendPlain(piece, 0);
      }
    }
    buffer_.Clear();
  }

  void SendPlain(std::string_view bytes, int flags) {
    while (!bytes.empty()) {
      const ssize_t sent = send(PQsocket(libpq()), bytes.data(), bytes.size(), flags | MSG_NOSIGNAL);
      if (sent >= 0) {
        bytes.remove_prefix(sent);
      } else if ((errno != EAGAIN && errno != EINTR) || (AwaitSocket() && PQconsumeInput(libpq()) == 0)) {
        shutdown(PQsocket(libpq()), SHUT_WR);  // Nothing may follow part of a message.
        server_spoke_ = true;
        return;
      }
    }
  }

  // Returns whether there is something to read. The server may take no more until that has been done.
  bool AwaitSocket() {
    connection_->Poll(POLLIN | POLLOUT);
    const bool spoke = connection_->Poll(POLLIN, 0us);
    server_spoke_ |= spoke;
    return spoke;
  }

  void Flush() {
    while (PQflush(libpq()) == 1) AwaitSocket();
  }

  PgConnection* connection_;
  bool encrypted_ = PQsslInUse(libpq()) != 0 || PQgssEncInUse(libpq()) != 0;
  CopyEncoder encoder_;
  std::string statement_;
  Buffer buffer_;
  bool server_spoke_ = false;
  int64_t rows_ = 0;
  int64_t first_row_ = 0;  // Of the statement under way.
  int64_t stored_ = 0;
};

}  // namespace

std::unique_ptr<RowLoader> StartCopy(PgConnection& connection, const std::string& table,
                                     const std::vector<TargetColumn>& targets, const std::vector<Type>& types) {
  return std::make_unique<CopyLoader>(connection, table, targets, types);
}

}  // namespace penstock
