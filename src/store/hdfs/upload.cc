#include "store/hdfs/upload.h"

#include <algorithm>

#include "core/formatted.h"
#include "store/hdfs/files.h"

namespace penstock {
namespace {

constexpr size_t kSegmentBytes = 1 << 20;
// More than the buffers of two sockets hold, which is what a cut loses.
constexpr size_t kMaxSegments = 16;

Digest DigestAsHdfs(const HdfsDefaults& defaults, int64_t block_bytes) {
  return Digest::Like(Formatted("hdfs-{}/{}/{}", defaults.crc, defaults.chunk_bytes, block_bytes)).value();
}

}  // namespace

HdfsUpload::HdfsUpload(NameNode& node, std::string address, const FileDetails& details, std::optional<int64_t> bytes,
                       Transfers* transfers)
    : node_(&node),
      address_(std::move(address)),
      expected_bytes_(bytes),
      transfers_(transfers),
      create_{"write", address_, "PUT", "CREATE",
              PermissionQuery(details.permissions.value_or(0666), node.session().cluster())},
      append_{"write", address_, "POST", "APPEND"},
      as_hdfs_(DigestAsHdfs(node.defaults(), details.block_bytes.value())) {
  // A DataNode that makes the parents lets anyone write to them. And it may start on a try that was given up only after
  // the next has been checked, so none may overwrite.
  create_.query.insert(
      {{"createparent", "false"}, {"overwrite", "false"}, {"blocksize", std::to_string(*details.block_bytes)}});
  if (details.replication) create_.query["replication"] = std::to_string(*details.replication);
}

void HdfsUpload::Append(std::string_view bytes) {
  as_hdfs_.Add(bytes);
  as_read_.Add(bytes);
  if (transfers_ == nullptr) {
    size_ += std::ssize(bytes);
    if (!upload_) Start();
    return Send(bytes);
  }
  while (!bytes.empty()) {
    if (kept_.empty() || kept_.back().bytes.size() == kSegmentBytes) AddSegment();
    const std::string_view piece = bytes.substr(0, kSegmentBytes - kept_.back().bytes.size());
    kept_.back().bytes += piece;
    size_ += std::ssize(piece);
    bytes.remove_prefix(piece.size());
  }
}

void HdfsUpload::AddSegment() {
  if (!kept_.empty()) SendKept(false);
  Segment segment;
  if (kept_.size() < kMaxSegments) {
    segment.share = transfers_->sending.TryTake(kSegmentBytes);
    if (!segment.share) segment.share = transfers_->held.TryTake(kSegmentBytes);
  }
  if (!segment.share && !kept_.empty()) {
    segment = std::move(kept_.front());
    kept_.pop_front();
    kept_from_ += std::ssize(segment.bytes);
    segment.bytes.clear();
  }
  segment.bytes.reserve(kSegmentBytes);
  kept_.push_back(std::move(segment));
}

void HdfsUpload::Rest() {
  if (std::ranges::all_of(kept_, [](const Segment& segment) { return segment.share.has_value(); })) return;
  // A striped file cannot be opened again.
  const std::optional<HdfsStatus> parent = node_->Status(ParentPath(address_));
  if (parent && parent->striped) return;
  SendKept(true);
  kept_.clear();
  kept_from_ = size_;
}

void HdfsUpload::Finish() {
  if (transfers_ == nullptr) {
    if (!upload_) Start();
    Close();
  } else if (!created_ || !kept_.empty()) {
    SendKept(true);
  }
  kept_.clear();
  if (!HoldsTheBytes()) throw PassingError(Formatted("{} does not hold the bytes that were sent to it", address_));
}

void HdfsUpload::SendKept(bool close) {
  node_->session().retrier()([&] {
    if (!upload_) Start();
    int64_t start = kept_from_;
    for (const Segment& segment : kept_) {
      if (sent_ < start + std::ssize(segment.bytes)) Send(std::string_view(segment.bytes).substr(sent_ - start));
      start += std::ssize(segment.bytes);
    }
    if (close) Close();
  });
}

void HdfsUpload::Start() {
  if (in_doubt_) FindWhereItWasCut();
  upload_ = node_->session().StartUpload(created_ ? append_ : create_, expected_bytes_);
  in_doubt_ = true;
}

void HdfsUpload::FindWhereItWasCut() {
  created_ = kept_from_ > 0;
  sent_ = 0;
  if (!created_) {
    node_->Delete(address_);
    return;
  }
  // The length is not final before the DataNode has closed the file, and until then nothing can be appended.
  node_->session().FinishUpload(append_, *node_->session().StartUpload(append_, 0));
  const std::optional<HdfsStatus> status = node_->Status(address_);
  sent_ = status ? status->entry.bytes : 0;
  if (sent_ >= kept_from_ && sent_ <= size_) return;
  throw Error(ErrorKind::kConnection, Formatted("the upload of {} was cut, and too much was lost", address_))
      .WithHint("run this again; with more --memory, more can be sent a second time");
}

void HdfsUpload::Send(std::string_view bytes) {
  if (!upload_->Append(bytes)) {
    Close();
    in_doubt_ = true;
    throw PassingError(Formatted("cannot write {}: the DataNode answered too soon", address_));
  }
  sent_ += std::ssize(bytes);
}

void HdfsUpload::Close() {
  node_->session().FinishUpload(create_, *std::exchange(upload_, nullptr));
  created_ = true;
  in_doubt_ = false;
}

bool HdfsUpload::HoldsTheBytes() {
  const auto hex = [](const std::string& checksum) { return checksum.substr(checksum.find(':') + 1); };
  if (size_ > 0 && hex(node_->Checksum(address_).value_or("")) == hex(as_hdfs_.Finish())) return true;
  // HDFS sums an encrypted or a striped file in ways that cannot be followed here.
  constexpr int64_t kReadBytes = 4 << 20;
  const std::optional<HdfsStatus> status = node_->Status(address_);
  return status && status->entry.bytes == size_ &&
         DigestRange(*OpenHdfsFile(*node_, address_, size_), 0, size_, kReadBytes) == as_read_.Finish();
}

}  // namespace penstock
