#include "format/bcp/field_reader.h"

#include <simdutf.h>

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/native_value.h"
#include "format/bcp/record_stream.h"
#include "format/common/encoding.h"

namespace penstock {
namespace {

const TextDialect& BcpSpelling() {
  static const TextDialect kDialect = MakeDialect({.name = "bcp"});
  return kDialect;
}

std::string_view BytesOf(CellColumn cells, size_t row) {
  const Cell cell = cells[row];
  return cell.is_null() ? std::string_view() : std::string_view(cells.text + cell.start, cell.size);
}

// Returns false unless the bytes, which are aligned, are whole characters.
bool AppendFromUtf16(std::string_view bytes, Buffer& utf8) {
  const size_t written = simdutf::convert_utf16le_to_utf8(reinterpret_cast<const char16_t*>(bytes.data()),
                                                          bytes.size() / 2, utf8.Room(bytes.size() / 2 * 3));
  utf8.Resize(utf8.size() + written);
  return bytes.empty() || (written > 0 && bytes.size() % 2 == 0);
}

}  // namespace

FieldEncoding FieldEncoding::Named(const std::string& name) {
  if (name == kUtf8) return {name};
  auto page = std::make_shared<const CodePage>(name);
  if (page->extends_ascii()) return {name, std::move(page)};
  throw Error(ErrorKind::kUsage, name + " is not a code page that bcp's character fields can have")
      .WithHint("name one such as 850, 1252 or utf-8; bcp-native-wide and SQLNCHAR fields are in UTF-16");
}

FieldReader::FieldReader(const BcpField& field, const FieldEncoding& encoding)
    : field_(&field),
      encoding_(&encoding),
      decoder_{{field.name, field.type.wire, field.type.precision, field.type.scale}, nullptr},
      spelled_(BcpSpelling(), {}) {}

void FieldReader::Refuse(std::string_view bytes) const {
  const bool narrow = field_->form == FieldForm::kChar;
  const bool native = field_->form == FieldForm::kNative;
  const std::string type = field_->is_unsized_decimal() ? field_->type.name : field_->type.ToString();
  const std::string shown =
      narrow ? Excerpt(bytes) : "0x" + ToHex(bytes.substr(0, 32)) + (bytes.size() > 32 ? "..." : "");
  const char* const other_page =
      field_->collation.empty()
          ? "name the file's code page with --from-encoding, such as 1252, or 850 for bcp's default"
          : "that is the code page of its collation in the format file; is it the right one?";
  throw Error(ErrorKind::kData, Formatted("column {} holds {}, which is not {}", decoder_.column->source().name, shown,
                                          native ? "a " + type : (narrow ? encoding_->name : "UTF-16")))
      .WithHint(native ? kOtherLayoutHint : (narrow ? other_page : "drop such values with --unfit null"));
}

template <class Native>
void FieldReader::DecodeNative(CellColumn cells) {
  const auto finest_ticks = static_cast<int64_t>(kPowersOfTen[std::max(kTdsSecondDigits - field_->type.scale, 0)]);
  for (size_t row = 0; row < cells.rows; ++row) {
    const std::string_view bytes = BytesOf(cells, row);
    if (bytes.empty()) {
      decoder_.Append({});
      continue;
    }
    const std::optional<typename Native::Cell> cell = Native::Read(bytes.data());
    if (!cell) Refuse(bytes);
    if constexpr (std::same_as<typename Native::Cell, TdsMoment>) {
      if (finest_ticks > 1 && cell->ticks_of_day % finest_ticks != 0) Refuse(bytes);
    } else if constexpr (std::same_as<Native, NativeDecimal>) {
      if (std::exchange(decoder_.field.scale, cell->scale) != cell->scale) decoder_.Retarget();
    }
    decoder_.Append({reinterpret_cast<const char*>(&*cell), sizeof *cell});
  }
}

bool FieldReader::AppendUtf8(std::string_view bytes) {
  if (field_->form == FieldForm::kWide) return AppendFromUtf16(bytes, utf8_);
  if (encoding_->page) return encoding_->page->Decode(bytes, utf8_);
  if (decoder_.column->vector().type().id != TypeId::kBinary && !IsUtf8(bytes)) return false;
  utf8_.Append(bytes);
  return true;
}

CellColumn FieldReader::Transcode(CellColumn cells) {
  const bool wide = field_->form == FieldForm::kWide;
  cells_.Clear();
  gathered_.Clear();
  utf8_.Clear();
  gathered_.Room(0);
  utf8_.Room(0);
  // Side by side, the values can be tried for ASCII, and converted, in one call.
  Cell* const out = cells_.Extend<Cell>(cells.rows);
  for (size_t row = 0; row < cells.rows; ++row) {
    const Cell cell = cells[row];
    out[row] = {static_cast<uint32_t>(gathered_.size()), cell.size};
    if (cell.is_null()) continue;
    if (wide && cell.size % 2 != 0) Refuse(BytesOf(cells, row));
    CopyPadded(gathered_.Extend(cell.size), cells.text + cell.start, cell.size);
  }
  const CellColumn gathered{gathered_.data(), out, 1, cells.rows};
  if (!wide && simdutf::validate_ascii(gathered_.data(), gathered_.size())) return gathered;
  if (wide && AppendFromUtf16(gathered_.view(), utf8_) && utf8_.size() == gathered_.size() / 2) {
    for (Cell& cell : cells_.as<Cell>()) cell = {cell.start / 2, cell.is_null() ? Cell::kNull : cell.size / 2};
    return {utf8_.data(), out, 1, cells.rows};
  }
  utf8_.Clear();
  const ColumnBuilder& column = *decoder_.column;
  for (size_t row = 0; row < cells.rows; ++row) {
    if (out[row].is_null()) continue;
    const size_t start = utf8_.size();
    if (const std::string_view bytes = BytesOf(gathered, row); !AppendUtf8(bytes)) {
      if (column.rules().unfit != UnfitRule::kNull || column.vector().type().id == TypeId::kBinary) Refuse(bytes);
      utf8_.AppendValue('\xFF');  // No type takes this, so the builder makes it NULL and counts it.
    }
    out[row] = {static_cast<uint32_t>(start), static_cast<uint32_t>(utf8_.size() - start)};
  }
  return {utf8_.data(), out, 1, cells.rows};
}

size_t FieldReader::Decode(CellColumn cells, ColumnBuilder& out) {
  decoder_.column = &out;
  decoder_.Retarget();
  if (field_->native_bytes() > 0) {
    WithNativeValue(field_->type.wire, [&]<class Native>(Native) { DecodeNative<Native>(cells); });
    return out.vector().has_offsets() ? cells.rows * kGuidCharacters : 0;
  }
  const bool text = field_->type.wire == TdsType::kText;
  if (field_->form != FieldForm::kNative) {
    cells = Transcode(cells);
    // Blanks fill up a fixed width, and are a part only of text.
    for (size_t row = 0; !text && field_->has_fixed_width() && row < cells.rows; ++row) {
      const std::string_view value = Trim(BytesOf(cells, row));
      cells_.as<Cell>()[row] =
          value.empty() ? Cell{0, Cell::kNull}
                        : Cell{static_cast<uint32_t>(value.data() - cells.text), static_cast<uint32_t>(value.size())};
    }
    // Text with a prefix is only itself. Any other field is spelled as in bcp's text, whatever it goes into.
    if (!text || field_->prefix_bytes == 0) return spelled_.Decode(cells, out);
  }
  size_t bytes = 0;
  for (size_t row = 0; row < cells.rows; ++row) {
    const std::string_view value = BytesOf(cells, row);
    decoder_.Append(value);
    bytes += value.size();
  }
  return bytes;
}

}  // namespace penstock
