#include "sync/landing.h"

#include <ranges>

namespace penstock {

Landing::~Landing() {
  try {
    for (const Waiting& waiting : waiting_) stranded_.push_back(waiting.aside);
    store_->RemoveAll(stranded_);
  } catch (const std::exception&) {  // The next run removes them.
  }
}

void Landing::Add(std::string aside, const FileCopy& file) {
  constexpr size_t kMostFiles = 512;
  constexpr int64_t kMostBytes = 64 << 20;
  std::unique_lock lock(mutex_);
  waiting_.push_back({std::move(aside), &file});
  waiting_bytes_ += file.source.bytes;
  directories_.insert(ParentPath(file.to));
  const bool full = waiting_.size() >= kMostFiles || waiting_bytes_ >= kMostBytes || since_batch_.seconds() >= 1;
  if (!full && !store_->capabilities().remote()) return;
  std::vector<Waiting> batch = std::exchange(waiting_, {});
  waiting_bytes_ = 0;
  since_batch_ = {};
  lock.unlock();
  MoveAll(std::move(batch));
}

void Landing::Finish() {
  MoveAll(std::exchange(waiting_, {}));
  store_->Sync(std::vector(directories_.begin(), directories_.end()));
}

void Landing::MoveAll(std::vector<Waiting> batch) {
  const auto asides = batch | std::views::transform(&Waiting::aside) | std::ranges::to<std::vector>();
  try {
    store_->Sync(asides);
    for (const Waiting& waiting : batch) Move(waiting);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    stranded_.append_range(asides);
    throw;
  }
}

void Landing::Move(const Waiting& waiting) {
  const FileCopy& file = *waiting.file;
  if (file.existing && !store_->CopyAccess(file.to, waiting.aside)) changed_owners_ = true;
  const FileDetails present{.replication = file.source.details.replication};
  if (const auto details = DetailsToSet(file.source, present, preserved_, store_->capabilities()))
    store_->SetDetails(waiting.aside, *details);
  store_->Move(waiting.aside, file.to, MoveRule::kOverwrite);
}

}  // namespace penstock
