#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "cli/create_statements.h"
#include "cli/schema_file.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

class BytesFile final : public InputFile {
 public:
  explicit BytesFile(std::string_view bytes) : bytes_(bytes) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void ReadAt(int64_t offset, std::span<char> into) override {
    ASSERT_EQ(bytes_.copy(into.data(), into.size(), offset), into.size());
  }

 private:
  std::string_view bytes_;
};

std::vector<ScriptTable> Read(std::string_view script, const std::string& dialect) {
  BytesFile file(script);
  return ReadScriptFile(file, "s.sql", dialect, CancelToken());
}

struct Sample {
  const char* dialect;
  const char* script;
};

constexpr auto kSamples = std::to_array<Sample>({
    {"sqlserver", R"(CREATE TYPE [dbo].[N] FROM [nvarchar](50) NOT NULL
GO
/* a /* b */ */ CREATE TABLE [s].[t]([a]]] [int] IDENTITY(1,1), b [dbo].[N], c AS ([b]+N'x') PERSISTED,
  d decimal(8, 2) CONSTRAINT df DEFAULT ((0)) NULL, e varchar(max) COLLATE Thai_CI_AS, f datetime2,) ON [PRIMARY]
GO 2
ALTER TABLE [s].[t] WITH CHECK ADD CONSTRAINT k PRIMARY KEY CLUSTERED ([a]]] ASC), g float(10)
ALTER TABLE s.t ALTER COLUMN d money NOT NULL GRANT CREATE TABLE TO u DROP TABLE IF EXISTS x)"},
    {"postgres", R"(\restrict k
CREATE DOMAIN public.d AS numeric(5,-2)[] NOT NULL; CREATE TYPE e AS ENUM ('a');
CREATE FUNCTION f() RETURNS int AS $x$ ' $x$; CREATE TABLE p (a timestamp(3) with time zone DEFAULT E'\''::date, b d[]);
CREATE TABLE "T" (c e, LIKE p INCLUDING ALL, NOT NULL a) INHERITS (p); CREATE TABLE q PARTITION OF p DEFAULT;
COPY p (a) FROM stdin;
'
\.
ALTER TABLE ONLY "T" ADD CONSTRAINT k PRIMARY KEY (c), ALTER COLUMN b SET NOT NULL; ALTER TABLE p ATTACH PARTITION q;)"},
    {"mysql", R"(USE `d`; /*!40101 SET a='*/' */; CREATE TABLE `t` (`a` int(10) unsigned zerofill AUTO_INCREMENT, # c
  b enum('x','y''z') CHARACTER SET latin1 DEFAULT 'x' COMMENT 'it\'s', c decimal(65,30), d bit(64), KEY k (b(3))
) ENGINE=InnoDB;
DELIMITER ;;
CREATE PROCEDURE p() BEGIN CREATE TABLE t (a int); END ;;
DELIMITER ;
ALTER TABLE t ADD PRIMARY KEY (a), MODIFY c float(30) NOT NULL; CREATE TABLE u LIKE t;)"},
    {"hive", R"(CREATE EXTERNAL TABLE `d.t`(`a` array<array<decimal(10,2)>> COMMENT 'x', b varchar(3), c timestamp)
PARTITIONED BY (`p` date, b) ROW FORMAT SERDE 'x' STORED AS INPUTFORMAT 'y' OUTPUTFORMAT 'z' TBLPROPERTIES ('a'='b')
CREATE TABLE u (s struct<a:int,b:map<string,int>>))"},
    {"sqlite", R"(PRAGMA foreign_keys=OFF; CREATE TABLE IF NOT EXISTS 't' (a, [b] UNSIGNED BIG INT DEFAULT -1.5e-3,
  "c" DECIMAL(10, 2) CHECK (c > 0) REFERENCES u(x) ON DELETE CASCADE, d AS (1), PRIMARY KEY (a, b)) WITHOUT ROWID;)"},
});

std::string Mutate(std::string script, std::mt19937& random) {
  static const std::vector<std::string> kPieces = SplitAt(
      "(|)|,|;|'|\"|`|[|]|<|>|.|\\|$$|/*|*/|--|\n|\nGO\n|\xff\xfe|-1|99999999999|array<| like t| primary key| as ",
      '|');
  const auto below = [&](size_t limit) { return random() % limit; };
  for (size_t changes = 1 + below(3); changes > 0 && !script.empty(); --changes) {
    const size_t at = below(script.size());
    const std::string_view other = kSamples[below(kSamples.size())].script;
    switch (below(6)) {
      case 0:
        script[at] = static_cast<char>(random());
        break;
      case 1:
        script.erase(at, 1 + below(12));
        break;
      case 2:
        script.resize(at);
        break;
      case 3:
        script.insert(at, other.substr(below(other.size()), below(60)));
        break;
      default:
        script.insert(at, kPieces[below(kPieces.size())]);
    }
  }
  return script;
}

void ExpectSound(const ScriptTable& table) {
  const std::vector<std::string> names = table.schema.names();
  for (const std::string& name : names) EXPECT_TRUE(!name.empty() && std::ranges::count(names, name) == 1) << name;
  for (const std::string& name : table.schema.key) EXPECT_TRUE(std::ranges::contains(names, name)) << name;
  EXPECT_TRUE(std::ranges::equal(std::span(names).last(table.partition_by.size()), table.partition_by));
  // This refuses a type that cannot be, and text that is not UTF-8.
  EXPECT_EQ(Schema::FromJson(table.schema.ToJson()).names(), names);
}

// Whatever a script has put into names and types, what is printed of it is one table with those columns.
void ExpectPrintable(const ScriptTable& table, const Dialect& dialect) {
  std::vector<std::string> statements;
  try {
    statements = CreateStatements({.tables = {{.plan = {.name = "", .schema = table.schema}}}}, dialect, "t");
  } catch (const Error&) {
    return;
  }
  const std::vector<ScriptTable> again = Read(Join(statements, ";"), std::string(dialect.name));
  ASSERT_EQ(again.size(), 1U);
  EXPECT_TRUE(std::ranges::equal(again[0].schema.names(), table.schema.names(), EqualsIgnoringCase)) << statements[0];
}

TEST(Ddl, RecognisesEachSample) {
  for (const Sample& sample : kSamples) {
    const ScriptTable table = Read(sample.script, "").front();
    EXPECT_FALSE(table.error) << table.error->what();
    EXPECT_EQ(table.schema.dialect, sample.dialect);
  }
}

// PENSTOCK_TEST_MUTATIONS makes it a longer search, as under the sanitizers.
TEST(Ddl, MutatedScriptsAreReadSoundlyOrRefused) {
  const char* const wanted = std::getenv("PENSTOCK_TEST_MUTATIONS");
  const int rounds = wanted == nullptr ? 5000 : std::stoi(wanted);
  int read = 0;
  for (int seed = 0; seed < rounds && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const Sample& sample = kSamples[seed % kSamples.size()];
    const std::string script = Mutate(sample.script, random);
    SCOPED_TRACE(Formatted("seed {}:\n{}", seed, script));
    std::vector<ScriptTable> tables;
    try {
      tables = Read(script, random() % 2 == 0 ? sample.dialect : "");
      ++read;
    } catch (const Error& error) {
      EXPECT_EQ(error.context(), std::vector<std::string>{"s.sql"});
    }
    for (const ScriptTable& table : tables) {
      if (table.error || table.schema.columns.empty()) continue;
      ExpectSound(table);
      ExpectPrintable(table, FindDialect(kSamples[random() % kSamples.size()].dialect));
    }
  }
  EXPECT_GT(read, rounds / 10);
  EXPECT_LT(read, rounds * 9 / 10);
}

TEST(Ddl, ReadsUtf16WhereverAPieceEnds) {
  for (size_t padding = 32'745; padding < 32'760; ++padding) {
    const std::u16string text = u'\ufeff' + std::u16string(padding, u' ') + u"CREATE TABLE t ([😀é😀] int)";
    const std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size() * 2);
    EXPECT_EQ(Read(bytes, "sqlserver").front().schema.names(), std::vector<std::string>{"😀é😀"});
  }
}

}  // namespace
}  // namespace penstock
