#include "store/object/upload.h"

#include <algorithm>
#include <filesystem>
#include <list>

#include "core/formatted.h"

namespace penstock {
namespace {

// S3's limits, which are the narrowest.
constexpr size_t kLeastPartBytes = size_t{5} << 20;
constexpr size_t kMostParts = 10'000;

constexpr size_t kUsualPartBytes = size_t{8} << 20;
// Parts are all of one size, as Cloudflare's R2 demands, until there are this many. Then they grow, to terabytes in
// all.
constexpr size_t kEqualParts = 4000;
constexpr size_t kPartsToDouble = 750;
// Charged for even the smallest part, so that few wait for a thread.
constexpr size_t kRequestBytes = 64 << 10;

}  // namespace

class Uploader::Upload final : public PendingFile {
 public:
  Upload(Uploader& uploader, std::string key, std::string aside, Tags tags, std::optional<int64_t> bytes)
      : uploader_(&uploader),
        link_(uploader.link_),
        transfers_(link_->options().transfers.get()),
        key_(std::move(key)),
        aside_(std::move(aside)),
        tags_(std::move(tags)),
        expected_bytes_(bytes.value_or(0)),
        first_part_bytes_(
            std::max(transfers_->sending.bytes() < 4 * kUsualPartBytes ? kLeastPartBytes : kUsualPartBytes,
                     expected_bytes_ / kEqualParts + 1)) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  ~Upload() override {
    abandoned_ = true;
    for (const std::shared_future<void>& sent : sending_) sent.wait();
    try {
      if (parts_) link_->Ask("discard", key_, [&] { parts_->Release(); });
    } catch (const std::exception&) {  // No reader sees what is left.
    }
  }

  void Append(std::string_view bytes) override {
    held_ = {};
    while (!bytes.empty()) {
      const size_t part_bytes = PartBytes();
      const std::string_view piece = bytes.substr(0, part_bytes - spilled_bytes_ - buffer_.size());
      if (buffer_.size() + piece.size() > buffer_.capacity()) {
        const size_t likely = receipts_.empty() ? std::max(expected_bytes_, 2 * buffer_.size()) : part_bytes;
        buffer_.reserve(std::clamp(likely, buffer_.size() + piece.size(), part_bytes - spilled_bytes_));
      }
      buffer_.insert(buffer_.end(), piece.begin(), piece.end());
      bytes.remove_prefix(piece.size());
      if (spilled_bytes_ + buffer_.size() == part_bytes) SendPart();
    }
  }

  void Rest() override {
    if (buffer_.empty() || Hold(0)) return;
    buffer_.shrink_to_fit();
    if (Hold(0)) return;
    const std::string_view bytes(buffer_);
    spilled_.emplace_back(uploader_->scratch().Append({&bytes, 1}), bytes.size());
    spilled_bytes_ += std::exchange(buffer_, {}).size();
  }

  void Close() override {
    if (receipts_.empty()) {
      Unspill();
      buffer_.shrink_to_fit();
      // Half is left for the files that are still open.
      if (buffer_.empty() || (buffer_.size() < kLeastPartBytes && Hold(transfers_->held.bytes() / 2))) return;
    }
    SendPart();
  }

  void Await() override {
    for (; !sending_.empty(); sending_.pop_front()) sending_.front().get();
  }

  bool Commit(MoveRule rule) override {
    receipts_.empty() ? Unspill() : SendPart();
    Await();
    const auto write = [&](const Precondition& when) {
      link_->CheckLeases();
      if (!parts_) return link_->bucket().Put(key_, std::string_view(buffer_), tags_, when);
      parts_->Complete({receipts_.begin(), receipts_.end()}, when);
      return std::string();
    };
    return link_->Write(key_, tags_, {.absent = rule == MoveRule::kKeepExisting}, write).has_value();
  }

 private:
  size_t PartBytes() const {
    const size_t sent = receipts_.size();
    return first_part_bytes_ << (sent < kEqualParts ? 0 : (sent - kEqualParts) / kPartsToDouble + 1);
  }

  bool Hold(size_t spare_bytes) {
    held_ = {};
    held_ = transfers_->held.TryTake(buffer_.capacity(), spare_bytes);
    return held_.has_value();
  }

  void Unspill() {
    if (spilled_.empty()) return;
    std::vector<char> whole(std::exchange(spilled_bytes_, 0) + buffer_.size());
    char* at = whole.data();
    for (const auto& [offset, bytes] : std::exchange(spilled_, {})) {
      uploader_->scratch().ReadAt(offset, {at, bytes});
      uploader_->scratch().Discard(offset, static_cast<int64_t>(bytes));
      at += bytes;
    }
    std::ranges::copy(buffer_, at);
    buffer_ = std::move(whole);
  }

  void SendPart() {
    if (spilled_bytes_ + buffer_.size() == 0) return;
    while (!sending_.empty() && sending_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      sending_.front().get();
      sending_.pop_front();
    }
    const size_t number = receipts_.size();
    if (number == kMostParts) {
      throw Error(ErrorKind::kIo, Formatted("{} is too large for one object", JoinPath(link_->root(), key_)))
          .WithHint("write a table directory instead");
    }
    Allowance::Share share = transfers_->sending.Take(std::max(spilled_bytes_ + buffer_.capacity(), kRequestBytes),
                                                      *link_->options().cancel);
    Unspill();
    held_ = {};
    auto send = [this, number, &receipt = receipts_.emplace_back(), share = std::move(share),
                 bytes = std::exchange(buffer_, {})]() mutable {
      // The task lives as long as its future, and its memory must not.
      const Allowance::Share taken = std::move(share);
      const std::vector<char> part = std::move(bytes);
      if (abandoned_) return;
      Parts& parts = Started();
      receipt = link_->Ask("write", key_, [&] {
        link_->options().cancel->ThrowIfCancelled();
        return abandoned_ ? std::string() : parts.Send(number, std::string_view(part));
      });
    };
    sending_.emplace_back(transfers_->Start(std::move(send)));
  }

  Parts& Started() {
    const std::scoped_lock lock(start_mutex_);
    if (!parts_) parts_ = link_->Ask("write", key_, [&] { return link_->bucket().Start(key_, tags_, aside_); });
    return *parts_;
  }

  Uploader* uploader_;
  Link* link_;
  Transfers* transfers_;
  std::string key_;
  std::string aside_;
  Tags tags_;
  size_t expected_bytes_;
  size_t first_part_bytes_;

  // The next part is what is spilled, then what is in the buffer.
  std::vector<std::pair<int64_t, size_t>> spilled_;
  size_t spilled_bytes_ = 0;
  std::vector<char> buffer_;
  std::optional<Allowance::Share> held_;  // For the buffer, while it rests.

  std::list<std::string> receipts_;  // One for each part, filled in when it has been sent.
  std::list<std::shared_future<void>> sending_;
  std::atomic<bool> abandoned_ = false;
  std::mutex start_mutex_;
  std::unique_ptr<Parts> parts_;
};

std::unique_ptr<PendingFile> Uploader::Begin(std::string key, std::string aside, const Tags& tags,
                                             std::optional<int64_t> bytes) {
  return std::make_unique<Upload>(*this, std::move(key), std::move(aside), Link::Marked(tags), bytes);
}

ScratchFile& Uploader::scratch() {
  const std::scoped_lock lock(mutex_);
  return scratch_ ? *scratch_ : scratch_.emplace(std::filesystem::temp_directory_path());
}

}  // namespace penstock
