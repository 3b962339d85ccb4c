#include "store/remote/ranged_input.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/formatted.h"
#include "core/read_ahead.h"

namespace penstock {
namespace {

constexpr int64_t kLeastFetchBytes = 64 << 10;
constexpr int64_t kMostFetchBytes = 4 << 20;
constexpr int64_t kMostAheadBytes = 16 << 20;

class RangedInput final : public DistantFile {
 public:
  RangedInput(int64_t size, std::string head, RangeFetcher fetch, RemoteOptions options)
      : size_(size), head_(std::move(head)), fetch_(std::move(fetch)), options_(std::move(options)) {}

  int64_t size() const override { return size_; }

  void WillRead(int64_t offset, int64_t bytes) override {
    if (offset < 0 || offset >= size_ || bytes <= 0) return;
    // A reader that goes back has given up what it announced before.
    if (!std::exchange(announcing_, true) && offset <= last_announced_) announced_.clear();
    last_announced_ = offset;
    announced_[offset] = offset + std::min(bytes, size_ - offset);
  }

  void ReadAt(int64_t offset, std::span<char> into) override {
    if (offset < 0 || offset > size_ || std::ssize(into) > size_ - offset) {
      throw Error(ErrorKind::kIo, Formatted("it ends early, at byte {}", size_));
    }
    if (std::exchange(announcing_, false)) FetchAnnounced();
    const int64_t end = offset + std::ssize(into);
    const auto range = RangeAt(offset);
    if (range != announced_.end()) {
      const int64_t range_end = range->second;
      FetchAhead(offset, std::max(end, std::min(range_end, end + reach_bytes_)));
      announced_.erase(range);
      if (end < range_end) announced_[end] = range_end;
    } else {
      GoOn(offset, end);
    }
    while (!into.empty()) {
      const size_t count = ReadSome(offset, into);
      into = into.subspan(count);
      offset += static_cast<int64_t>(count);
    }
  }

 private:
  struct Piece {
    Piece(int64_t size, Allowance::Share taken)
        : share(std::move(taken)), bytes(std::make_unique_for_overwrite<char[]>(size)), unread(size), length(size) {}
    Piece(const Piece&) = delete;
    Piece& operator=(const Piece&) = delete;
    ~Piece() {
      unwanted = true;
      if (fetched.valid()) fetched.wait();
    }

    Allowance::Share share;
    std::unique_ptr<char[]> bytes;
    int64_t unread;
    int64_t length;
    std::atomic<bool> unwanted = false;
    std::shared_future<void> fetched;
  };

  std::map<int64_t, int64_t>::iterator RangeAt(int64_t offset) {
    const auto after = announced_.upper_bound(offset);
    return after != announced_.begin() && std::prev(after)->second > offset ? std::prev(after) : announced_.end();
  }

  std::map<int64_t, Piece>::iterator PieceAt(int64_t offset) {
    const auto after = pieces_.upper_bound(offset);
    if (after == pieces_.begin()) return pieces_.end();
    const auto piece = std::prev(after);
    return piece->first + piece->second.length > offset ? piece : pieces_.end();
  }

  // The start of each range. Small ones that lie together share a request.
  void FetchAnnounced() {
    std::erase_if(pieces_, [&](const auto& piece) {
      const auto after = announced_.lower_bound(piece.first + piece.second.length);
      return after == announced_.begin() || std::prev(after)->second <= piece.first;
    });
    reach_bytes_ = std::max(kLeastFetchBytes, kMostAheadBytes / std::ssize(announced_));
    piece_bytes_ = std::min(reach_bytes_, kMostFetchBytes);
    int64_t from = 0;
    int64_t to = 0;
    for (const auto& [start, end] : announced_) {
      if (start > to + kLeastFetchBytes) {
        FetchAhead(from, to);
        from = start;
      }
      to = std::max(to, std::min(end, start + reach_bytes_));
    }
    FetchAhead(from, to);
  }

  // The further a reader has gone straight on, the further it is likely to.
  void GoOn(int64_t offset, int64_t end) {
    const bool straight = offset >= last_start_ && offset <= last_end_ + kLeastFetchBytes;
    if (!straight) run_start_ = offset;
    last_start_ = offset;
    last_end_ = end;
    if (announced_.empty()) {
      std::erase_if(pieces_, [&](const auto& piece) {
        return piece.first + piece.second.length <= offset || piece.first > end + 2 * kMostAheadBytes;
      });
    }
    const int64_t ahead = std::min(offset - run_start_, kMostAheadBytes);
    // Topping up by a little at a time would make many small requests.
    if (ahead > 0 && PieceAt(std::min(end + ahead / 2, size_ - 1)) == pieces_.end()) {
      FetchAhead(offset, end + std::max(ahead, kLeastFetchBytes));
    } else if (end - offset > kMostFetchBytes) {
      FetchAhead(offset, end);
    }
  }

  // Starts on what is missing of a range, as far as there is memory.
  void FetchAhead(int64_t from, int64_t to) {
    to = std::min(to, size_);
    for (from = std::max(from, std::ssize(head_)); from < to;) {
      if (const auto known = PieceAt(from); known != pieces_.end()) {
        from = known->first + known->second.length;
        continue;
      }
      const auto range = RangeAt(from);
      const int64_t end = range == announced_.end() ? to : std::max(to, range->second);
      const int64_t bytes = std::min({end - from, GapAt(from), piece_bytes_});
      std::optional<Allowance::Share> share = options_.transfers->ahead.TryTake(bytes);
      if (!share) return;
      Piece& piece = pieces_.try_emplace(from, bytes, std::move(*share)).first->second;
      piece.fetched = options_.transfers->Start([this, from, &piece] {
        if (!piece.unwanted) fetch_(from, {piece.bytes.get(), static_cast<size_t>(piece.length)});
      });
      from += bytes;
    }
  }

  // The bytes before the next piece.
  int64_t GapAt(int64_t offset) const {
    const auto next = pieces_.upper_bound(offset);
    return (next == pieces_.end() ? size_ : next->first) - offset;
  }

  size_t ReadSome(int64_t offset, std::span<char> into) {
    if (offset < std::ssize(head_)) return head_.copy(into.data(), into.size(), offset);
    if (const auto found = PieceAt(offset); found != pieces_.end()) {
      Piece& piece = found->second;
      piece.fetched.get();
      const int64_t count = std::min(std::ssize(into), found->first + piece.length - offset);
      std::memcpy(into.data(), piece.bytes.get() + (offset - found->first), count);
      piece.unread -= count;
      if (piece.unread <= 0) pieces_.erase(found);
      return count;
    }
    if (offset < near_start_ || offset >= near_start_ + std::ssize(near_)) {
      const int64_t count = std::min(std::ssize(into), GapAt(offset));
      if (count >= kLeastFetchBytes) {
        fetch_(offset, into.first(count));
        return count;
      }
      // Near the end it is a footer, which is read backwards.
      const int64_t start = std::max<int64_t>(0, std::min(offset, size_ - kLeastFetchBytes));
      std::string bytes(std::min(kLeastFetchBytes, size_ - start), '\0');
      fetch_(start, bytes);
      near_ = std::move(bytes);
      near_start_ = start;
    }
    return near_.copy(into.data(), into.size(), offset - near_start_);
  }

  int64_t size_;
  std::string head_;
  RangeFetcher fetch_;
  RemoteOptions options_;
  std::string near_;  // What came with the last small read.
  int64_t near_start_ = 0;
  int64_t run_start_ = 0;
  int64_t last_start_ = 0;
  int64_t last_end_ = 0;
  bool announcing_ = false;
  int64_t last_announced_ = 0;
  int64_t piece_bytes_ = kMostFetchBytes;
  int64_t reach_bytes_ = 0;               // How far ahead each announced range is fetched.
  std::map<int64_t, int64_t> announced_;  // From where each has been read to, to its end.
  std::map<int64_t, Piece> pieces_;       // By start. They do not overlap.
};

}  // namespace

std::unique_ptr<InputFile> MakeRangedInput(int64_t size, std::string head, RangeFetcher fetch,
                                           const RemoteOptions& options) {
  return std::make_unique<RangedInput>(size, std::move(head), std::move(fetch), options);
}

}  // namespace penstock
