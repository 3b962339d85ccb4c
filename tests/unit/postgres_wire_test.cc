#include <gtest/gtest.h>

#include "db/postgres/column_decoder.h"
#include "db/postgres/messages.h"
#include "db/postgres/text_reader.h"

namespace penstock {
namespace {

using namespace std::string_literals;

// The answer to SELECT * FROM (VALUES (7, 'ab'), (NULL, '')) v, with the first column in the binary format.
std::string TwoRows() {
  return "1\0\0\0\4"
         "2\0\0\0\4"
         "D\0\0\0\x14\0\2\0\0\0\4\0\0\0\7\0\0\0\2ab"
         "D\0\0\0\x0e\0\2\xff\xff\xff\xff\0\0\0\0"
         "C\0\0\0\x0dSELECT 2\0"
         "Z\0\0\0\5T"s;
}

// The rows as text, with "..." after them if the answer is not complete.
std::string DecodeAnswer(std::string_view answer) {
  Buffer bytes;
  bytes.Append(answer);
  AnswerParser parser;
  CellTable cells(2);
  parser.Parse(bytes.view(), 0, cells);
  ColumnBuilder number({"n", {TypeId::kInt32}}, {});
  ColumnBuilder text({"s", {TypeId::kString}}, {});
  number.SetTarget({number.source().type});
  text.SetTarget({text.source().type});
  PgTextReader reader;
  DecodeBinary(bytes.data(), cells.column(0), number);
  DecodeText(bytes.data(), cells.column(1), text, reader);
  std::string rows;
  for (size_t row = 0; row < cells.rows(); ++row) {
    rows += (number.vector().valid()[row] != 0 ? number.vector().Format(row) : "NULL") + ',' +
            text.vector().Format(row) + ';';
  }
  return rows + (parser.done() ? "" : "...");
}

TEST(PostgresWire, DecodesAnAnswer) { EXPECT_EQ(DecodeAnswer(TwoRows()), "7,ab;NULL,;"); }

TEST(PostgresWire, NoTruncationPassesForTheEnd) {
  const std::string answer = TwoRows();
  for (size_t size = 0; size < answer.size(); ++size)
    EXPECT_TRUE(DecodeAnswer(answer.substr(0, size)).ends_with("..."));
}

TEST(PostgresWire, MissingRowIsNoticed) {
  std::string answer = TwoRows();
  answer.erase(answer.rfind('D'), 15);
  EXPECT_THROW(DecodeAnswer(answer), Error);
}

TEST(PostgresWire, DamagedLengthsAreErrorsOrWaits) {
  const std::string answer = TwoRows();
  for (const size_t at : {11, 14, 16, 17, 20, 25, 28}) {
    for (const char byte : {'\x01', '\x05', '\x7f'}) {
      std::string damaged = answer;
      damaged[at] = byte;
      try {
        EXPECT_TRUE(DecodeAnswer(damaged).ends_with("...")) << at;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::kSource);
      }
    }
  }
}

TEST(PostgresWire, ServersErrorKeepsItsKindAndWords) {
  try {
    DecodeAnswer("E\0\0\0\x19SFATAL\0C57P01\0Mgone\0\0"s);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kConnection);
    EXPECT_STREQ(error.what(), "PostgreSQL says: gone");
  }
}

TEST(PostgresArrays, ReadsQuotesEscapesAndNulls) {
  constexpr std::string_view kLiteral = R"({{a,"NULL"},{NULL,"b\"\\,}"}})";
  PgTextReader reader;
  ColumnBuilder column({"v", Type::Parse("string[]")}, {});
  column.SetTarget({Type::Parse("string[][]")});
  column.Append(reader.Read(kLiteral, column.source().type));
  const Vector& leaves = column.vector().child().child();
  EXPECT_EQ(column.vector().Format(0), R"([["a","NULL"],[null,"b\"\\,}"]])");
  EXPECT_EQ(leaves.null_count(), 1);
  EXPECT_EQ(leaves.valid()[2], 0);
  for (size_t size = 0; size < kLiteral.size(); ++size) {
    EXPECT_THROW(reader.Read(kLiteral.substr(0, size), column.source().type), Error) << size;
  }
}

}  // namespace
}  // namespace penstock
