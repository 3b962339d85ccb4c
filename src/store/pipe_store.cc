#include "store/pipe_store.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "store/read_only_store.h"
#include "store/scratch_file.h"

namespace penstock {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

// A signal interrupts only one thread's call, so no other may block for long.
void Await(int fd, int16_t event, const CancelToken& cancel) {
  pollfd wanted{fd, event, 0};
  do {
    cancel.ThrowIfCancelled();
  } while (poll(&wanted, 1, CancelToken::kCheckInterval.count()) <= 0);
}

template <class Base>
class PipeStore : public Unchanging<Base> {
 public:
  std::string Resolve(const std::string& path) override { return path; }
  std::optional<Entry> Stat(const std::string& /*path*/) override { return std::nullopt; }
  std::vector<Entry> List(const std::string& /*directory*/) override { return {}; }
  std::unique_ptr<InputFile> Open(const std::string& /*path*/) override {
    throw Error(ErrorKind::kUsage, "a pipe holds one file, and goes one way");
  }
};

struct Spool {
  ScratchFile file{std::filesystem::temp_directory_path()};
  int64_t size = 0;

  void Append(std::string_view bytes) { size = file.Append({&bytes, 1}) + std::ssize(bytes); }
};

class InputPipe final : public PipeStore<Store> {
 public:
  InputPipe(int fd, const CancelToken& cancel) {
    for (std::string piece(kPieceBytes, '\0');;) {
      Await(fd, POLLIN, cancel);
      const ssize_t got = read(fd, piece.data(), piece.size());
      if (got == 0) break;
      if (got < 0 && errno != EINTR && errno != EAGAIN) throw SystemError("read", kStandardInput);
      if (got > 0) spool_.Append({piece.data(), static_cast<size_t>(got)});
    }
  }

  std::optional<Entry> Stat(const std::string& path) override {
    return path == kStandardInput ? std::optional(Entry{path, EntryKind::kFile, spool_.size}) : std::nullopt;
  }
  std::unique_ptr<InputFile> Open(const std::string& /*path*/) override { return std::make_unique<File>(spool_); }

 private:
  class File final : public InputFile {
   public:
    explicit File(const Spool& spool) : spool_(&spool) {}
    int64_t size() const override { return spool_->size; }
    void ReadAt(int64_t offset, std::span<char> into) override { spool_->file.ReadAt(offset, into); }

   private:
    const Spool* spool_;
  };

  Spool spool_;
};

class OutputPipe final : public PipeStore<OutputPipeStore> {
 public:
  OutputPipe(int fd, PipeFlow flow, const CancelToken& cancel) : fd_(fd), cancel_(&cancel) {
    if (flow == PipeFlow::kHeldBack) spool_.emplace();
  }

  std::unique_ptr<OutputStream> Create(const std::string& /*path*/) override { return std::make_unique<Stream>(*this); }

  void Release() override {
    std::string piece;
    for (int64_t at = 0; spool_ && at < spool_->size; at += std::ssize(piece)) {
      piece.resize(std::min<size_t>(kPieceBytes, spool_->size - at));
      spool_->file.ReadAt(at, piece);
      Send(piece);
    }
  }

 private:
  class Stream final : public OutputStream {
   public:
    explicit Stream(OutputPipe& pipe) : pipe_(&pipe) {}
    void Append(std::string_view bytes) override { pipe_->spool_ ? pipe_->spool_->Append(bytes) : pipe_->Send(bytes); }
    void Rest() override {}

   private:
    OutputPipe* pipe_;
  };

  void Send(std::string_view bytes) const {
    while (!bytes.empty()) {
      Await(fd_, POLLOUT, *cancel_);
      const ssize_t sent = write(fd_, bytes.data(), std::min(bytes.size(), kPieceBytes));
      if (sent < 0 && errno != EINTR && errno != EAGAIN) throw SystemError("write to", "standard output");
      bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    }
  }

  int fd_;
  const CancelToken* cancel_;
  std::optional<Spool> spool_;
};

}  // namespace

std::unique_ptr<Store> MakeInputPipeStore(int fd, const CancelToken& cancel) {
  return std::make_unique<InputPipe>(fd, cancel);
}

std::unique_ptr<OutputPipeStore> MakeOutputPipeStore(int fd, PipeFlow flow, const CancelToken& cancel) {
  return std::make_unique<OutputPipe>(fd, flow, cancel);
}

}  // namespace penstock
