#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "store/digest.h"
#include "store/hdfs/name_node.h"
#include "store/remote/transfers.h"

namespace penstock {

// Streams one new file to a DataNode. When an upload is cut, HDFS keeps what came as a file
// that looks whole, so the path must be a hidden one. For one thread at a time.
class HdfsUpload {
 public:
  // With `transfers` it keeps the latest bytes in their memory, and goes on after a cut. Otherwise that is a
  // PassingError, for a caller that can give all the bytes again. `details` has a block size.
  HdfsUpload(NameNode& node, std::string address, const FileDetails& details, std::optional<int64_t> bytes,
             Transfers* transfers);

  void Append(std::string_view bytes);
  // Closes the file for now, if it holds memory that others need.
  void Rest();
  // Closes the file, and throws unless HDFS holds just these bytes.
  void Finish();

 private:
  struct Segment {
    std::string bytes;
    std::optional<Allowance::Share> share;
  };

  void AddSegment();
  void SendKept(bool close);
  void Start();
  void FindWhereItWasCut();
  void Send(std::string_view bytes);
  void Close();
  bool HoldsTheBytes();

  NameNode* node_;
  std::string address_;
  std::optional<int64_t> expected_bytes_;
  Transfers* transfers_;
  HdfsCall create_;
  HdfsCall append_;
  Digest as_hdfs_;
  Digest as_read_ = Digest::Fastest();
  std::unique_ptr<HttpUpload> upload_;
  std::deque<Segment> kept_;
  int64_t kept_from_ = 0;
  int64_t sent_ = 0;
  int64_t size_ = 0;
  bool created_ = false;
  bool in_doubt_ = false;  // A try failed, so the file may end before `sent_`.
};

}  // namespace penstock
