#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "store/read_only_store.h"

namespace penstock {

// A remote store as it was seen: each question is asked once, and not at all if a listing has answered it. Failures are
// remembered too. This machine's store is always asked afresh.
class StoreView final : public ReadOnlyStore {
 public:
  explicit StoreView(Store& store) : store_(&store) {}

  // Forgets all, then looks at paths and into directories side by side.
  void LookAgain(const std::vector<std::string>& paths, const std::vector<std::string>& directories);

  Capabilities capabilities() const override { return store_->capabilities(); }
  std::string Resolve(const std::string& path) override { return store_->Resolve(path); }
  std::optional<Entry> Stat(const std::string& path) override;
  std::vector<Entry> List(const std::string& directory) override;
  std::vector<Entry> ListTree(const std::string& directory) override;
  std::unique_ptr<InputFile> Open(const std::string& path) override { return store_->Open(path); }

 private:
  template <class Answer>
  using Answers = std::map<std::string, std::shared_future<Answer>>;

  template <class Answer>
  Answer Ask(Answers<Answer>& answers, Answer (Store::*question)(const std::string&), const std::string& path);
  const std::vector<Entry>* Listed(const std::string& directory);

  Store* store_;
  std::mutex mutex_;
  Answers<std::optional<Entry>> entries_;
  Answers<std::vector<Entry>> listings_;
  Answers<std::vector<Entry>> trees_;
};

}  // namespace penstock
