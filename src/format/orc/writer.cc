#include "format/orc/writer.h"

#include <array>

#include "format/orc/stripe_encoder.h"

namespace penstock::orc {
namespace {

// Readers must not take the file for one of a writer whose faults they work round. No registered writer has this
// number, and the versions of all but Java's start at 6.
constexpr int kWriterId = 0x5053;
constexpr int kWriterVersion = 6;
constexpr std::array<uint64_t, 2> kFileVersion = {0, 12};

struct FileShape {
  Type row;
  std::vector<const Type*> types{};  // Of all columns, in ORC's order.
  CodecKind codec;
  Compat compat;
  Message footer{};  // The fields that all files share.
};

void ListTypes(const Type& type, std::vector<const Type*>& types) {
  types.push_back(&type);
  for (const Type& inner : InnerTypes(type)) ListTypes(inner, types);
}

class StripeFileEncoder final : public FileEncoder {
 public:
  StripeFileEncoder(const FileShape& shape, OutputStream& out)
      : shape_(&shape), out_(&out), totals_(shape.types.size()) {
    Append(kMagic);
  }

  void Write(BlockEncoder& block) override {
    auto& stripe = dynamic_cast<StripeEncoder&>(block);
    Message entry;
    entry.Number(StripeField::kOffset, bytes_);
    bytes_ += stripe.WriteTo(*out_, entry);
    footer_.Inner(FooterField::kStripes, entry);
    Message statistics;
    for (size_t i = 0; const auto& column : stripe.columns()) {
      statistics.Inner(kOnlyField, column->statistics().Encode(column->type()));
      totals_[i++].Merge(column->statistics());
    }
    metadata_.Inner(kOnlyField, statistics);
    stripe.Clear();
    out_->Rest();
  }

  void Finish() override {
    footer_.Number(FooterField::kContentBytes, bytes_).Number(FooterField::kRows, totals_.front().count);
    for (size_t i = 0; i < totals_.size(); ++i)
      footer_.Inner(FooterField::kStatistics, totals_[i].Encode(*shape_->types[i]));
    Codec codec(shape_->codec);
    Buffer tail;
    codec.Compress(metadata_.bytes(), tail);
    const size_t metadata_bytes = tail.size();
    codec.Compress(shape_->footer.bytes() + footer_.bytes(), tail);
    Message script;
    script.Number(PostScriptField::kFooterBytes, tail.size() - metadata_bytes)
        .Number(PostScriptField::kCodec, shape_->codec)
        .Number(PostScriptField::kChunkBytes, kChunkBytes)
        .Numbers(PostScriptField::kVersion, kFileVersion)
        .Number(PostScriptField::kMetadataBytes, metadata_bytes)
        .Number(PostScriptField::kWriterVersion, kWriterVersion)
        .Bytes(PostScriptField::kMagic, kMagic);
    tail.Append(script.bytes());
    tail.AppendValue(static_cast<uint8_t>(script.bytes().size()));
    Append(tail.view());
    out_->Rest();
  }

  int64_t bytes_written() const override { return static_cast<int64_t>(bytes_); }

  int64_t BytesWith(const BlockEncoder& block) const override {
    constexpr size_t kStatisticsBytes = 2 * 160;  // For each column: the stripe's, and the file's.
    const size_t tail = metadata_.bytes().size() + footer_.bytes().size() + shape_->footer.bytes().size();
    return static_cast<int64_t>(bytes_ + block.bytes() + tail + totals_.size() * kStatisticsBytes);
  }

  size_t bytes_held() const override {
    // What is held is counted from the first stripe on.
    if (totals_.front().count == 0) return 0;
    return metadata_.bytes().capacity() + footer_.bytes().capacity() + totals_.size() * sizeof(OrcStatistics);
  }

 private:
  void Append(std::string_view bytes) {
    out_->Append(bytes);
    bytes_ += bytes.size();
  }

  const FileShape* shape_;
  OutputStream* out_;
  size_t bytes_ = 0;
  std::vector<OrcStatistics> totals_;
  Message metadata_;
  Message footer_;
};

class StripeLayout final : public Layout {
 public:
  StripeLayout(const Schema& schema, CodecKind codec, Compat compat)
      : shape_{.row = RowType(schema), .codec = codec, .compat = compat} {
    ListTypes(shape_.row, shape_.types);
    WriteTypes(schema, compat, shape_.footer);
    shape_.footer.Number(FooterField::kHeaderBytes, kMagic.size())
        .Inner(FooterField::kUserItems,
               Message().Bytes(PairField::kKey, kSchemaKey).Bytes(PairField::kValue, schema.ToJson()))
        .Number(FooterField::kIndexStride, kGroupRows)
        .Number(FooterField::kWriter, kWriterId)
        .Number(FooterField::kCalendar, CalendarKind::kGregorian)
        .Bytes(FooterField::kSoftware, std::string(kSoftware) + PENSTOCK_VERSION);
  }

  std::unique_ptr<BlockEncoder> MakeBlockEncoder(size_t working_bytes) const override {
    return std::make_unique<StripeEncoder>(shape_.row, shape_.codec, shape_.compat, working_bytes);
  }

  std::unique_ptr<FileEncoder> MakeFileEncoder(OutputStream& out) const override {
    return std::make_unique<StripeFileEncoder>(shape_, out);
  }

 private:
  FileShape shape_;
};

}  // namespace

std::unique_ptr<Layout> MakeLayout(const Schema& schema, CodecKind codec, Compat compat) {
  return std::make_unique<StripeLayout>(schema, codec, compat);
}

}  // namespace penstock::orc
