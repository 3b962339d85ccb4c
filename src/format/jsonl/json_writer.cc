#include "format/jsonl/json_writer.h"

#include <simdutf.h>

#include <algorithm>
#include <ranges>

#include "core/json.h"
#include "core/json_text.h"
#include "format/common/text_output.h"
#include "format/text/value_speller.h"

namespace penstock {
namespace {

// Writes the values of a column, or of a place inside it, into room that was measured for the whole batch.
class JsonSpeller {
 public:
  explicit JsonSpeller(const Type& type) : id_(type.id), scalars_(Spelling::kCommon, {"", type}, "") {
    for (const Type& child : type.children) children_.emplace_back(child);
    for (size_t i = 0; i < type.names.size(); ++i) {
      Buffer& key = children_[i].key_;
      key.AppendValue(i == 0 ? '{' : ',');
      AppendJsonString(type.names[i], key);
      key.AppendValue(':');
    }
  }

  // Returns the room that all of the values take.
  size_t Bind(const Vector& values) {
    values_ = &values;
    const std::string_view bytes = values.bytes().view();
    next_special_ = id_ == TypeId::kString ? FindJsonSpecial(bytes) : 0;
    size_t room =
        values.size() * (key_.size() + (values.storage() < Storage::kStruct ? ValueSpeller::kMaxScalarBytes + 4 : 8));
    room += id_ == TypeId::kString ? next_special_ + EscapedJsonBytes(bytes.substr(next_special_)) : 2 * bytes.size();
    room += BindFields(values.children() | std::views::transform([](const Vector& child) { return &child; }));
    // A key that is nested is escaped once more.
    return id_ == TypeId::kMap && values.type().key().is_nested() ? 2 * room : room;
  }

  template <class Vectors>
  size_t BindFields(const Vectors& fields) {
    size_t room = 0;
    for (size_t i = 0; const Vector* field : fields) room += children_[i++].Bind(*field);
    return room;
  }

  char* WriteFields(size_t row, char* to) {
    for (JsonSpeller& field : children_) {
      CopyPadded(to, field.key_.data(), field.key_.size());
      to = field.Write(row, to + field.key_.size());
    }
    *to = '}';
    return to + 1;
  }

 private:
  [[gnu::always_inline]] char* Write(size_t row, char* to) {
    if (values_->valid()[row] == 0) {
      Put(to, Load<uint32_t>("null"));
      return to + 4;
    }
    if (id_ <= TypeId::kDecimal) return scalars_.SpellScalar(*values_, row, to);
    if (id_ == TypeId::kString) return WriteString(row, to);
    if (id_ >= TypeId::kList) return WriteNested(row, to);
    *to++ = '"';
    if (id_ == TypeId::kBinary) {
      const std::string_view bytes = values_->StringAt(row);
      to += simdutf::binary_to_base64(bytes.data(), bytes.size(), to);
    } else {
      char* const start = to;
      to = scalars_.SpellScalar(*values_, row, to);
      if (id_ != TypeId::kDate) *std::find(start + std::size("2020-01-02") - 1, to, ' ') = 'T';
    }
    *to = '"';
    return to + 1;
  }

  // Rows come in their order, so one search passes over all the strings that need no escape.
  char* WriteString(size_t row, char* to) {
    const std::string_view text = values_->StringAt(row);
    if (const size_t end = values_->offsets()[row + 1]; end > next_special_) {
      next_special_ = end + FindJsonSpecial(values_->bytes().view().substr(end));
      return WriteJsonString(text, to);
    }
    *to = '"';
    CopyPadded(to + 1, text.data(), text.size());
    to[text.size() + 1] = '"';
    return to + text.size() + 2;
  }

  [[gnu::noinline]] char* WriteNested(size_t row, char* to) {
    if (id_ == TypeId::kStruct) return WriteFields(row, to);
    const bool map = id_ == TypeId::kMap;
    JsonSpeller& items = map ? children_.front().children_.back() : children_.front();
    *to++ = map ? '{' : '[';
    for (size_t first = values_->offsets()[row], item = first; item < values_->offsets()[row + 1]; ++item) {
      if (item > first) *to++ = ',';
      if (map) to = children_.front().children_.front().WriteKey(item, to);
      to = items.Write(item, to);
    }
    *to = map ? '}' : ']';
    return to + 1;
  }

  // A key that is no string is one that holds the key's own JSON.
  char* WriteKey(size_t row, char* start) {
    char* to = Write(row, start);
    if (*start != '"') to = WriteJsonString(std::string(start, to), start);
    *to = ':';
    return to + 1;
  }

  TypeId id_;
  const Vector* values_ = nullptr;
  size_t next_special_ = 0;  // Among the bytes of its strings.
  Buffer key_;               // For a field: all that comes before its value.
  ValueSpeller scalars_;
  std::vector<JsonSpeller> children_;
};

class JsonRowWriter final : public RowWriter {
 public:
  explicit JsonRowWriter(const Type& row) : speller_(row) {}

  void Write(const Batch& batch, Buffer& out) override {
    const size_t rows = batch.rows();
    char* to = out.Room(speller_.BindFields(batch.columns) + 2 * rows);
    for (size_t row = 0; row < rows; ++row) {
      to = speller_.WriteFields(row, to);
      *to++ = '\n';
    }
    out.EndAt(to);
  }

 private:
  JsonSpeller speller_;
};

class JsonLayout final : public TextLayout {
 public:
  JsonLayout(const Schema& schema, Compression compression)
      : TextLayout(compression), row_(Type::Struct(schema.names(), {})) {
    for (const Column& column : schema.columns) row_.children.push_back(column.type);
  }

 private:
  std::unique_ptr<RowWriter> MakeRowWriter() const override { return std::make_unique<JsonRowWriter>(row_); }

  Type row_;
};

}  // namespace

std::unique_ptr<Layout> MakeJsonLayout(const Schema& schema, Compression compression) {
  return std::make_unique<JsonLayout>(schema, compression);
}

}  // namespace penstock
