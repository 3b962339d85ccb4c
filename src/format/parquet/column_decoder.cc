#include "format/parquet/column_decoder.h"

#include <parquet/column_reader.h>

#include <algorithm>

namespace penstock {
namespace {

const Type* ChildLike(const Type* other, const Type& type, size_t child) {
  return other != nullptr && other->id == type.id && other->names == type.names ? &other->children[child] : nullptr;
}

size_t CountLeaves(const FieldLevels& field) {
  size_t leaves = field.children.empty() ? 1 : 0;
  for (const FieldLevels& child : field.children) leaves += CountLeaves(child);
  return leaves;
}

// Whether each field has a row for each of the struct's from `first` on, which is NULL where that is.
bool FieldsAgree(const Vector& structs, size_t first) {
  return std::ranges::all_of(structs.children(), [&](const Vector& field) {
    return field.size() == structs.size() &&
           std::equal(field.valid() + first, field.valid() + field.size(), structs.valid() + first, std::less_equal());
  });
}

}  // namespace

ColumnDecoder::ColumnDecoder(const Column& column, const FieldLevels& levels, const std::function<Chunk()>& open,
                             ColumnBuilder& out)
    : type_(column.type), levels_(levels), out_(&out) {
  Opening opening{column, open};
  OpenLeaves(type_, levels, &out.source().type, out.direct() != nullptr ? &out.direct()->type() : nullptr, false,
             opening);
  if (leaves_.size() == 1) leaves_.front().trial.reset();
}

void ColumnDecoder::OpenLeaves(Type& type, const FieldLevels& levels, const Type* table, const Type* target, bool key,
                               Opening& opening) {
  opening.slots.resize(levels.repetition + 1);
  opening.slots.back() = levels.slot;
  for (size_t i = 0; i < type.children.size(); ++i) {
    OpenLeaves(type.children[i], levels.children[i], ChildLike(table, type, i), ChildLike(target, type, i),
               type.id == TypeId::kMap || (key && i == 0), opening);
  }
  if (type.is_nested()) return;
  const Chunk chunk = opening.open();
  // INT96 is in UTC if the table's other files say so.
  if (chunk.reader->type() == parquet::Type::INT96 && table != nullptr && table->id == TypeId::kTimestampTz) {
    type = *table;
  }
  // A column that needs nanoseconds gets them without going through text.
  if (target != nullptr && target->id == TypeId::kTimestampNanos && type.id == TypeId::kTimestamp) type = *target;
  LeafCursor cursor(opening.column.name, MakeValueDecoder(chunk.reader, type, chunk.calendar), opening.slots,
                    levels.present);
  if (chunk.skip_rows > 0) cursor.Skip(chunk.skip_rows);
  const bool plain = type.storage() == Storage::kBytes || type.id == TypeId::kDouble || type.id == TypeId::kInt64;
  leaves_.emplace_back(std::move(cursor), plain && !key ? std::nullopt : std::optional(Vector(type)), key);
}

size_t ColumnDecoder::Offer(size_t rows, size_t bytes) {
  for (Leaf& leaf : leaves_) rows = leaf.cursor.Offer(rows, bytes / std::min<size_t>(leaves_.size(), 4));
  return rows;
}

void ColumnDecoder::ExpectEnd() {
  for (Leaf& leaf : leaves_) leaf.cursor.ExpectEnd();
}

size_t ColumnDecoder::Take(size_t rows) {
  taken_bytes_ = 0;
  if (Vector* const direct = out_->direct(); direct != nullptr && direct->type() == type_) rows -= Store(rows, *direct);
  for (; rows > 0; --rows) {
    size_t leaf = 0;
    out_->Append(ReadField(type_, levels_, leaf));
    arena_.Clear();
  }
  return taken_bytes_;
}

size_t ColumnDecoder::Store(size_t rows, Vector& out) {
  for (const Leaf& leaf : leaves_) rows = leaf.cursor.WholeRows(rows).rows;
  if (rows == 0) return 0;
  // What one leaf has stored cannot be taken back if another then fails.
  for (Leaf& leaf : leaves_) {
    leaf.levels = leaf.cursor.WholeRows(rows).levels;
    if (!leaf.trial) continue;
    leaf.trial->Clear();
    if (!leaf.cursor.StoreValues(leaf.levels, *leaf.trial) || (leaf.in_key && leaf.trial->null_count() > 0)) return 0;
  }
  if (size_t first = 0; !StoreField(levels_, first, out)) return 0;
  for (Leaf& leaf : leaves_) {
    leaf.cursor.Advance(leaf.levels);
    if (type_.is_nested()) taken_bytes_ += leaf.levels * kItemBytes;
  }
  return rows;
}

bool ColumnDecoder::StoreField(const FieldLevels& field, size_t& leaf, Vector& out) {
  Leaf& first = leaves_[leaf];
  if (field.children.empty()) {
    ++leaf;
    const size_t bytes_before = out.bytes().size();
    if (!first.cursor.StoreValues(first.levels, out)) return false;
    taken_bytes_ += out.bytes().size() - bytes_before;
    return true;
  }
  for (size_t i = 0; i < field.children.size(); ++i) {
    if (!StoreField(field.children[i], leaf, out.child(i))) return false;
  }
  const size_t rows_before = out.size();
  first.cursor.StoreShape(first.levels, field, out);
  if (!out.has_offsets() && !FieldsAgree(out, rows_before)) first.cursor.ThrowDamaged("has fields that disagree");
  return true;
}

Value ColumnDecoder::ReadField(const Type& type, const FieldLevels& field, size_t& leaf) {
  const size_t first = leaf;
  LeafCursor& cursor = leaves_[first].cursor;
  std::string scratch;
  if (!type.is_nested()) {
    ++leaf;
    Value value = cursor.Next(scratch);
    if (!value.text.empty()) value.text = arena_.Keep(std::string(value.text));
    taken_bytes_ += value.text.size() + (field.repetition > 0 ? kItemBytes : 0);
    return value;
  }
  const int16_t definition = cursor.Definition();
  std::vector<Value> items;
  if (definition < field.present + (type.id == TypeId::kStruct ? 0 : 1)) {
    for (const size_t end = first + CountLeaves(field); leaf < end; ++leaf) {
      if (leaves_[leaf].cursor.Definition() != definition) cursor.ThrowDamaged("has fields that disagree");
      leaves_[leaf].cursor.Next(scratch);
    }
    if (definition < field.present) return {};
  } else if (type.id == TypeId::kStruct) {
    for (size_t i = 0; i < type.names.size(); ++i) {
      items.push_back(Value::Text(type.names[i]));
      items.push_back(ReadField(type.children[i], field.children[i], leaf));
    }
  } else {
    const FieldLevels& item = field.children.front();
    do {
      leaf = first;
      if (type.id == TypeId::kMap) items.push_back(ReadField(type.key(), item.children.front(), leaf));
      items.push_back(type.is_list() ? ReadField(type.element(), item, leaf)
                                     : ReadField(type.value(), item.children.back(), leaf));
    } while (cursor.Repeats(item.repetition));
  }
  return type.is_list() ? Value::List(arena_.Keep(std::move(items))) : Value::Object(arena_.Keep(std::move(items)));
}

}  // namespace penstock
