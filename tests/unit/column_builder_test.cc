#include "core/column_builder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

namespace penstock {
namespace {

// What the value becomes in a column of that type, or "refused".
std::string Into(const Value& value, std::string_view type, Fit fit, UnfitRule unfit = UnfitRule::kError) {
  ColumnBuilder builder({.name = "v", .type = {}}, {unfit});
  builder.SetTarget({Type::Parse(type), fit});
  builder.Append(value);
  if (builder.refusal()) return "refused";
  return builder.vector().null_count() > 0 ? "NULL" : builder.vector().Format(0);
}

TEST(ColumnBuilder, FixedTypeTakesOnlyWhatItHoldsExactly) {
  EXPECT_EQ(Into(Value::Integer(1), "boolean", Fit::kExact), "true");
  EXPECT_EQ(Into(Value::Integer(2), "boolean", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Integer(int64_t{1} << 53), "double", Fit::kExact), "9.007199254740992e+15");
  EXPECT_EQ(Into(Value::Integer((int64_t{1} << 53) + 1), "double", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Integer(std::numeric_limits<int64_t>::max()), "double", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Real(2.0), "smallint", Fit::kExact), "2");
  EXPECT_EQ(Into(Value::Real(2.5), "smallint", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Real(19.99), "decimal(4,2)", Fit::kExact), "19.99");
  EXPECT_EQ(Into(Value::Real(0.1), "float", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Text("7"), "int", Fit::kExact), "7");
  EXPECT_EQ(Into(Value::Text("007"), "int", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Text("2020-01-02 00:00:01"), "date", Fit::kExact), "refused");
  EXPECT_EQ(Into(Value::Bytes("\xff"), "string", Fit::kExact), "refused");
}

TEST(ColumnBuilder, CastRoundsButNeverOverflows) {
  EXPECT_EQ(Into(Value::Number("2.345"), "decimal(4,2)", Fit::kCast), "2.35");
  EXPECT_EQ(Into(Value::Text(" 007 "), "int", Fit::kCast), "7");
  EXPECT_EQ(Into(Value::Number("100"), "decimal(4,2)", Fit::kCast), "refused");
  EXPECT_EQ(Into(Value::Number("-100"), "decimal(4,2)", Fit::kCast, UnfitRule::kClamp), "-99.99");
  EXPECT_EQ(Into(Value::Number("1e400"), "double", Fit::kCast), "refused");
  EXPECT_EQ(Into(Value::Number("NaN"), "int", Fit::kCast, UnfitRule::kClamp), "refused");
  EXPECT_EQ(Into(Value::Number("NaN"), "int", Fit::kCast, UnfitRule::kNull), "NULL");
}

TEST(ColumnBuilder, HalvesOfOneCharacterInTwoValuesAreNotUtf8) {
  ColumnBuilder builder({.name = "v", .type = {}}, {});
  builder.SetTarget({Type(), Fit::kExact});
  for (const char* text : {"ok", "\xc3", "\xa9"}) builder.direct()->AppendString(text);
  builder.Seal();
  EXPECT_EQ(builder.refusal().value_or(Refusal{}).row, 1);
}

// The engine's loop: decide by the first value, and start again whenever another outgrows the type.
Type Settle(const Column& column, const std::vector<Value>& values) {
  Evidence evidence;
  evidence.Observe(values.front(), column);
  for (int pass = 0; pass < 10; ++pass) {
    ColumnBuilder builder(column, {});
    builder.SetTarget(evidence.Decide(column));
    for (size_t i = 0; i < values.size() && !builder.outgrown(); ++i) builder.Append(values[i]);
    if (!builder.outgrown()) return builder.vector().type();
    evidence.Merge(builder.evidence());
  }
  ADD_FAILURE() << "the type does not settle";
  return {};
}

TEST(Evidence, TypeSettlesAndDoesNotDependOnTheOrder) {
  const std::vector<Value> pool = {Value(),
                                   Value::Integer(0),
                                   Value::Integer(5),
                                   Value::Integer(9'007'199'254'740'993),
                                   Value::Real(1.0),
                                   Value::Real(2.125),
                                   Value::Real(std::numeric_limits<double>::infinity()),
                                   Value::Text(""),
                                   Value::Text("2020-01-02"),
                                   Value::Text("\xff"),
                                   Value::Bytes("abc")};
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    const char* declared = std::array{"bigint", "double", "string", "date", "boolean", "decimal(6,2)"}[random() % 6];
    const Column column{"v", Type::Parse(declared), round % 4 == 0 ? Typing::kUnknown : Typing::kHinted};
    std::vector<Value> values;
    std::ranges::sample(pool, std::back_inserter(values), 1 + random() % 3, random);
    const Type first = Settle(column, values);
    std::ranges::shuffle(values, random);
    ASSERT_EQ(Settle(column, values).ToString(), first.ToString()) << "round " << round;
  }
}

TEST(Evidence, UnboundedNumericTakesTheScaleOfItsValuesOrBecomesText) {
  const Column column{"v", Type::Decimal(38, 10), Typing::kUnknown};
  EXPECT_EQ(Settle(column, {Value::Number("7"), Value::Number("1.50")}), Type::Decimal(38, 2));
  EXPECT_EQ(Settle(column, {Value::Number("1e30"), Value::Number("0.123456789")}), Type());
  EXPECT_EQ(Settle(column, {Value::Number("1"), Value::Number("NaN")}), Type());
}

}  // namespace
}  // namespace penstock
