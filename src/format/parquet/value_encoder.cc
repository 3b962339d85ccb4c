#include "format/parquet/value_encoder.h"

#include <algorithm>
#include <utility>

#include "format/common/dictionary.h"
#include "format/parquet/fixed_values.h"
#include "format/parquet/packing.h"
#include "format/parquet/string_values.h"

namespace penstock {
namespace {

class BooleanEncoder final : public ValueEncoder {
 public:
  void Add(const Vector& values) override { page_.PushValid(values); }
  size_t page_bytes() const override { return page_.bytes(); }
  size_t dictionary_bytes() const override { return 0; }

  PageEncoding EndPage(Buffer& out) override {
    bounds_.Include(page_);
    EncodeBits(page_.span(), out);
    page_.Truncate(0);
    return PageEncoding::kPlain;
  }

  ChunkSummary EndChunk() override {
    return {.dictionary = {}, .bounds = std::exchange(bounds_, {}).Encode({.type = {TypeId::kBoolean}})};
  }

 private:
  FixedValues<uint8_t> page_;
  FixedValues<uint8_t>::Bounds bounds_;
};

template <class Values>
class AdaptiveEncoder final : public ValueEncoder {
 public:
  explicit AdaptiveEncoder(LeafPlan plan) : plan_(std::move(plan)), dictionary_(2 * plan_.max_dictionary_bytes) {}

  void Add(const Vector& values) override {
    const size_t count = values.size() - values.null_count();
    if (!indexing_) {
      page_.PushValid(values);
      values_before_retry_ -= std::min(count, values_before_retry_);
      return;
    }
    uint32_t* const indices = indices_.Extend<uint32_t>(count);
    const uint32_t* rows = nullptr;
    if (values.null_count() > 0) {
      // The row numbers are put where their indices will go.
      uint32_t* at = indices;
      const uint8_t* valid = values.valid();
      for (uint32_t row = 0, size = values.size(); row < size; ++row) {
        *at = row;
        at += valid[row];
      }
      rows = indices;
    }
    dictionary_.Index(values, rows, count, indices);
    if (dictionary_bytes() > plan_.max_dictionary_bytes || PlainlyUnique()) {
      Unindex();
      DropDictionary();
    }
  }

  size_t page_bytes() const override { return indices_.size() + page_.bytes(); }
  size_t dictionary_bytes() const override { return dictionary_.values().bytes(); }

  PageEncoding EndPage(Buffer& out) override {
    if (indexing_ && !indices_.empty() && entries_in_use_ == 0 && !DictionaryPays()) DropDictionary();
    if (indexing_ && dictionary_.size() > 0) {
      EncodeIndices(out);
      indices_.Clear();
      entries_in_use_ = dictionary_.size();
      return plan_.deltas ? PageEncoding::kDictionary : PageEncoding::kPlainDictionary;
    }
    // Some readers expect no dictionary page after a page without one, even one that holds only NULLs.
    indexing_ = false;
    bounds_.Include(page_);
    const PageEncoding encoding = page_.Encode(plan_, bounds_, out);
    page_.Truncate(0);
    return encoding;
  }

  ChunkSummary EndChunk() override {
    ChunkSummary summary;
    dictionary_.values().EncodePlain(plan_, summary.dictionary);
    summary.dictionary_size = static_cast<int32_t>(dictionary_.size());
    bounds_.Include(dictionary_.values());
    summary.bounds = std::exchange(bounds_, {}).Encode(plan_);
    dictionary_.Clear();
    entries_in_use_ = 0;
    indexing_ = values_before_retry_ == 0;
    return summary;
  }

 private:
  void EncodeIndices(Buffer& out) const {
    const int width = std::max<int>(1, std::bit_width(dictionary_.size() - 1));
    out.AppendValue(static_cast<uint8_t>(width));
    EncodeHybrid(indices_.as<uint32_t>(), width, out);
  }

  // Integers that have hardly repeated so far need not wait for the page's end: deltas suit them even if they cycle.
  bool PlainlyUnique() const {
    const size_t count = indices_.as<uint32_t>().size();
    return std::is_integral_v<typename Values::Value> && plan_.deltas && plan_.big_endian_bytes == 0 &&
           entries_in_use_ == 0 && count >= 2048 && dictionary_.size() * 100 > count * 98;
  }

  // Judges by the chunk's first page. If not, that page's values are left in page_.
  bool DictionaryPays() {
    const size_t count = indices_.as<uint32_t>().size();
    const size_t entries = dictionary_.size();
    if (entries <= 256 && entries * 4 <= count) return true;
    Unindex();
    if (entries * 4 > count * 3) return false;
    // Values repeat. Only deltas can beat the dictionary now, as in a sorted key or a dense range of numbers.
    typename Values::Bounds bounds;
    bounds.Include(dictionary_.values());
    Buffer direct;
    if (page_.Encode(plan_, bounds, direct) == PageEncoding::kDeltas) {
      Buffer indexed;
      EncodeIndices(indexed);
      // Later pages share the cost of the entries. Deltas are twice as fast, which is worth one bit in eight.
      if (direct.size() <= indexed.size() * 9 / 8 + dictionary_bytes() / 4) return false;
    }
    page_.Truncate(0);
    return true;
  }

  void Unindex() {
    for (const uint32_t index : indices_.as<uint32_t>()) page_.Push(dictionary_.values()[index]);
  }

  void DropDictionary() {
    // A column that failed on its first page is not tried again for a while, which keeps trials to 1% of the work.
    if (entries_in_use_ == 0) values_before_retry_ = page_.size() * 100;
    indices_ = Buffer();
    dictionary_.Freeze(entries_in_use_);
    indexing_ = false;
  }

  LeafPlan plan_;
  bool indexing_ = true;
  Dictionary<Values> dictionary_;
  Buffer indices_;             // The open page while indexing.
  Values page_;                // The open page otherwise.
  size_t entries_in_use_ = 0;  // Those that finished pages refer to.
  size_t values_before_retry_ = 0;
  typename Values::Bounds bounds_;
};

}  // namespace

std::unique_ptr<ValueEncoder> MakeValueEncoder(const LeafPlan& plan) {
  switch (plan.type.storage()) {
    case Storage::kByte:
      return std::make_unique<BooleanEncoder>();
    case Storage::kInt32:
      return std::make_unique<AdaptiveEncoder<FixedValues<int32_t>>>(plan);
    case Storage::kInt64:
      return std::make_unique<AdaptiveEncoder<FixedValues<int64_t>>>(plan);
    case Storage::kInt128:
      return std::make_unique<AdaptiveEncoder<FixedValues<Int128>>>(plan);
    case Storage::kFloat:
      return std::make_unique<AdaptiveEncoder<FixedValues<float>>>(plan);
    case Storage::kDouble:
      return std::make_unique<AdaptiveEncoder<FixedValues<double>>>(plan);
    case Storage::kBytes:
      return std::make_unique<AdaptiveEncoder<StringValues>>(plan);
    case Storage::kList:
    case Storage::kStruct:
      break;
  }
  std::unreachable();
}

}  // namespace penstock
