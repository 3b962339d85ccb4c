#include "store/hdfs/files.h"

#include <map>
#include <ranges>

#include "core/formatted.h"
#include "store/hdfs/upload.h"
#include "store/pending_name.h"

namespace penstock {
namespace {

void Discard(NameNode& node, const std::string& address) noexcept {
  try {
    node.Delete(address);
  } catch (const std::exception&) {  // Its name says what it is.
  }
}

class HdfsInput final : public InputFile {
 public:
  HdfsInput(NameNode& node, std::string address, int64_t bytes)
      : node_(&node), address_(std::move(address)), bytes_(bytes) {}

  int64_t size() const override { return bytes_; }
  void ReadAt(int64_t offset, std::span<char> into) override { node_->Read(address_, offset, into); }

 private:
  NameNode* node_;
  std::string address_;
  int64_t bytes_;
};

class HdfsPending final : public PendingFile {
 public:
  HdfsPending(NameNode& node, const std::string& address, const FileDetails& details, const RemoteOptions& options,
              Allowance& closings)
      : node_(&node),
        options_(&options),
        closings_(&closings),
        address_(address),
        aside_(PendingPathBeside(address)),
        details_(details),
        upload_(std::make_unique<HdfsUpload>(node, aside_, details, std::nullopt, options.transfers.get())) {
    details_.replication.reset();
  }

  ~HdfsPending() override {
    if (closed_.valid()) closed_.wait();
    upload_.reset();
    if (!moved_) Discard(*node_, aside_);
  }

  void Append(std::string_view bytes) override { upload_->Append(bytes); }
  void Rest() override { upload_->Rest(); }

  void Close() override {
    closed_ = options_->transfers->Start([this, turn = closings_->Take(1, *options_->cancel)]() mutable {
      const Allowance::Share taken = std::move(turn);  // The task lives as long as its future.
      std::exchange(upload_, nullptr)->Finish();
    });
  }

  void Await() override {
    if (closed_.valid()) closed_.get();
  }

  bool Commit(MoveRule rule) override {
    closed_.valid() ? Await() : upload_->Finish();
    SetHdfsDetails(*node_, aside_, details_);
    const Renamed result = node_->Rename(aside_, address_, rule);
    moved_ = result == Renamed::kDone;
    if (moved_ || (result == Renamed::kTargetInTheWay && rule == MoveRule::kKeepExisting)) return moved_;
    throw Error(ErrorKind::kIo, Formatted("cannot put a file at {}: {}", address_,
                                          result == Renamed::kNoSource ? "it was removed" : "a directory is there"));
  }

 private:
  NameNode* node_;
  const RemoteOptions* options_;
  Allowance* closings_;
  std::string address_;
  std::string aside_;
  FileDetails details_;
  std::unique_ptr<HdfsUpload> upload_;
  std::shared_future<void> closed_;
  bool moved_ = false;
};

class HdfsRange final : public OutputStream {
 public:
  HdfsRange(NameNode& node, const std::string& address, const FileDetails& details, int64_t bytes)
      : upload_(node, address, details, bytes, nullptr) {}

  void Append(std::string_view bytes) override { upload_.Append(bytes); }
  void Rest() override { upload_.Finish(); }

 private:
  HdfsUpload upload_;
};

class HdfsRangedFile final : public RangedFile {
 public:
  HdfsRangedFile(NameNode& node, std::string address, FileDetails details, int64_t bytes)
      : node_(&node), address_(std::move(address)), details_(std::move(details)), bytes_(bytes) {}

  ~HdfsRangedFile() override {
    for (const std::string& piece : pieces_ | std::views::values) Discard(*node_, piece);
  }

  int64_t step_bytes() override {
    // CONCAT takes a list with commas, and no encrypted file.
    if (address_.contains(',')) return 0;
    const std::optional<HdfsStatus> parent = node_->Status(ParentPath(address_));
    return !parent || parent->encrypted || parent->striped ? 0 : details_.block_bytes.value();
  }

  std::unique_ptr<OutputStream> OpenRange(int64_t offset, int64_t bytes) override {
    const std::string piece = offset == 0 ? address_ : Formatted("{}.{}{}", address_, offset, kPendingSuffix);
    std::unique_lock lock(mutex_);
    const bool again = !pieces_.emplace(offset, piece).second;
    lock.unlock();
    if (again) node_->Delete(piece);
    return std::make_unique<HdfsRange>(*node_, piece, details_, bytes);
  }

  void Finish() override {
    if (pieces_.size() > 1) Join();
    pieces_.clear();
  }

 private:
  void Join() {
    constexpr size_t kMaxListBytes = 2000;  // It travels in the URL.
    std::string list;
    for (const auto& [offset, piece] : pieces_ | std::views::drop(1)) {
      list += (list.empty() ? "" : ",") + HdfsPath(piece);
      if (list.size() < kMaxListBytes && offset != pieces_.rbegin()->first) continue;
      // The pieces are gone if a try whose answer was lost has joined them. The length tells.
      node_->session().Call({"join the ranges of", address_, "POST", "CONCAT", {{"sources", list}}, {kHdfsNotFound}});
      list.clear();
    }
    const std::optional<HdfsStatus> joined = node_->Status(address_);
    if (!joined || joined->entry.bytes != bytes_)
      throw Error(ErrorKind::kIo, Formatted("some of the ranges of {} were removed", address_));
  }

  NameNode* node_;
  std::string address_;
  FileDetails details_;
  int64_t bytes_;
  std::mutex mutex_;
  std::map<int64_t, std::string> pieces_;  // By offset.
};

}  // namespace

std::unique_ptr<InputFile> OpenHdfsFile(NameNode& node, const std::string& address, int64_t bytes) {
  return std::make_unique<HdfsInput>(node, address, bytes);
}

std::unique_ptr<PendingFile> BeginHdfsFile(NameNode& node, const std::string& address, const FileDetails& details,
                                           const RemoteOptions& options, Allowance& closings) {
  return std::make_unique<HdfsPending>(node, address, details, options, closings);
}

std::unique_ptr<RangedFile> CreateHdfsInRanges(NameNode& node, const std::string& address, const FileDetails& details,
                                               int64_t bytes) {
  return std::make_unique<HdfsRangedFile>(node, address, details, bytes);
}

void SetHdfsDetails(NameNode& node, const std::string& address, const FileDetails& details) {
  const auto set = [&](const std::string& what, const char* op, std::map<std::string, std::string> query) {
    node.session().Call({Formatted("change the {} of", what), address, "PUT", op, std::move(query)});
  };
  if (details.replication)
    set("replication", "SETREPLICATION", {{"replication", std::to_string(*details.replication)}});
  if (details.modified_ms) set("time", "SETTIMES", {{"modificationtime", std::to_string(*details.modified_ms)}});
  if (details.permissions)
    set("permissions", "SETPERMISSION", {{"permission", Formatted("{:o}", *details.permissions & 01777)}});
  if (!details.owner.empty() || !details.group.empty())
    set("owner", "SETOWNER", {{"owner", details.owner}, {"group", details.group}});
}

}  // namespace penstock
