#include "store/object/object_lease.h"

#include "core/formatted.h"
#include "store/remote/lease.h"

namespace penstock {
namespace {

class LeaseObject final : public LeaseFile {
 public:
  LeaseObject(Link& link, std::string key) : link_(&link), key_(std::move(key)) {}

  std::optional<Seen> Read() override {
    std::string text(256, '\0');
    try {
      const Fetched fetched = link_->Ask("read", key_, [&] { return link_->bucket().Get(key_, "", 0, text); });
      text.resize(fetched.bytes);
      // Both times are in whole seconds.
      const int64_t age_ms = fetched.server_ms - fetched.entry.details.modified_ms.value_or(0) - 1000;
      return Seen{std::move(text), fetched.entry.version, static_cast<double>(age_ms) / 1000};
    } catch (const RefusedRequest& refusal) {
      if (refusal.absent()) return std::nullopt;
      if (refusal.status() != 416) throw;
      return link_->Head(key_).transform([](const Entry& empty) { return Seen{"", empty.version}; });
    }
  }

  std::optional<std::string> Write(const std::string& text, const std::optional<std::string>& version) override {
    const Tags tags = Link::Marked({});
    const auto put = [&](const Precondition& when) { return link_->bucket().Put(key_, text, tags, when); };
    return written_ = link_->Write(key_, tags, {.absent = !version, .version = version.value_or("")}, put);
  }

  // Not every service has a conditional removal, so a second try must not take away the next holder's lease.
  void Remove() override {
    bool tried = false;
    link_->Ask("remove", key_, [&] {
      if (!std::exchange(tried, true) || link_->bucket().Head(key_).version == written_) {
        link_->bucket().Remove({&key_, 1});
      }
    });
  }

 private:
  Link* link_;
  std::string key_;
  std::optional<std::string> written_;
};

// `key` must exist.
bool IgnoresConditions(Link& link, const std::string& key) {
  try {
    link.Ask("write", key, [&] { return link.bucket().Put(key, "", {}, {.absent = true}); });
    return true;
  } catch (const RefusedRequest& refusal) {
    if (refusal.status() == 412 || refusal.status() == 409) return false;
    throw;
  }
}

[[noreturn]] void RefuseServer(const Link& link) {
  throw Error(ErrorKind::kDestination,
              Formatted("the server of {} has no conditional writes, so it cannot keep two writers apart", link.root()))
      .WithHint("if no two runs will ever write to one table at once, set PENSTOCK_ONE_WRITER=true");
}

}  // namespace

std::unique_ptr<StoreLock> TryObjectLease(Link& link, const std::string& key) {
  try {
    std::unique_ptr<StoreLock> lease = TryLease(std::make_unique<LeaseObject>(link, key), JoinPath(link.root(), key));
    if (!lease) return nullptr;
    if (link.TakeDoubt() && IgnoresConditions(link, key)) RefuseServer(link);
    return link.Guard(std::move(lease));
  } catch (const RefusedRequest& refusal) {
    if (refusal.status() == 501) RefuseServer(link);
    throw;
  }
}

}  // namespace penstock
