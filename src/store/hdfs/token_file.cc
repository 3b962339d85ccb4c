#include "store/hdfs/token_file.h"

#include <netdb.h>
#include <simdutf.h>

#include <array>
#include <bit>
#include <memory>
#include <set>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"
#include "store/local_store.h"

namespace penstock {
namespace {

// The identifier, the password, the kind and the service.
using Token = std::array<std::string_view, 4>;

class TokenBytes {
 public:
  explicit TokenBytes(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) throw Error(ErrorKind::kUsage, "it ends early");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint8_t Byte() { return Take(1).front(); }

  // Hadoop's: a byte below 128 is the number, and any other counts the bytes that hold it.
  uint64_t WritableNumber() {
    const int first = Byte();
    if (first < 0x80) return first;
    uint64_t number = 0;
    for (int count = 0x90 - first; count > 0; --count) number = number << 8 | Byte();
    return number;
  }

  uint64_t ProtobufNumber() {
    uint64_t number = 0;
    for (int shift = 0, byte = 0x80; byte >= 0x80 && shift < 64; shift += 7) {
      byte = Byte();
      number |= static_cast<uint64_t>(byte & 0x7f) << shift;
    }
    return number;
  }

 private:
  std::string_view rest_;
};

// Every field of these messages is bytes, or another message.
std::vector<std::string_view> ProtobufFields(std::string_view message, uint64_t field) {
  std::vector<std::string_view> values;
  for (TokenBytes in(message); !in.empty();) {
    const uint64_t tag = in.ProtobufNumber();
    const std::string_view value = in.Take(in.ProtobufNumber());
    if (tag >> 3 == field) values.push_back(value);
  }
  return values;
}

std::vector<Token> ParseTokens(std::string_view file) {
  if (!file.starts_with("HDTS")) throw Error(ErrorKind::kUsage, "it is not a file of Hadoop's tokens");
  TokenBytes in(file.substr(4));
  std::vector<Token> tokens;
  if (in.Byte() == 0) {
    for (uint64_t count = in.WritableNumber(); count > 0; --count) {
      in.Take(in.WritableNumber());  // Its alias.
      for (std::string_view& field : tokens.emplace_back()) field = in.Take(in.WritableNumber());
    }
    return tokens;
  }
  for (const std::string_view named : ProtobufFields(in.Take(in.ProtobufNumber()), 1)) {
    for (const std::string_view message : ProtobufFields(named, 2)) {
      for (uint64_t number = 1; std::string_view& field : tokens.emplace_back()) {
        for (const std::string_view value : ProtobufFields(message, number++)) field = value;
      }
    }
  }
  return tokens;
}

std::string SpellToken(const Token& token) {
  std::string bytes;
  for (const std::string_view field : token) {
    const int count = field.size() < 0x80 ? 1 : (std::bit_width(field.size()) + 7) / 8;
    if (field.size() >= 0x80) bytes += static_cast<char>(0x90 - count);
    for (int shift = 8 * (count - 1); shift >= 0; shift -= 8) bytes += static_cast<char>(field.size() >> shift);
    bytes += field;
  }
  std::string text(simdutf::base64_length_from_binary(bytes.size(), simdutf::base64_url), '\0');
  simdutf::binary_to_base64(bytes.data(), bytes.size(), text.data(), simdutf::base64_url);
  return text;
}

// A token names its NameNode by IP address, unless the cluster is set to use host names.
std::set<std::string> HostNames(const Cluster& cluster) {
  std::set<std::string> names;
  for (const HostAndPort& node : cluster.name_nodes) {
    addrinfo* found = nullptr;
    if (!names.insert(Lower(node.host)).second || ::getaddrinfo(node.host.c_str(), nullptr, nullptr, &found) != 0)
      continue;
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
    for (std::array<char, NI_MAXHOST> text{}; found != nullptr; found = found->ai_next) {
      if (::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
        names.insert(text.data());
    }
  }
  return names;
}

bool IsForCluster(const Token& token, const Cluster& cluster) {
  const auto [identifier, password, kind, service] = token;
  if (kind != "HDFS_DELEGATION_TOKEN" && !kind.ends_with("WEBHDFS delegation")) return false;
  const auto [host, rest] = SplitHostAndPort(service);
  const bool logical = host == "ha-hdfs" || host == "ha-webhdfs" || host == "ha-swebhdfs";
  return logical ? rest == cluster.name_service : HostNames(cluster).contains(Lower(host));
}

}  // namespace

std::string FindToken(const Cluster& cluster) {
  for (const std::string& path : SplitAt(Environment("HADOOP_TOKEN_FILE_LOCATION").value_or(""), ',')) {
    if (path.empty()) continue;
    try {
      const std::string file = ReadFile(*MakeLocalStore(), path);
      for (const Token& token : ParseTokens(file)) {
        if (IsForCluster(token, cluster)) return SpellToken(token);
      }
    } catch (Error& error) {
      error.AddContext(Formatted("reading {}, which HADOOP_TOKEN_FILE_LOCATION names", path));
      throw;
    }
  }
  return "";
}

}  // namespace penstock
