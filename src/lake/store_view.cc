#include "lake/store_view.h"

#include <algorithm>

#include "core/parallel.h"

namespace penstock {

template <class Answer>
Answer StoreView::Ask(Answers<Answer>& answers, Answer (Store::*question)(const std::string&),
                      const std::string& path) {
  if (!capabilities().remote()) return std::invoke(question, store_, path);
  std::unique_lock lock(mutex_);
  std::shared_future<Answer>& answer = answers[path];
  if (!answer.valid()) answer = std::async(std::launch::deferred, question, store_, path);
  const std::shared_future<Answer> own = answer;
  lock.unlock();
  return own.get();
}

void StoreView::LookAgain(const std::vector<std::string>& paths, const std::vector<std::string>& directories) {
  entries_.clear();
  listings_.clear();
  trees_.clear();
  const size_t questions = capabilities().remote() ? paths.size() + directories.size() : 0;
  ForEachInParallel(questions, questions, [&](size_t item, size_t) {
    try {
      if (item < paths.size()) {
        Ask(entries_, &Store::Stat, paths[item]);
      } else {
        List(directories[item - paths.size()]);
      }
    } catch (const Error&) {  // Whoever needs the answer gets it.
    }
  });
}

const std::vector<Entry>* StoreView::Listed(const std::string& directory) {
  std::unique_lock lock(mutex_);
  const auto found = listings_.find(directory);
  if (found == listings_.end()) return nullptr;
  const std::shared_future<std::vector<Entry>> listing = found->second;
  lock.unlock();
  try {
    return &listing.get();
  } catch (const Error&) {
    return nullptr;
  }
}

std::optional<Entry> StoreView::Stat(const std::string& path) {
  const std::string name = BaseName(path);
  if (const std::vector<Entry>* beside = ParentPath(path) == path ? nullptr : Listed(ParentPath(path))) {
    const auto found = std::ranges::lower_bound(*beside, name, {}, &Entry::name);
    return found != beside->end() && found->name == name ? std::optional(*found) : std::nullopt;
  }
  // A file of HDFS lists as itself.
  if (const std::vector<Entry>* inside = Listed(path);
      inside != nullptr && !inside->empty() && capabilities().objects) {
    return Entry{name, EntryKind::kDirectory};
  }
  return Ask(entries_, &Store::Stat, path);
}

std::vector<Entry> StoreView::List(const std::string& directory) { return Ask(listings_, &Store::List, directory); }

std::vector<Entry> StoreView::ListTree(const std::string& directory) {
  return Ask(trees_, &Store::ListTree, directory);
}

}  // namespace penstock
