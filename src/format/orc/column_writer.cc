#include "format/orc/column_writer.h"

#include <numeric>

namespace penstock::orc {
namespace {

class StructWriter final : public ColumnWriter {
 public:
  StructWriter(StripeContext& context, const Type& type, std::vector<ColumnWriter*> fields)
      : ColumnWriter(context, type), fields_(std::move(fields)) {}

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& /*group*/) override {
    for (size_t i = 0; i < fields_.size(); ++i) fields_[i]->Write(values.child(i), rows);
  }
  std::vector<StreamWriter*> Streams() override { return {}; }
  size_t held_bytes() const override { return 0; }

  std::vector<ColumnWriter*> fields_;
};

// For maps too.
class ListWriter final : public ColumnWriter {
 public:
  ListWriter(StripeContext& context, const Type& type, std::vector<ColumnWriter*> inner)
      : ColumnWriter(context, type),
        inner_(std::move(inner)),
        lengths_(context.store, StreamKind::kLength, Sign::kUnsigned) {}

 private:
  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& /*group*/) override {
    const uint32_t* offsets = values.offsets();
    lengths_.Add(rows.size(), [=](size_t i) { return offsets[rows[i] + 1] - offsets[rows[i]]; });
    const std::span<const uint32_t> items = CountOff(offsets[rows.front()], offsets[rows.back() + 1], items_);
    const Vector& parent = type().is_list() ? values : values.child();
    for (size_t i = 0; i < inner_.size(); ++i) inner_[i]->Write(parent.child(i), items);
  }
  std::vector<StreamWriter*> Streams() override { return {&lengths_}; }
  size_t held_bytes() const override { return lengths_.open_bytes(); }

  std::vector<ColumnWriter*> inner_;
  IntegerWriter lengths_;
  std::vector<uint32_t> items_;
};

}  // namespace

std::span<const uint32_t> CountOff(size_t first, size_t end, std::vector<uint32_t>& rows) {
  rows.resize(end - first);
  std::ranges::iota(rows, static_cast<uint32_t>(first));
  return rows;
}

ColumnWriter::ColumnWriter(StripeContext& context, const Type& type)
    : type_(&type), index_(context.store, StreamKind::kRowIndex), present_(context.store, StreamKind::kPresent) {}

void ColumnWriter::StartGroup() {
  groups_.emplace_back();
  present_.Mark();
  MarkValues();
}

void ColumnWriter::MarkValues() {
  for (StreamWriter* stream : Streams()) stream->Mark();
}

void ColumnWriter::Write(const Vector& values, std::span<const uint32_t> slots) {
  std::span<const uint32_t> rows = slots;
  if (values.null_count() == 0) {
    present_.AddOnes(slots.size());
  } else {
    const uint8_t* valid = values.valid();
    present_.AddBits(valid, slots);
    if (rows_.size() < slots.size()) rows_.resize(slots.size());
    uint32_t* next = rows_.data();
    for (const uint32_t slot : slots) {
      *next = slot;
      next += valid[slot];
    }
    rows = {rows_.data(), next};
  }
  OrcStatistics& group = groups_.back();
  group.count += std::ssize(rows);
  group.has_null |= rows.size() < slots.size();
  if (!rows.empty()) WritePresent(values, rows, group);
}

size_t ColumnWriter::open_bytes() const {
  return present_.open_bytes() + held_bytes() + groups_.size() * sizeof(OrcStatistics);
}

void ColumnWriter::Seal() {
  FinishValues();
  for (const OrcStatistics& group : groups_) whole_.Merge(group);
  present_.Finish();
  sealed_ = {&index_};
  if (whole_.has_null) sealed_.push_back(&present_);
  for (StreamWriter* stream : Streams()) {
    stream->Finish();
    sealed_.push_back(stream);
  }
  WriteIndex();
}

void ColumnWriter::WriteIndex() {
  Message index;
  std::vector<uint64_t> positions;
  for (size_t group = 0; group < groups_.size(); ++group) {
    positions.clear();
    for (const StreamWriter* stream : sealed_) {
      const size_t each = stream->positions().size() / groups_.size();
      positions.append_range(std::span(stream->positions()).subspan(group * each, each));
    }
    index.Inner(kOnlyField, Message()
                                .Numbers(IndexEntryField::kPositions, positions)
                                .Inner(IndexEntryField::kStatistics, groups_[group].Encode(*type_)));
  }
  index_.Append(index.bytes());
  index_.Finish();
}

Message ColumnWriter::Encoding() const {
  // The version is that of integer runs, and readers refuse the second for a column that has none.
  const TypeId id = type_->id;
  const bool integers = id != TypeId::kBoolean && id != TypeId::kInt8 && id != TypeId::kFloat &&
                        id != TypeId::kDouble && id != TypeId::kStruct;
  return Message().Number(EncodingField::kKind, integers ? ColumnEncoding::kDirectV2 : ColumnEncoding::kDirect);
}

void ColumnWriter::Clear() {
  for (StreamWriter* stream : sealed_) stream->Clear();
  present_.Clear();
  groups_.clear();
  whole_ = {};
  ClearValues();
}

ColumnWriter& AddColumnWriters(StripeContext& context, const Type& type, ColumnWriters& all) {
  const size_t own = all.size();
  all.emplace_back();
  std::vector<ColumnWriter*> inner;
  for (const Type& part : InnerTypes(type)) inner.push_back(&AddColumnWriters(context, part, all));
  if (type.id == TypeId::kStruct) {
    all[own] = std::make_unique<StructWriter>(context, type, std::move(inner));
  } else if (type.is_nested()) {
    all[own] = std::make_unique<ListWriter>(context, type, std::move(inner));
  } else {
    all[own] = type.storage() == Storage::kBytes ? MakeStringWriter(context, type) : MakeFixedWriter(context, type);
  }
  return *all[own];
}

}  // namespace penstock::orc
