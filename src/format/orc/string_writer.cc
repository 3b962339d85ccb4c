#include <algorithm>

#include "format/common/dictionary.h"
#include "format/common/string_list.h"
#include "format/orc/column_writer.h"

namespace penstock::orc {
namespace {

// A stripe has a column's strings either all as they are, or all as places in a sorted dictionary. Each stripe starts
// with a dictionary. If that does not pay, the strings so far are written out again from it.
class StringWriter final : public ColumnWriter {
 public:
  StringWriter(StripeContext& context, const Type& type)
      : ColumnWriter(context, type),
        context_(&context),
        direct_(type.id == TypeId::kBinary),
        data_(context.store, StreamKind::kData),
        lengths_(context.store, StreamKind::kLength, Sign::kUnsigned),
        places_(context.store, StreamKind::kData, Sign::kUnsigned),
        words_(context.store, StreamKind::kDictionary) {}

  Message Encoding() const override {
    if (direct_) return ColumnWriter::Encoding();
    return Message()
        .Number(EncodingField::kKind, ColumnEncoding::kDictionaryV2)
        .Number(EncodingField::kDictionarySize, dictionary_.size());
  }

 private:
  // Strings that have hardly repeated after so many will not.
  static constexpr size_t kTrialValues = 1024;

  void WritePresent(const Vector& values, std::span<const uint32_t> rows, OrcStatistics& group) override {
    const uint32_t* offsets = values.offsets();
    const std::string_view bytes =
        values.bytes().view().substr(offsets[rows.front()], offsets[rows.back() + 1] - offsets[rows.front()]);
    group.sum += bytes.size();
    if (direct_) {
      if (type().id == TypeId::kString)
        group.strings.Include(rows.size(), [&](size_t i) { return values.StringAt(rows[i]); });
      data_.Append(bytes);
      lengths_.Add(rows.size(), [=](size_t i) { return offsets[rows[i] + 1] - offsets[rows[i]]; });
      return;
    }
    dictionary_.Index(values, rows.data(), rows.size(), indices_.Extend<uint32_t>(rows.size()));
    plain_bytes_ += bytes.size();
    const bool full = dictionary_.values().bytes() + dictionary_.table_bytes() > context_->dictionary_bytes;
    if (!full && (indices().size() < kTrialValues || dictionary_.size() * 100 < indices().size() * 98)) return;
    // Writing out a few long strings that repeat often could take any amount of memory.
    const size_t growth = plain_bytes_ - std::min(plain_bytes_, held_bytes());
    if (context_->replayed_bytes + growth > context_->max_replayed_bytes) {
      context_->full = true;
      return;
    }
    context_->replayed_bytes += growth;
    GiveUpDictionary();
  }

  std::span<const uint32_t> indices() const { return indices_.as<uint32_t>(); }

  std::span<const uint32_t> IndicesOf(size_t group) const {
    const size_t end = group + 1 < group_starts_.size() ? group_starts_[group + 1] : indices().size();
    return indices().subspan(group_starts_[group], end - group_starts_[group]);
  }

  void GiveUpDictionary() {
    direct_ = true;
    const StringList& words = dictionary_.values();
    for (size_t group = 0; group < group_starts_.size(); ++group) {
      MarkValues();
      const std::span<const uint32_t> found = IndicesOf(group);
      groups()[group].strings.Include(found.size(), [&](size_t i) { return words[found[i]]; });
      for (const uint32_t index : found) data_.Append(words[index]);
      lengths_.Add(found.size(), [&](size_t i) { return words[found[i]].size(); });
    }
    Forget();
  }

  void FinishValues() override {
    if (direct_) return;
    if (dictionary_.values().bytes() + indices().size() >= plain_bytes_) return GiveUpDictionary();
    const StringList& words = dictionary_.values();
    std::vector<uint32_t> sorted;
    CountOff(0, words.size(), sorted);
    std::ranges::sort(sorted, {}, [&](uint32_t index) { return words[index]; });
    std::vector<uint32_t> place_of(sorted.size());
    for (uint32_t place = 0; const uint32_t index : sorted) {
      place_of[index] = place++;
      words_.Append(words[index]);
    }
    lengths_.Add(sorted.size(), [&](size_t i) { return words[sorted[i]].size(); });

    for (size_t group = 0; group < group_starts_.size(); ++group) {
      places_.Mark();
      const std::span<const uint32_t> found = IndicesOf(group);
      uint32_t first = UINT32_MAX;
      uint32_t last = 0;
      places_.Add(found.size(), [&](size_t i) {
        const uint32_t place = place_of[found[i]];
        first = std::min(first, place);
        last = std::max(last, place);
        return place;
      });
      if (!found.empty()) groups()[group].strings.Widen(words[sorted[first]], words[sorted[last]]);
    }
  }

  void MarkValues() override {
    if (direct_) return ColumnWriter::MarkValues();
    group_starts_.push_back(indices().size());
  }

  std::vector<StreamWriter*> Streams() override {
    if (direct_) return {&data_, &lengths_};
    return {&places_, &words_, &lengths_};
  }

  size_t held_bytes() const override {
    return data_.open_bytes() + lengths_.open_bytes() + indices_.size() + dictionary_.values().bytes();
  }

  void ClearValues() override {
    if (!direct_) Forget();
    direct_ = type().id == TypeId::kBinary;
  }

  void Forget() {
    dictionary_ = Dictionary<StringList>();
    indices_.Clear();
    group_starts_.clear();
    plain_bytes_ = 0;
  }

  StripeContext* context_;
  bool direct_;
  StreamWriter data_;
  IntegerWriter lengths_;  // Of the strings, or of the dictionary's.
  IntegerWriter places_;
  StreamWriter words_;

  Dictionary<StringList> dictionary_;
  Buffer indices_;
  std::vector<size_t> group_starts_;
  size_t plain_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ColumnWriter> MakeStringWriter(StripeContext& context, const Type& type) {
  return std::make_unique<StringWriter>(context, type);
}

}  // namespace penstock::orc
