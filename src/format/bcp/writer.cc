#include "format/bcp/writer.h"

#include <simdutf.h>

#include <algorithm>

#include "core/formatted.h"
#include "core/json.h"
#include "core/text.h"
#include "format/bcp/native_value.h"
#include "format/common/text_output.h"
#include "tsql/cell_encoder.h"

namespace penstock {
namespace {

[[noreturn]] void RefuseLongRow() {
  throw Error(ErrorKind::kData, "a row would be longer than 1 GiB, and could not be read back")
      .WithHint("--format parquet holds longer ones");
}

// Writes one column of a batch into its rows. Measure() comes first, so that each row's place is known.
class FieldWriter {
 public:
  FieldWriter(const BcpField& field, const Column& column, const FieldEncoding& encoding)
      : field_(&field), column_(&column), encoding_(&encoding), native_bytes_(field.native_bytes()) {
    // A vector has these as the file does; NaN too, though SQL Server would not load it.
    const TdsType wire = field.type.wire;
    const bool as_it_is = wire <= TdsType::kFloat && wire != TdsType::kTinyint;
    if (native_bytes_ > 0 && !as_it_is) encoder_ = FindCellEncoder(field.type, column.type);
  }

  // Adds to each row's size. Throws for a value that the field cannot hold.
  void Measure(const Vector& values, std::span<size_t> sizes) {
    if (column_->not_null && values.null_count() > 0) {
      throw Error(ErrorKind::kData, Formatted("column {} is NULL, but is laid out as NOT NULL", column_->name))
          .WithHint(
              "a table keeps its first layout until --mode replace; --unfit null lays out every column for NULLs");
    }
    valid_ = values.valid();
    const size_t prefix = field_->prefix_bytes;
    if (native_bytes_ > 0) {
      if (encoder_ != nullptr) EncodeCells(values);
      for (size_t row = 0; row < sizes.size(); ++row) sizes[row] += prefix + valid_[row] * native_bytes_;
      return;
    }
    EncodeBytes(values.type().is_nested() ? AsJson(values) : values);
    for (size_t row = 0; row < sizes.size(); ++row) {
      const size_t bytes = offsets_[row + 1] - offsets_[row];
      if (prefix == 2 && bytes >= UINT16_MAX) Refuse(values, row, "is too long for");
      sizes[row] += prefix + bytes;
    }
  }

  // Moves each row's end on.
  void Write(const Vector& values, std::span<char*> ends) const {
    if (native_bytes_ > 0)
      return WithNativeValue(field_->type.wire, [&]<class Native>(Native) { WriteNative<Native>(values, ends); });
    if (field_->prefix_bytes == 2) return WriteBytes<uint16_t>(ends);
    field_->prefix_bytes == 4 ? WriteBytes<uint32_t>(ends) : WriteBytes<uint64_t>(ends);
  }

 private:
  [[noreturn]] void Refuse(const Vector& values, size_t row, std::string_view why) const {
    const std::string& name = column_->name;
    const bool declared = !column_->cast && column_->source_type.starts_with(field_->type.ToString());
    const std::string type = column_->type.ToString();
    const bool widens =
        declared && type != "string" && type != "date" && !column_->source_type.starts_with("datetime2");
    throw Error(ErrorKind::kData, Formatted("column {} holds {}, which {} {}", name, Excerpt(values.Format(row)), why,
                                            field_->type.ToString()))
        .WithHint(widens ? Formatted("give it a wider field with --cast '{}={}'", name, type)
                         : Formatted("keep it as text of any length with --cast {}=string", name));
  }

  void EncodeCells(const Vector& values) {
    staged_.Clear();
    for (size_t row = 0; row < values.size(); ++row) {
      if (valid_[row] == 0) continue;
      if (const std::string_view why = encoder_(values, row, field_->type, staged_); !why.empty())
        Refuse(values, row, why);
    }
  }

  const Vector& AsJson(const Vector& values) {
    staged_.Clear();
    for (size_t row = 0; row < values.size(); ++row) {
      encoded_.Clear();
      if (valid_[row] != 0) AppendJson(values, row, encoded_);
      staged_.AppendString(encoded_.view());
    }
    return staged_;
  }

  void AppendUtf16(std::string_view text) {
    auto* const to = reinterpret_cast<char16_t*>(encoded_.Room(2 * text.size()));
    encoded_.Resize(encoded_.size() + 2 * simdutf::convert_valid_utf8_to_utf16le(text.data(), text.size(), to));
  }

  void AppendInCodePage(std::string_view text) {
    if (const std::string_view lacking = encoding_->page->Encode(text, scratch_); !lacking.empty()) {
      throw Error(ErrorKind::kData, Formatted("column {} holds {}, but {} has no character {}", column_->name,
                                              Excerpt(text), encoding_->name, Excerpt(lacking)))
          .WithHint("--encoding utf-8, the default, and --format bcp-native-wide have all");
    }
    encoded_.Append(scratch_);
  }

  // Sets `bytes_` and `offsets_` to the values as the file has them.
  void EncodeBytes(const Vector& values) {
    const std::string_view all = values.bytes().view();
    const bool wide = field_->form == FieldForm::kWide;
    bytes_ = all.data();
    offsets_ = values.offsets();
    if (!wide && (field_->form == FieldForm::kNative || !encoding_->page)) return;
    const bool ascii = simdutf::validate_ascii(all.data(), all.size());
    if (ascii && !wide) return;
    if (all.size() > kLongestBcpRow) RefuseLongRow();
    encoded_.Clear();
    if (ascii) AppendUtf16(all);
    ends_.assign(values.size() + 1, 0);
    for (size_t row = 0; row < values.size(); ++row) {
      if (!ascii) wide ? AppendUtf16(values.StringAt(row)) : AppendInCodePage(values.StringAt(row));
      ends_[row + 1] = ascii ? 2 * offsets_[row + 1] : static_cast<uint32_t>(encoded_.size());
    }
    bytes_ = encoded_.data();
    offsets_ = ends_.data();
  }

  template <class Prefix>
  void WriteBytes(std::span<char*> ends) const {
    for (size_t row = 0; row < ends.size(); ++row) {
      const size_t bytes = offsets_[row + 1] - offsets_[row];
      char* const to = std::exchange(ends[row], ends[row] + sizeof(Prefix) + bytes);
      Put(to, static_cast<Prefix>(valid_[row] != 0 ? bytes : SIZE_MAX));
      Copy(to + sizeof(Prefix), bytes_ + offsets_[row], bytes);
    }
  }

  template <class Native>
  void WriteNative(const Vector& values, std::span<char*> ends) const {
    const bool prefixed = field_->prefix_bytes > 0;
    const uint8_t* const valid = valid_;
    // The cells have no room for NULLs, and a vector does.
    const char* from = encoder_ != nullptr ? staged_.bytes().data() : values.values<char>();
    const size_t stride = encoder_ != nullptr ? sizeof(typename Native::Cell) : values.slot_bytes();
    const size_t null_stride = encoder_ != nullptr ? 0 : stride;
    for (size_t row = 0; row < ends.size(); ++row) {
      char* to = ends[row];
      if (prefixed) *to++ = static_cast<char>(valid[row] != 0 ? Native::kBytes : SIZE_MAX);
      if (valid[row] != 0) {
        Native::Write(Load<typename Native::Cell>(from), to);
        to += Native::kBytes;
      }
      from += valid[row] != 0 ? stride : null_stride;
      ends[row] = to;
    }
  }

  const BcpField* field_;
  const Column* column_;
  const FieldEncoding* encoding_;
  size_t native_bytes_;
  CellEncoder encoder_ = nullptr;
  const uint8_t* valid_ = nullptr;
  const char* bytes_ = nullptr;
  const uint32_t* offsets_ = nullptr;
  Vector staged_{{TypeId::kBinary}};  // Cells, or JSON.
  Buffer encoded_;
  std::vector<uint32_t> ends_;
  std::string scratch_;
};

class NativeRowWriter final : public RowWriter {
 public:
  NativeRowWriter(const BcpRecord& record, const FieldEncoding& encoding) {
    for (size_t i = 0; i < record.fields.size(); ++i)
      fields_.emplace_back(record.fields[i], record.schema.columns[i], encoding);
  }

  void Write(const Batch& batch, Buffer& out) override {
    sizes_.assign(batch.rows(), 0);
    for (size_t i = 0; i < fields_.size(); ++i) fields_[i].Measure(*batch.columns[i], sizes_);
    if (std::ranges::any_of(sizes_, [](size_t bytes) { return bytes > kLongestBcpRow; })) RefuseLongRow();
    char* to = out.Extend(std::ranges::fold_left(sizes_, size_t{0}, std::plus()));
    ends_.resize(sizes_.size());
    for (size_t row = 0; row < sizes_.size(); ++row) ends_[row] = std::exchange(to, to + sizes_[row]);
    for (size_t i = 0; i < fields_.size(); ++i) fields_[i].Write(*batch.columns[i], ends_);
  }

 private:
  std::vector<FieldWriter> fields_;
  std::vector<size_t> sizes_;
  std::vector<char*> ends_;
};

// It names no encoding for the file as a whole, so the rows' bytes are left as they are.
class NativeLayout final : public TextLayout {
 public:
  NativeLayout(BcpRecord record, FieldEncoding encoding, Compression compression)
      : TextLayout(compression), record_(std::move(record)), characters_(std::move(encoding)) {}

 private:
  std::unique_ptr<RowWriter> MakeRowWriter() const override {
    return std::make_unique<NativeRowWriter>(record_, characters_);
  }

  BcpRecord record_;
  FieldEncoding characters_;
};

}  // namespace

std::unique_ptr<Layout> MakeNativeLayout(BcpRecord record, FieldEncoding encoding, Compression compression) {
  return std::make_unique<NativeLayout>(std::move(record), std::move(encoding), compression);
}

}  // namespace penstock
