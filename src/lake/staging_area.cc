#include "lake/staging_area.h"

#include <filesystem>
#include <ranges>

#include "core/error.h"
#include "core/parallel.h"

namespace penstock {

std::string StagingArea::scratch_directory() const {
  return store_->capabilities().remote() ? std::filesystem::temp_directory_path().string() : directory_;
}

OutputStream& StagingArea::Create(const std::string& staged, const std::string& destined) {
  const Capabilities can = store_->capabilities();
  std::unique_ptr<OutputStream> file;
  if (can.remote()) {
    file = can.objects ? store_->BeginIn(directory_, destined) : store_->Begin(staged, {}, std::nullopt);
  } else {
    file = store_->Create(staged);
  }
  const std::scoped_lock lock(mutex_);
  return *(files_[staged] = std::move(file));
}

void StagingArea::Close(const std::string& staged) {
  if (store_->capabilities().remote()) return Pending(staged).Close();
  Take(staged);
}

void StagingArea::Settle(std::span<const std::string> staged) {
  const Capabilities can = store_->capabilities();
  if (!can.remote()) return store_->Sync(staged);
  ForEachInParallel(staged.size(), can.objects ? 1 : can.calls_at_once, [&](size_t item, size_t) {
    const std::string& path = staged[item];
    if (can.objects) return Pending(path).Await();
    if (!Pending(path).Commit(MoveRule::kKeepExisting)) throw Error(ErrorKind::kIo, path + " exists");
    Take(path);
  });
}

void StagingArea::Place(const std::string& staged, const std::string& path, MoveRule rule) {
  if (!store_->capabilities().objects) return store_->Move(staged, path, rule);
  if (!Pending(staged).Commit(rule)) throw Error(ErrorKind::kIo, "cannot write " + path + ": it exists");
  Take(staged);
}

void StagingArea::Drop() {
  const auto staged = files_ | std::views::keys | std::ranges::to<std::vector>();
  ForEachInParallel(staged.size(), store_->capabilities().calls_at_once,
                    [&](size_t item, size_t) { Take(staged[item]); });
}

PendingFile& StagingArea::Pending(const std::string& staged) {
  const std::scoped_lock lock(mutex_);
  return dynamic_cast<PendingFile&>(*files_.at(staged));
}

std::unique_ptr<OutputStream> StagingArea::Take(const std::string& staged) {
  const std::scoped_lock lock(mutex_);
  return std::move(files_.extract(staged).mapped());
}

}  // namespace penstock
