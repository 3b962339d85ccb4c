#include "format/text/sequence_header.h"

#include <array>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr std::string_view kTextClass = "org.apache.hadoop.io.Text";
constexpr std::string_view kBytesClass = "org.apache.hadoop.io.BytesWritable";
constexpr std::string_view kCodecPackage = "org.apache.hadoop.io.compress.";
constexpr std::string_view kOwnMetadata = "penstock.";

using HadoopCodec = std::pair<std::string_view, Compression>;
constexpr std::array kHadoopCodecs = {
    HadoopCodec{"DefaultCodec", Compression::kDeflate}, HadoopCodec{"DeflateCodec", Compression::kDeflate},
    HadoopCodec{"GzipCodec", Compression::kGzip},       HadoopCodec{"BZip2Codec", Compression::kBzip2},
    HadoopCodec{"SnappyCodec", Compression::kSnappy},   HadoopCodec{"Lz4Codec", Compression::kLz4},
    HadoopCodec{"ZStandardCodec", Compression::kZstd}};

[[noreturn]] void RefuseSequenceFile(const std::string& what) {
  throw Error(ErrorKind::kSource, what + ", which penstock does not read")
      .WithHint("have the tool that wrote it store the table as ORC, Parquet or text");
}

Compression CodecOfClass(const std::string& name) {
  for (const auto& [codec, compression] : kHadoopCodecs) {
    if (name.starts_with(kCodecPackage) && name.substr(kCodecPackage.size()) == codec) return compression;
  }
  RefuseSequenceFile("it is compressed with " + Excerpt(name.substr(name.rfind('.') + 1)));
}

}  // namespace

Error DamagedSequenceFile(std::string_view why) {
  return Error(ErrorKind::kSource, Formatted("the SequenceFile is damaged: {}", why)).WithHint("get the file again");
}

bool WritableReader::Refill() {
  constexpr size_t kStepBytes = size_t{128} << 10;
  char* const start = buffer_.Room(kStepBytes);
  waiting_ = {start, in_->Read({start, kStepBytes})};
  read_ += std::ssize(waiting_);
  return !waiting_.empty();
}

std::string_view WritableReader::Some(size_t most) {
  if (AtEnd()) throw DamagedSequenceFile("it ends too soon");
  const std::string_view taken = waiting_.substr(0, most);
  waiting_.remove_prefix(taken.size());
  return taken;
}

std::string WritableReader::Bytes(size_t count) {
  std::string bytes;
  while (bytes.size() < count) bytes += Some(count - bytes.size());
  return bytes;
}

void WritableReader::Skip(size_t count) {
  while (count > 0) count -= Some(count).size();
}

int32_t WritableReader::Int() {
  return LoadBigEndian<int32_t>(waiting_.size() >= 4 ? Some(4).data() : Bytes(4).data());
}

size_t WritableReader::Length() {
  const uint8_t first = Byte();
  if (first < 0x80) return first;
  if (first < 0x8C || first > 0x8F) throw DamagedSequenceFile("a length is negative or too large");
  size_t length = 0;
  for (int left = 0x90 - first; left > 0; --left) length = length << 8 | Byte();
  return length;
}

void AppendInt(size_t number, Buffer& out) { out.AppendValue(std::byteswap(static_cast<uint32_t>(number))); }

void AppendLength(size_t length, Buffer& out) {
  if (length < 0x80) return out.AppendValue(static_cast<uint8_t>(length));
  int bytes = (std::bit_width(length) + 7) / 8;
  out.AppendValue(static_cast<uint8_t>(0x90 - bytes));
  while (bytes-- > 0) out.AppendValue(static_cast<uint8_t>(length >> 8 * bytes));
}

void AppendText(std::string_view text, Buffer& out) {
  AppendLength(text.size(), out);
  out.Append(text);
}

SequenceHeader SequenceHeader::Read(InputFile& file) {
  constexpr int64_t kMostBytes = int64_t{16} << 20;
  WritableReader in(std::make_unique<FileRange>(file, 0, std::min(file.size(), kMostBytes)));
  const std::string magic = in.Bytes(std::min<int64_t>(file.size(), 3));
  if (magic == "RCF") RefuseSequenceFile("it is an RCFile");
  if (magic != "SEQ") {
    throw Error(ErrorKind::kSource, "it is not a SequenceFile").WithHint("name its format with --from-format");
  }
  if (const int version = static_cast<uint8_t>(in.Bytes(1).front()); version != 6)
    RefuseSequenceFile(Formatted("it is a SequenceFile of version {}", version));
  if (in.Text().contains("RCFile$")) RefuseSequenceFile("it is an RCFile");
  const std::string values = in.Text();
  if (values != kTextClass && values != kBytesClass)
    RefuseSequenceFile("its values are not text but of the Java class " + Excerpt(values));

  SequenceHeader header{.text_values = values == kTextClass};
  const std::string flags = in.Bytes(2);
  if (flags[0] != 0) header.compression = CodecOfClass(in.Text());
  header.by_block = flags[1] != 0;
  for (int32_t left = in.Int(); left > 0; --left) {
    const std::string key = in.Text();
    std::string value = in.Text();
    if (key.starts_with(kOwnMetadata)) header.metadata[key.substr(kOwnMetadata.size())] = std::move(value);
  }
  header.sync = in.Bytes(kSyncBytes);
  header.bytes = in.position();
  return header;
}

void SequenceHeader::Write(Buffer& out) const {
  out.Append("SEQ\6");
  AppendText(kBytesClass, out);
  AppendText(text_values ? kTextClass : kBytesClass, out);
  out.AppendValue(compression != Compression::kNone);
  out.AppendValue(by_block);
  if (compression != Compression::kNone) {
    const auto* const codec = std::ranges::find(kHadoopCodecs, compression, &HadoopCodec::second);
    AppendText(Formatted("{}{}", kCodecPackage, codec->first), out);
  }
  AppendInt(metadata.size(), out);
  for (const auto& [key, value] : metadata) {
    AppendText(Formatted("{}{}", kOwnMetadata, key), out);
    AppendText(value, out);
  }
  out.Append(sync);
}

}  // namespace penstock
