#include "db/sqlserver/reader.h"

#include <format>

#include "core/number.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Slot;
// Takes a cell that is not NULL.
using Codec = void (*)(TdsCell cell, Slot& slot);

struct Slot {
  TdsField field;
  ColumnBuilder* column;
  Vector* vector = nullptr;
  Codec codec = nullptr;
  std::string scratch{};
};

void Convert(TdsCell cell, Slot& slot) { slot.column->Append(ValueOfCell(slot.field, cell, slot.scratch)); }

void StoreBytes(TdsCell cell, Slot& slot) { slot.vector->AppendString(cell); }

void StoreSpelling(TdsCell cell, Slot& slot) {
  slot.vector->AppendString(ValueOfCell(slot.field, cell, slot.scratch).text);
}

void StoreBit(TdsCell cell, Slot& slot) { slot.vector->Append<uint8_t>(*cell.data() != 0 ? 1 : 0); }

template <class Wire, class Stored>
void StoreNumber(TdsCell cell, Slot& slot) {
  slot.vector->Append(static_cast<Stored>(Load<Wire>(cell.data())));
}

template <class Wire, class Stored>
void StoreScaled(TdsCell cell, Slot& slot) {
  const Int128 scaled = Load<Wire>(cell.data()).scaled();
  const Int128 limit = kPowersOfTen[slot.vector->type().precision];
  if (scaled >= limit || scaled <= -limit) return Convert(cell, slot);
  slot.vector->Append(static_cast<Stored>(scaled));
}

void StoreDate(TdsCell cell, Slot& slot) {
  slot.vector->Append<int32_t>(Load<TdsMoment>(cell.data()).day + kTdsFirstDay);
}

template <class Wire>
void StoreMicros(TdsCell cell, Slot& slot) {
  const int64_t ticks = Load<Wire>(cell.data()).ticks();
  if (ticks % kTicksPerMicro != 0) return Convert(cell, slot);  // The column must widen for it.
  slot.vector->Append<int64_t>(ticks / kTicksPerMicro);
}

template <class Wire>
void StoreNanos(TdsCell cell, Slot& slot) {
  slot.vector->Append(Int128{Load<Wire>(cell.data()).ticks()} * kNanosPerTick);
}

// `least` is the narrowest type that holds every value.
template <class Wire>
Codec IntegerCodec(const Type& type, TypeId least) {
  if (!type.is_integer() || type.id < least) return Convert;
  return type.id == TypeId::kInt64 ? StoreNumber<Wire, int64_t> : StoreNumber<Wire, int32_t>;
}

template <class Wire>
Codec ScaledCodec(const Type& type, int scale) {
  if (type.id != TypeId::kDecimal || type.scale != scale) return Convert;
  if (type.storage() == Storage::kInt32) return StoreScaled<Wire, int32_t>;
  return type.storage() == Storage::kInt64 ? StoreScaled<Wire, int64_t> : StoreScaled<Wire, Int128>;
}

template <class Wire>
Codec TimestampCodec(const Type& type) {
  if (type.id == TypeId::kTimestamp) return StoreMicros<Wire>;
  return type.id == TypeId::kTimestampNanos ? StoreNanos<Wire> : Convert;
}

struct Smallmoney {
  int32_t value;
  int32_t scaled() const { return value; }
};

Codec ChooseCodec(const TdsField& field, const Type& type) {
  switch (field.type) {
    case TdsType::kBit:
      return type.id == TypeId::kBoolean ? StoreBit : Convert;
    case TdsType::kTinyint:
      return IntegerCodec<uint8_t>(type, TypeId::kInt16);
    case TdsType::kSmallint:
      return IntegerCodec<int16_t>(type, TypeId::kInt16);
    case TdsType::kInt:
      return IntegerCodec<int32_t>(type, TypeId::kInt32);
    case TdsType::kBigint:
      return IntegerCodec<int64_t>(type, TypeId::kInt64);
    case TdsType::kReal:
      return type.id == TypeId::kFloat ? StoreNumber<float, float> : Convert;
    case TdsType::kFloat:
      return type.id == TypeId::kDouble ? StoreNumber<double, double> : Convert;
    case TdsType::kDecimal:
      return ScaledCodec<TdsDecimal>(type, field.scale);
    case TdsType::kMoney:
      return ScaledCodec<TdsMoney>(type, kMoneyScale);
    case TdsType::kSmallmoney:
      return ScaledCodec<Smallmoney>(type, kMoneyScale);
    case TdsType::kDate:
      return type.id == TypeId::kDate ? StoreDate : Convert;
    case TdsType::kDatetime:
      return TimestampCodec<TdsDatetime>(type);
    case TdsType::kSmalldatetime:
      return TimestampCodec<TdsSmalldatetime>(type);
    case TdsType::kDatetime2:
      return TimestampCodec<TdsMoment>(type);
    case TdsType::kTime:
    case TdsType::kDatetimeoffset:
    case TdsType::kGuid:
      return type.id == TypeId::kString ? StoreSpelling : Convert;
    case TdsType::kText:
      return type.storage() == Storage::kBytes ? StoreBytes : Convert;
    case TdsType::kBinary:
      return type.id == TypeId::kBinary ? StoreBytes : Convert;
  }
  return Convert;
}

void ChooseCodecs(std::span<Slot> slots) {
  for (Slot& slot : slots) {
    slot.vector = slot.column->direct();
    slot.codec = slot.vector == nullptr ? Convert : ChooseCodec(slot.field, slot.vector->type());
  }
}

class SqlServerReader final : public Reader {
 public:
  SqlServerReader(SqlServerConnection& connection, std::string busy_hint, std::function<void()> finish)
      : connection_(&connection), busy_hint_(std::move(busy_hint)), finish_(std::move(finish)) {}

  void Read(const Split& split, BatchBuilder& out) override {
    try {
      std::vector<TdsField> fields = connection_->Start(split.statement);
      if (fields.size() != out.columns().size()) {
        throw Error(ErrorKind::kSource, "its columns changed after the copy was planned").WithHint("run this again");
      }
      slots_.clear();
      for (TdsField& field : fields) slots_.push_back({std::move(field), &out.columns()[slots_.size()]});
      RefuseCiphertext();
      ChooseCodecs(slots_);
      for (int64_t row = 1; NextRow(row); ++row) {
        if (out.EndRows(1, Decode())) ChooseCodecs(slots_);
      }
    } catch (Error& error) {
      if (error.kind() != ErrorKind::kBusy || busy_hint_.empty()) throw;
      throw std::move(error).WithHint(busy_hint_);
    }
  }

  void Finish() override { finish_(); }

 private:
  void RefuseCiphertext() const {
    for (const Slot& slot : slots_) {
      const Column& column = slot.column->source();
      if (slot.field.type != TdsType::kBinary || column.type.id == TypeId::kBinary || column.cast) continue;
      throw Error(ErrorKind::kSource,
                  std::format("column {} is {}, but arrives as bytes, as it does under Always Encrypted", column.name,
                              column.source_type))
          .WithHint("leave it out with --columns, or decrypt it with odbc: and Microsoft's driver");
    }
  }

  // Returns the bytes of the row's strings.
  size_t Decode() {
    size_t bytes = 0;
    const TdsCell* cell = connection_->row().data();
    for (Slot& slot : slots_) {
      if (cell->data() != nullptr) {
        slot.codec(*cell, slot);
      } else if (slot.vector != nullptr) {
        slot.vector->AppendNull();
      } else {
        slot.column->Append({});
      }
      bytes += cell++->size();
    }
    return bytes;
  }

  bool NextRow(int64_t row) {
    try {
      return connection_->NextRow();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kData) throw;
      throw Error(ErrorKind::kData, std::format("in row {}, {}{}", FormatCount(row), error.what(), Suspects()))
          .WithHint(
              "in a --query, CAST(column AS nvarchar(max)) has the server convert a varchar, and CAST(column AS "
              "varbinary(max)) gives the bytes");
    }
  }

  // FreeTDS does not say in which column it met such text, but it mostly leaves a question mark there.
  std::string Suspects() const {
    std::vector<std::string> marked;
    std::vector<std::string> all;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const TdsCell cell = connection_->row()[i];
      if (slots_[i].field.type != TdsType::kText || cell.data() == nullptr) continue;
      all.push_back(std::format("column {} reads as {}", slots_[i].column->source().name, Excerpt(cell)));
      if (cell.contains('?')) marked.push_back(all.back());
    }
    return all.empty() ? "" : std::format(" ({})", Join(marked.empty() ? all : marked, "; "));
  }

  SqlServerConnection* connection_;
  std::string busy_hint_;
  std::function<void()> finish_;
  std::vector<Slot> slots_;
};

}  // namespace

std::unique_ptr<Reader> MakeSqlServerReader(SqlServerConnection& connection, std::string busy_hint,
                                            std::function<void()> finish) {
  return std::make_unique<SqlServerReader>(connection, std::move(busy_hint), std::move(finish));
}

}  // namespace penstock
