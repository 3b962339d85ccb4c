#include "targets.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/batch_builder.h"
#include "core/json.h"
#include "format/avro/avro.h"
#include "format/bcp/bcp.h"
#include "format/bcp/format_file.h"
#include "format/common/read_log.h"
#include "format/ddl/hive.h"
#include "format/ddl/script.h"
#include "format/jsonl/jsonl.h"
#include "format/orc/orc.h"
#include "format/parquet/parquet.h"
#include "format/text/text.h"

namespace penstock {
namespace {

using FormatMaker = std::function<std::unique_ptr<Format>(const FormatOptions&)>;

class BytesInput final : public InputFile {
 public:
  explicit BytesInput(std::string_view bytes) : bytes_(bytes) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void ReadAt(int64_t offset, std::span<char> into) override {
    if (offset < 0 || offset > size() || bytes_.copy(into.data(), into.size(), offset) != into.size()) {
      throw Error(ErrorKind::kIo, "it ends too soon");
    }
  }

 private:
  std::string_view bytes_;
};

class BytesOutput final : public OutputStream {
 public:
  void Append(std::string_view more) override { bytes += more; }
  void Rest() override {}

  std::string bytes;
};

// A type, and two values of it.
constexpr auto kColumns = std::to_array<std::array<std::string_view, 3>>({
    {"bigint", "1", "-9223372036854775808"},
    {"string", "a \"b\", c", "é"},
    {"boolean", "true", "false"},
    {"smallint", "7", "-300"},
    {"double", "0.1", "1e300"},
    {"float", "2.5", "-1"},
    {"decimal(9,2)", "1.25", "-30"},
    {"decimal(38,4)", "1e30", "0.0001"},
    {"binary", "ab", "c"},
    {"date", "2020-02-29", "0001-01-01"},
    {"timestamp", "1969-12-31 23:59:58.5", "9999-12-31 23:59:59"},
    {"timestamptz", "2020-01-02 03:04:05Z", "1600-01-01 00:00:00Z"},
    {"timestamp(9)", "2020-01-02 03:04:05.1234567", "1900-01-01 00:00:00"},
    {"array<array<int>>", "[[1,2],[],null]", "[]"},
    {"map<string,struct<a:date,b:array<string>>>", R"({"k":{"a":"2020-01-02","b":["x","y"]},"l":null})", "{}"},
});
constexpr size_t kFlatColumns = kColumns.size() - 2;

Schema SampleSchema(size_t columns) {
  Schema schema;
  for (size_t i = 0; i < columns; ++i) schema.columns.push_back({"c" + std::to_string(i), Type::Parse(kColumns[i][0])});
  return schema;
}

std::string WriteSample(const Format& format, const Schema& schema, size_t rows) {
  const std::unique_ptr<Layout> layout = format.MakeLayout(schema);
  const std::unique_ptr<BlockEncoder> block = layout->MakeBlockEncoder(size_t{1} << 20);
  BytesOutput out;
  const std::unique_ptr<FileEncoder> file = layout->MakeFileEncoder(out);
  std::deque<ColumnBuilder> columns;
  Batch batch;
  for (size_t i = 0; const Column& column : schema.columns) {
    ColumnBuilder& values = columns.emplace_back(column, ValueRules());
    values.SetTarget({column.type, Fit::kCast});
    for (size_t row = 0; row < rows; ++row) values.Append(row == 2 ? Value() : Value::Text(kColumns[i][1 + row % 2]));
    batch.columns.push_back(&values.vector());
    ++i;
  }
  block->Add(batch);
  block->Seal();
  file->Write(*block);
  file->Finish();
  return out.bytes;
}

// Spelling the values shows whether their vectors hold together.
void SpellRows(BatchBuilder& batch) {
  for (ColumnBuilder& column : batch.columns()) {
    column.Seal();
    if (column.vector().size() != batch.rows()) std::abort();
    for (size_t row = 0; row < std::min<size_t>(batch.rows(), 8); ++row) {
      if (column.vector().valid()[row] != 0) column.vector().Format(row);
    }
  }
}

void ReadAll(const Format& format, std::string_view bytes) {
  constexpr int64_t kEnoughRows = 2000;  // A few bytes may rightly stand for billions.
  BytesInput file(bytes);
  const FileSummary summary = format.Inspect(file, "input" + format.extension());
  Schema readable;
  std::vector<FileDecoder::Route> routes;
  std::vector<std::optional<Target>> targets;
  for (size_t i = 0; i < summary.schema.columns.size(); ++i) {
    const Column& column = summary.schema.columns[i];
    if (std::ranges::contains(summary.unreadable, column.name)) continue;
    readable.columns.push_back(column);
    routes.push_back({i, nullptr});
    targets.emplace_back(Target{column.type, column.typing == Typing::kFirm ? Fit::kExact : Fit::kNatural});
  }
  BatchBuilder batch(readable, {}, {}, SpellRows);
  batch.SetTargets(targets);
  for (size_t i = 0; FileDecoder::Route& route : routes) route.out = &batch.columns()[i++];
  const std::unique_ptr<FileDecoder> decoder = format.MakeDecoder(std::make_unique<BytesInput>(bytes), summary.notes);
  for (size_t block = 0; block < std::min<size_t>(summary.blocks.size(), 8); ++block) {
    int64_t left = summary.counted ? std::min(summary.blocks[block].rows, kEnoughRows) : kEnoughRows;
    if (left > 0) decoder->Start(block, 0, routes);
    while (left > 0) {
      const FileDecoder::Step step = decoder->Decode({std::min<size_t>(left, 512), batch.max_bytes()});
      if (step.rows == 0) break;
      batch.EndRows(step.rows, step.bytes);
      left -= static_cast<int64_t>(step.rows);
    }
  }
  batch.Flush();
}

struct FormatCase {
  std::string target;
  FormatMaker make;
  std::string name;
  std::vector<std::string> codecs{"none"};  // Of the seeds.
  bool given_schema = false;
  size_t columns = kColumns.size();
  FormatSettings settings{};
};

FuzzTarget ForFormat(const FormatCase& test) {
  const Schema schema = SampleSchema(test.columns);
  const auto run = [=](std::string_view bytes) {
    const std::optional<Schema> given = test.given_schema ? std::optional(schema) : std::nullopt;
    const auto log = std::make_shared<ReadLog>(bytes.size() % 2 == 0 ? 0 : 100);
    ReadAll(*test.make({test.name, FormatUse::kRead, test.settings, given, log}), bytes);
  };
  FuzzTarget target{test.target, run, {}};
  for (const std::string& codec : test.codecs) {
    FormatOptions options{test.name, FormatUse::kWriteFile, test.settings};
    options.settings["compression"] = codec;
    for (const size_t rows : {3, 20}) target.seeds.push_back(WriteSample(*test.make(options), schema, rows));
  }
  return target;
}

FuzzTarget ForFormatFiles() {
  const auto run = [](std::string_view bytes) {
    BytesInput file(bytes);
    const BcpRecord record = ReadFormatFile(file);
    PrintFormatFile(record, FormatFileForm::kXml);
    ReadAll(*MakeDescribedFormat({.name = "bcp", .log = std::make_shared<ReadLog>()}, record), {"\4\1\0\0\0ab\n", 8});
  };
  const std::string lines = "14.0\n2\n1 SQLINT 1 4 \"\" 1 id \"\"\n2 SQLCHAR 0 8 \"\\n\" 2 name Latin1_General_CI_AS\n";
  BytesInput file(lines);
  return {"format-file", run, {lines, PrintFormatFile(ReadFormatFile(file), FormatFileForm::kXml)}};
}

FuzzTarget ForScripts() {
  const auto run = [](std::string_view bytes) {
    BytesInput file(bytes);
    const auto map = [](std::string_view, const Declaration& type, bool) { return MapHiveDeclaration(type); };
    ReadScript(file, "", map, CancelToken());
  };
  return {
      "script",
      run,
      {"CREATE TABLE `t`(`a` int COMMENT 'x', b map<string,struct<c:decimal(5,2)>>) PARTITIONED BY (d date) STORED AS "
       "ORC",
       "CREATE TABLE [dbo].[t]([a] [int] IDENTITY(1,1) NOT NULL, b AS (a*2), CONSTRAINT k PRIMARY KEY CLUSTERED "
       "(a))\nGO\n",
       "CREATE TABLE public.t (a int[] DEFAULT $$;$$, b date); /* c */ ALTER TABLE ONLY public.t ADD PRIMARY KEY (b);",
       "/*!40101 SET x=1 */; CREATE TABLE `t` (`a` int AUTO_INCREMENT, KEY `k` (`a`)) ENGINE=InnoDB CHARSET=utf8;"}};
}

// A type on the first line, and JSON for it on the second.
FuzzTarget ForNestedValues() {
  const auto run = [](std::string_view bytes) {
    const size_t end = std::min(bytes.find('\n'), bytes.size());
    const Type type = Type::Parse(bytes.substr(0, end));
    if (Type::Parse(type.ToString()) != type) std::abort();
    BatchBuilder batch({{{"c", type}}}, {}, {}, SpellRows);
    batch.columns().front().SetTarget({type, Fit::kCast});
    batch.columns().front().Append(Value::Text(bytes.substr(end)));
    batch.EndRows(1, 0);
    batch.Flush();
  };
  FuzzTarget target{"nested-value", run, {}};
  for (const auto& [type, value, other] : kColumns)
    target.seeds.push_back(std::string(type) + '\n' + std::string(value));
  return target;
}

}  // namespace

std::vector<FuzzTarget> FuzzTargets() {
  const auto cases = std::to_array<FormatCase>({
      {"parquet", MakeParquetFormat, "parquet", {"none", "snappy"}},
      {"orc", MakeOrcFormat, "orc", {"none", "snappy"}},
      {"avro", MakeAvroFormat, "avro", {"none", "snappy"}},
      {"jsonl", MakeJsonlFormat, "jsonl"},
      {"jsonl-typed", MakeJsonlFormat, "jsonl", {"none"}, true},
      {"csv", MakeTextFormat, "csv"},
      {"csv-typed", MakeTextFormat, "csv", {"none"}, true},
      {"hive", MakeTextFormat, "hive", {"none"}, true, kColumns.size(), {{"escape", "\\"}}},
      {"hadoop-snappy", MakeTextFormat, "hive", {"snappy"}, true, 2, {{"compression", "snappy"}}},
      {"sequence", MakeTextFormat, "sequence", {"none", "snappy"}},
      {"bcp-wide", MakeTextFormat, "bcp-wide", {"none"}, true, kFlatColumns},
      {"bcp-native", MakeNativeFormat, "bcp-native", {"none"}, true, kFlatColumns},
  });
  std::vector<FuzzTarget> targets{std::from_range, cases | std::views::transform(ForFormat)};
  targets.insert(targets.end(), {ForFormatFiles(), ForScripts(), ForNestedValues()});
  return targets;
}

}  // namespace penstock
