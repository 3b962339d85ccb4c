#include "store/object/link.h"

#include <mutex>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr const char* kMarkTag = "penstockwrite";

// A server's words, as far as they fit on a line.
std::string Printable(std::string_view text) {
  std::string line(Trim(text.substr(0, std::min<size_t>(text.find('\n'), 200))));
  std::erase_if(line, [](char c) { return c < ' ' || c > '~'; });
  return line;
}

}  // namespace

class Link::Guarding final : public StoreLock {
 public:
  Guarding(Link& link, std::unique_ptr<StoreLock> lease) : link_(&link), lease_(std::move(lease)) {
    const std::scoped_lock lock(link_->mutex_);
    link_->leases_.insert(lease_.get());
  }
  Guarding(const Guarding&) = delete;
  Guarding& operator=(const Guarding&) = delete;

  ~Guarding() override {
    const std::scoped_lock lock(link_->mutex_);
    link_->leases_.erase(lease_.get());
  }

  void Check() override { lease_->Check(); }
  bool taken_over() const override { return lease_->taken_over(); }

 private:
  Link* link_;
  std::unique_ptr<StoreLock> lease_;
};

Link::Link(std::string root, std::unique_ptr<Bucket> bucket, RemoteOptions options)
    : root_(std::move(root)),
      bucket_(std::move(bucket)),
      options_(std::move(options)),
      retrier_(*options_.cancel),
      one_writer_(Environment("PENSTOCK_ONE_WRITER") == "true") {}

void Link::Throw(std::string_view verb, const std::string& key, const BucketFailure& failure) {
  const int status = failure.status;
  const std::string start = Formatted("cannot {} {}", verb, JoinPath(root_, key));
  if (status == 0) throw PassingError(Formatted("{}: {}", start, Printable(failure.text)));
  retrier_.Answered();
  const std::string code = Formatted("HTTP {}{}{}", status, failure.code.empty() ? "" : " ", Printable(failure.code));
  if (failure.no_bucket) {
    throw RefusedRequest(Error(ErrorKind::kIo, Formatted("{} does not exist ({})", root_, code))
                             .WithHint("check its name and the endpoint; penstock makes no buckets or containers"),
                         0);
  }
  // The words of such an answer may quote the request's credentials.
  if (status == 401 || status == 403 || failure.code.contains("Token") || failure.code.contains("Auth")) {
    throw RefusedRequest(Error(ErrorKind::kConnection, Formatted("{}: access is denied ({})", start, code))
                             .WithHint(bucket_->traits().login),
                         403);
  }
  const std::string words = Printable(failure.text);
  Error error(ErrorKind::kIo, words.empty() ? start + ": " + code : Formatted("{}: {} ({})", start, words, code));
  if (IsPassingStatus(status)) throw PassingError(std::move(error));
  throw RefusedRequest(std::move(error), status);
}

void Link::Change(std::string_view verb, const std::string& key, const std::function<void()>& request) {
  Ask(verb, key, [&] {
    CheckLeases();
    request();
  });
}

std::optional<Entry> Link::Head(const std::string& key) {
  try {
    return Ask("look at", key, [&] { return bucket_->Head(key); });
  } catch (const RefusedRequest& refusal) {
    if (refusal.absent()) return std::nullopt;
    throw;
  }
}

Tags Link::Marked(Tags tags) {
  tags[kMarkTag] = RandomHex(32);
  return tags;
}

std::optional<std::string> Link::Write(const std::string& key, const Tags& tags, const Precondition& when,
                                       const std::function<std::string(const Precondition&)>& write) {
  const bool conditional = when.absent || !when.version.empty();
  if (conditional && one_writer_ && Head(key).value_or(Entry()).version != when.version) return std::nullopt;
  try {
    return Ask("write", key, [&] { return write(one_writer_ ? Precondition() : when); });
  } catch (const RefusedRequest& refusal) {
    const bool conflict = refusal.status() == 412 || (refusal.status() == 409 && when.absent);
    // Even a first try may have been sent twice, by libcurl.
    if (std::optional<Entry> found = conflict || refusal.absent() ? Head(key) : std::nullopt) {
      if (found->details.tags[kMarkTag] == tags.at(kMarkTag)) return found->version;
    }
    if ((conditional && conflict) || (refusal.absent() && !when.version.empty())) return std::nullopt;
    throw;
  }
}

std::unique_ptr<StoreLock> Link::Guard(std::unique_ptr<StoreLock> lease) {
  return std::make_unique<Guarding>(*this, std::move(lease));
}

void Link::CheckLeases() {
  const std::shared_lock lock(mutex_);
  for (StoreLock* const lease : leases_) lease->Check();
}

}  // namespace penstock
