#include "memory_bucket.h"

#include <ranges>
#include <set>

#include "store/object/object_store.h"

namespace penstock {
namespace {

class MemoryBucket final : public Bucket {
 public:
  void FailAt(int call, FaultMode mode) {
    const std::scoped_lock lock(mutex_);
    faults_ = {.fault_call = call, .mode = mode};
    now_ms_ += 3'600'000;
  }
  bool fired() const { return faults_.fired(); }
  size_t uploads() const { return uploads_.size(); }

  Traits traits() override { return {.service = "memory", .login = ""}; }

  Entry Head(const std::string& key) override {
    return Call([&] { return Require(key).entry; });
  }

  // Pages are short, so that most listings have several.
  Page List(const PageRequest& request) override {
    return Call([&] {
      std::map<std::string, Entry> found;
      for (const auto& [key, object] : objects_) {
        if (!key.starts_with(request.prefix)) continue;
        const size_t slash = request.deep ? std::string::npos : key.find('/', request.prefix.size());
        const Entry entry = slash == std::string::npos ? object.entry : Entry{key.substr(0, slash + 1)};
        if (entry.name > request.token) found[entry.name] = entry;
      }
      Page page{{std::from_range, found | std::views::values | std::views::take(3)}, ""};
      if (found.size() > page.entries.size()) page.next = page.entries.back().name;
      return page;
    });
  }

  Fetched Get(const std::string& key, const std::string& /*version*/, int64_t offset, std::span<char> into) override {
    return Call([&] {
      const Object& object = Require(key);
      return Fetched{object.entry, object.bytes.copy(into.data(), into.size(), offset), now_ms_};
    });
  }

  std::string Put(const std::string& key, std::string_view bytes, const Tags& tags, const Precondition& when) override {
    return Call([&] { return Make(key, bytes, tags, when); });
  }

  std::unique_ptr<Parts> Start(const std::string& key, const Tags& tags, const std::string& /*aside*/) override {
    return Call([&] {
      uploads_.insert(key);
      return std::make_unique<Upload>(*this, key, tags);
    });
  }

  void Remove(std::span<const std::string> keys) override {
    Call([&] { objects_.erase(keys.front()); });
  }

  std::vector<Unfinished> ListUnfinished(const std::string& /*prefix*/) override {
    return Call([&] {
      std::vector<Unfinished> uploads;
      for (const std::string& key : uploads_) uploads.push_back({key, ""});
      return uploads;
    });
  }

  void Abort(const Unfinished& upload) override {
    Call([&] { uploads_.erase(upload.key); });
  }

 private:
  struct Object {
    Entry entry;
    std::string bytes;
  };

  // A part's receipt is its bytes.
  class Upload final : public Parts {
   public:
    Upload(MemoryBucket& bucket, std::string key, Tags tags)
        : bucket_(&bucket), key_(std::move(key)), tags_(std::move(tags)) {}

    std::string Send(size_t /*number*/, std::string_view bytes) override {
      return bucket_->Call([&] { return std::string(bytes); });
    }
    void Complete(const std::vector<std::string>& parts, const Precondition& when) override {
      bucket_->Call([&] {
        if (bucket_->uploads_.erase(key_) == 0) throw BucketFailure(404, "NoSuchUpload", "");
        bucket_->Make(key_, parts | std::views::join | std::ranges::to<std::string>(), tags_, when);
      });
    }
    void Release() override { bucket_->Abort({key_, ""}); }

   private:
    MemoryBucket* bucket_;
    std::string key_;
    Tags tags_;
  };

  // The faults are of a kind that is not retried, so that they reach the commit.
  template <class Effect>
  auto Call(Effect effect) -> decltype(effect()) {
    const std::scoped_lock lock(mutex_);
    return faults_.Call(effect, BucketFailure(400, "", "injected fault"));
  }

  const Object& Require(const std::string& key) const {
    if (!objects_.contains(key)) throw BucketFailure(404, "", "");
    return objects_.at(key);
  }

  std::string Make(const std::string& key, std::string_view bytes, const Tags& tags, const Precondition& when) {
    if ((when.absent && objects_.contains(key)) ||
        (!when.version.empty() && Require(key).entry.version != when.version)) {
      throw BucketFailure(412, "", "");
    }
    const Entry entry{.name = key,
                      .bytes = std::ssize(bytes),
                      .version = std::to_string(++versions_),
                      .details = FileDetails{.modified_ms = now_ms_, .tags = tags}};
    objects_[key] = {entry, std::string(bytes)};
    return entry.version;
  }

  std::mutex mutex_;
  Faults faults_;
  std::map<std::string, Object> objects_;
  std::set<std::string> uploads_;
  int versions_ = 0;
  int64_t now_ms_ = 0;
};

class FaultyObjectStore final : public FaultyStore {
 public:
  FaultyObjectStore() {
    auto bucket = std::make_unique<MemoryBucket>();
    bucket_ = bucket.get();
    // With no memory to wait in, all but one of a commit's files go as uploads in parts.
    store_ = MakeObjectStore(root(), std::move(bucket), {&cancel_, std::make_shared<Transfers>(0)});
  }

  Store& store() override { return *store_; }
  std::string root() const override { return "mem://bucket"; }
  void FailAt(int call, FaultMode mode) override { bucket_->FailAt(call, mode); }
  bool fired() const override { return bucket_->fired(); }
  void CutPower(Survival /*survival*/) override {}
  size_t unfinished_uploads() const override { return bucket_->uploads(); }

 private:
  CancelToken cancel_;
  MemoryBucket* bucket_;
  std::unique_ptr<Store> store_;
};

}  // namespace

std::unique_ptr<FaultyStore> MakeFaultyObjectStore() { return std::make_unique<FaultyObjectStore>(); }

}  // namespace penstock
