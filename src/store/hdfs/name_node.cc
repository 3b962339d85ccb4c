#include "store/hdfs/name_node.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

using Json = nlohmann::json;

// What a server says of an operation that it does not have.
const std::vector<std::string> kUnknownOperation = {"IllegalArgumentException", "UnsupportedOperationException",
                                                    "QueryParamException"};

[[noreturn]] void ThrowMalformedAnswer(const HdfsCall& call) {
  throw Error(ErrorKind::kIo, Formatted("cannot {} {}: the answer is not one of WebHDFS", call.verb, call.address));
}

template <class Reader>
auto ReadAnswer(const HdfsCall& call, const HdfsReply& reply, Reader read) {
  try {
    return read(Json::parse(reply.http.body));
  } catch (const Json::exception&) {
    ThrowMalformedAnswer(call);
  }
}

HdfsStatus ReadStatus(const HdfsCall& call, const Json& json) {
  HdfsStatus status{.entry = {.name = json.at("pathSuffix"), .bytes = json.at("length")},
                    .id = json.value("fileId", int64_t{0}),
                    .has_acl = json.value("aclBit", false),
                    .encrypted = json.value("encBit", false),
                    .striped = json.value("ecBit", false)};
  Entry& entry = status.entry;
  if (entry.bytes < 0 || entry.name.contains('/') || entry.name == "." || entry.name == "..")
    ThrowMalformedAnswer(call);
  const std::string type = json.at("type");
  if (type != "FILE") entry.kind = type == "DIRECTORY" ? EntryKind::kDirectory : EntryKind::kOther;
  const std::string octal = json.at("permission");
  int permissions = 0;
  std::from_chars(octal.data(), octal.data() + octal.size(), permissions, 8);
  const int64_t modified_ms = json.at("modificationTime");
  entry.details = {modified_ms, permissions & 01777, json.at("owner"), json.at("group")};
  if (const int64_t bytes = json.value("blockSize", int64_t{0}); bytes > 0) entry.details.block_bytes = bytes;
  if (const int copies = json.value("replication", 0); copies > 0) entry.details.replication = copies;
  entry.version = Formatted("{:x}.{:x}", status.id, modified_ms);
  return status;
}

int64_t ServerTime(const HdfsReply& reply) {
  std::tm time{};
  if (::strptime(reply.http.Header("date").c_str(), "%a, %d %b %Y %T GMT", &time) == nullptr) return 0;
  return ::timegm(&time) * 1000;
}

}  // namespace

const HdfsDefaults& NameNode::defaults() {
  const std::scoped_lock lock(mutex_);
  if (defaults_) return *defaults_;
  const HdfsCall call{"ask for the settings of", "/", "GET", "GETSERVERDEFAULTS", {}, kUnknownOperation};
  const HdfsReply reply = session_.Call(call);
  if (!reply.exception.empty()) return defaults_.emplace();
  const HdfsDefaults given = ReadAnswer(call, reply, [](const Json& json) {
    const Json& all = json.at("FsServerDefaults");
    return HdfsDefaults{all.at("blockSize"), all.at("bytesPerChecksum"),
                        all.at("checksumType") == 1 ? "crc32" : "crc32c"};
  });
  if (given.block_bytes <= 0 || given.chunk_bytes <= 0) ThrowMalformedAnswer(call);
  return defaults_.emplace(given);
}

std::optional<HdfsStatus> NameNode::Status(const std::string& address) {
  const HdfsCall call{"look at", address, "GET", "GETFILESTATUS", {}, {kHdfsNotFound}};
  const HdfsReply reply = session_.Call(call);
  if (!reply.exception.empty()) return std::nullopt;
  HdfsStatus status =
      ReadAnswer(call, reply, [&](const Json& json) { return ReadStatus(call, json.at("FileStatus")); });
  status.entry.name = BaseName(HdfsPath(address));
  return status;
}

std::optional<HdfsListing> NameNode::List(const std::string& address) {
  HdfsListing listing;
  for (bool more = true; more;) {
    const bool paged = lists_in_pages_;
    HdfsCall call{"list", address, "GET", paged ? "LISTSTATUS_BATCH" : "LISTSTATUS", {}, {kHdfsNotFound}};
    if (paged && listing.entries.empty()) call.expected.append_range(kUnknownOperation);
    if (!paged) listing.entries.clear();
    const std::string after = listing.entries.empty() ? "" : listing.entries.back().name;
    if (!after.empty()) call.query["startafter"] = after;
    const HdfsReply reply = session_.Call(call);
    if (reply.exception == kHdfsNotFound) return std::nullopt;
    if (!reply.exception.empty()) {
      lists_in_pages_ = false;
      continue;
    }
    listing.server_ms = ServerTime(reply);
    more = ReadAnswer(call, reply, [&](const Json& json) {
      const Json& page = paged ? json.at("DirectoryListing").at("partialListing") : json;
      for (const Json& each : page.at("FileStatuses").at("FileStatus"))
        listing.entries.push_back(ReadStatus(call, each).entry);
      return paged && json.at("DirectoryListing").at("remainingEntries") != 0;
    });
    if (more && (listing.entries.empty() || listing.entries.back().name == after)) ThrowMalformedAnswer(call);
  }
  // The server's order is that of signed bytes.
  std::ranges::sort(listing.entries, {}, &Entry::name);
  return listing;
}

std::vector<std::string> NameNode::AclEntries(const std::string& address) {
  const HdfsCall call{"look at", address, "GET", "GETACLSTATUS"};
  return ReadAnswer(call, session_.Call(call), [](const Json& json) {
    return json.at("AclStatus").at("entries").get<std::vector<std::string>>();
  });
}

std::optional<std::string> NameNode::Checksum(const std::string& address) {
  HdfsCall call{"check", address, "GET", "GETFILECHECKSUM", {}, kUnknownOperation};
  call.expected.emplace_back("IOException");  // Such as for a file that is still open.
  const HdfsReply reply = session_.Call(call);
  if (!reply.exception.empty()) return std::nullopt;
  return ReadAnswer(call, reply, [](const Json& json) -> std::optional<std::string> {
    if (!json.contains("FileChecksum") || json["FileChecksum"].is_null()) return std::nullopt;
    const std::string algorithm = json["FileChecksum"].at("algorithm");
    // The bytes of a chunk, the chunks of a block (0 for a file of one block), and the MD5.
    const std::string bytes = FromHex(json["FileChecksum"].at("bytes").get<std::string>()).value_or("");
    if (!algorithm.starts_with("MD5-of-") || bytes.size() < 28) return std::nullopt;
    const uint64_t chunk = LoadBigEndian<uint32_t>(bytes.data());
    return Formatted("hdfs-{}/{}/{}:{}", algorithm.ends_with("CRC32C") ? "crc32c" : "crc32", chunk,
                     chunk * LoadBigEndian<uint64_t>(bytes.data() + 4), ToHex(bytes.substr(12, 16)));
  });
}

void NameNode::Read(const std::string& address, int64_t offset, std::span<char> into) {
  HdfsCall call{"read", address, "GET", "OPEN"};
  call.receive = [&](std::string_view bytes) {
    if (bytes.size() > into.size()) ThrowMalformedAnswer(call);
    std::memcpy(into.data(), bytes.data(), bytes.size());
    into = into.subspan(bytes.size());
    offset += std::ssize(bytes);
  };
  // A try that is cut leaves the next with only the rest to fetch.
  session_.retrier()([&] {
    call.query = {{"offset", std::to_string(offset)}, {"length", std::to_string(into.size())}};
    if (!into.empty()) session_.Try(call);
  });
  if (!into.empty()) throw Error(ErrorKind::kIo, Formatted("{} ends early, at byte {}", address, offset));
}

void NameNode::MakeDirectory(const std::string& address) {
  const HdfsCall call{"create", address, "PUT", "MKDIRS", PermissionQuery(0777, session_.cluster())};
  if (!ReadAnswer(call, session_.Call(call), [](const Json& json) { return json.at("boolean").get<bool>(); }))
    throw Error(ErrorKind::kIo, Formatted("cannot create {}: the NameNode refused", address));
}

Renamed NameNode::Rename(const std::string& from, const std::string& to, MoveRule rule) {
  // Without the option, a failure is a mere "false", and a directory at `to` takes the source inside it.
  const HdfsReply reply = session_.Call(
      {"move",
       from,
       "PUT",
       "RENAME",
       {{"destination", HdfsPath(to)}, {"renameoptions", rule == MoveRule::kOverwrite ? "OVERWRITE" : "NONE"}},
       {kHdfsNotFound, "FileAlreadyExistsException", "IOException"}});
  if (reply.exception == kHdfsNotFound)
    return reply.repeated && !Status(from) && Status(to) ? Renamed::kDone : Renamed::kNoSource;
  if (reply.exception == "FileAlreadyExistsException") return Renamed::kTargetInTheWay;
  // A directory that is not empty, or is in a file's place, has no exception of its own.
  if (!reply.exception.empty()) {
    if (reply.message.contains("is not empty") || reply.message.contains("must both be"))
      return Renamed::kTargetInTheWay;
    throw Error(ErrorKind::kIo, Formatted("cannot move a file to {}: {}", to, reply.message));
  }
  if (!reply.http.body.contains("false")) return Renamed::kDone;
  throw Error(ErrorKind::kDestination, Formatted("cannot move a file to {}: the server has no strict rename", to))
      .WithHint("write through the NameNode, and not a gateway such as HttpFS");
}

bool NameNode::Delete(const std::string& address) {
  return session_
      .Call({"remove", address, "DELETE", "DELETE", {{"recursive", "false"}}, {"PathIsNotEmptyDirectoryException"}})
      .exception.empty();
}

std::map<std::string, std::string> PermissionQuery(int permissions, const Cluster& cluster) {
  return {{"permission", Formatted("{:o}", permissions & ~cluster.umask)},
          {"unmaskedpermission", Formatted("{:o}", permissions)}};
}

}  // namespace penstock
