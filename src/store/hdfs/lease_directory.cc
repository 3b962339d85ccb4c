#include "store/hdfs/lease_directory.h"

#include "core/text.h"
#include "store/pending_name.h"
#include "store/remote/lease.h"

namespace penstock {
namespace {

// HDFS cannot write a file on a condition, but a rename needs its source. So the lease is a directory with one entry,
// whose name is both the text and the version. Each rename sets the directory's time by the NameNode's clock.
class LeaseDirectory final : public LeaseFile {
 public:
  LeaseDirectory(NameNode& node, std::string address) : node_(&node), address_(std::move(address)) {}

  std::optional<Seen> Read() override {
    const std::optional<HdfsListing> listing = node_->List(address_);
    // It is asked for second, so that it is no older than the name.
    const std::optional<HdfsStatus> status = node_->Status(address_);
    if (!listing || !status) return std::nullopt;
    const std::string name = listing->entries.empty() ? "" : listing->entries.front().name;
    const int64_t age_ms = listing->server_ms - status->entry.details.modified_ms.value_or(0);
    return Seen{FromHex(name).value_or(""), name, static_cast<double>(age_ms) / 1000};
  }

  std::optional<std::string> Write(const std::string& text, const std::optional<std::string>& version) override {
    const std::string name = ToHex(text);
    // With no name it is a plain file that was copied here, or a directory that its holder was leaving.
    if (version == "") node_->Delete(address_);
    const bool done = version.value_or("").empty() ? Create(name) : Rename(*version, name);
    if (!done) return std::nullopt;
    return name_ = name;
  }

  void Remove() override {
    node_->Delete(JoinPath(address_, name_));
    node_->Delete(address_);
  }

  void MovedTo(const std::string& path) override { address_ = path; }

 private:
  bool Rename(const std::string& from, const std::string& to) {
    return node_->Rename(JoinPath(address_, from), JoinPath(address_, to), MoveRule::kKeepExisting) == Renamed::kDone;
  }

  bool Create(const std::string& name) {
    if (node_->Status(address_) || !node_->Status(ParentPath(address_))) return false;
    const std::string aside = PendingPathBeside(address_);
    // Nothing is there yet, so this throws only on a server whose renames could not keep two writers apart.
    node_->Rename(aside, address_, MoveRule::kKeepExisting);
    node_->MakeDirectory(JoinPath(aside, name));
    if (node_->Rename(aside, address_, MoveRule::kKeepExisting) == Renamed::kDone) return true;
    node_->Delete(JoinPath(aside, name));
    node_->Delete(aside);
    return false;
  }

  NameNode* node_;
  std::string address_;
  std::string name_;
};

}  // namespace

std::unique_ptr<StoreLock> TryHdfsLease(NameNode& node, const std::string& address) {
  return TryLease(std::make_unique<LeaseDirectory>(node, address), address);
}

}  // namespace penstock
