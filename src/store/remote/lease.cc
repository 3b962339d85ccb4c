#include "store/remote/lease.h"

#include <charconv>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>

#include "core/formatted.h"
#include "core/text.h"
#include "store/remote/retry.h"

namespace penstock {
namespace {

// Unlike the steady clock, this goes on while the machine sleeps.
double SecondsSinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

// The file says "SECONDS HOLDER COUNT". The count makes each renewal a new version even where that is a hash.
class Lease final : public StoreLock {
 public:
  Lease(std::unique_ptr<LeaseFile> file, std::string path)
      : file_(std::move(file)),
        path_(std::move(path)),
        seconds_(SecondsSetting("PENSTOCK_LEASE_SECONDS", 30)),
        holder_(Formatted("{} {} ", seconds_, RandomHex(32))) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() override {
    renewer_ = {};
    try {
      if (!taken_) return;
      Check();
      file_->Remove();
    } catch (const std::exception&) {  // It runs out by itself.
    }
  }

  bool Take() {
    if (!Write()) {
      const std::optional<LeaseFile::Seen> seen = file_->Read();
      if (!seen) return false;
      // One that says no time, such as a local table's lock that was copied here, was never a lease.
      double seconds = 0;
      std::from_chars(seen->text.data(), seen->text.data() + seen->text.size(), seconds);
      if (seconds > 0 && seen->age_seconds < seconds) return false;
      version_ = seen->version;
      taken_over_ = true;
      if (!Write()) return false;
    }
    taken_ = true;
    renewer_ = std::jthread([this](const std::stop_token& stop) { KeepRenewing(stop); });
    return true;
  }

  void Check() override {
    if (Fresh()) return;
    const std::scoped_lock lock(mutex_);
    // However late it is, a renewal that succeeds shows that nobody has taken it.
    while (!Fresh()) {
      if (version_ && Write()) return;
      throw Error(ErrorKind::kBusy, Formatted("another run took the lock {} while this one was held up", path_))
          .WithHint("run this again; on a slow network, raise PENSTOCK_LEASE_SECONDS");
    }
  }

  bool taken_over() const override { return taken_over_; }

  void MovedTo(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    file_->MovedTo(path);
    // A renewal may have missed the file on its way, so the next one looks at whose it is.
    version_ = "";
    in_doubt_ = true;
  }

 private:
  bool Fresh() const { return SecondsSinceBoot() < fresh_until_; }

  bool Write() {
    const double before = SecondsSinceBoot();
    // A renewal that seemed to fail may have taken effect. And some servers let a write for one version make a file
    // that has gone, as ours has if another run took it and has finished.
    if (in_doubt_ || (taken_ && !Fresh())) {
      const std::optional<LeaseFile::Seen> seen = file_->Read();
      version_ = seen && seen->text.starts_with(holder_) ? std::optional(seen->version) : std::nullopt;
      if (!version_) fresh_until_ = 0;
      if (!version_) return false;
    }
    in_doubt_ = true;
    version_ = file_->Write(Formatted("{}{}\n", holder_, ++writes_), version_);
    in_doubt_ = false;
    fresh_until_ = version_ ? before + seconds_ / 2 : 0;
    return version_.has_value();
  }

  void KeepRenewing(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    const std::chrono::duration<double> pause(seconds_ / 6);
    while (!never.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
      try {
        if (version_) Write();
      } catch (const std::exception&) {  // Check() finds out whether it mattered.
      }
    }
  }

  std::unique_ptr<LeaseFile> file_;
  std::string path_;
  double seconds_;
  std::string holder_;
  std::mutex mutex_;
  std::optional<std::string> version_;  // Nothing unless it is ours, as far as is known.
  std::atomic<double> fresh_until_ = 0;
  int64_t writes_ = 0;
  bool in_doubt_ = false;
  bool taken_ = false;
  bool taken_over_ = false;
  std::jthread renewer_;
};

}  // namespace

std::unique_ptr<StoreLock> TryLease(std::unique_ptr<LeaseFile> file, const std::string& path) {
  auto lease = std::make_unique<Lease>(std::move(file), path);
  return lease->Take() ? std::move(lease) : nullptr;
}

}  // namespace penstock
