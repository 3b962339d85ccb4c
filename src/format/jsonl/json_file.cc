#include "format/jsonl/json_file.h"

#include "core/formatted.h"
#include "core/read_ahead.h"
#include "format/text/scan.h"

namespace penstock {
namespace {

constexpr size_t kHeadBytes = size_t{64} << 10;
constexpr const char* kMendRow = "mend it, or set such rows aside with --max-rejects";

}  // namespace

const JsonToken& ReadRow(std::string_view text, JsonTokenizer& tokenizer) {
  if (text.front() != '{') {
    throw Error(ErrorKind::kData, Formatted("the row {} is not a JSON object", Excerpt(text)))
        .WithHint(R"(a row names its columns, as in {"id": 1}; set others aside with --max-rejects)");
  }
  if (const JsonToken* const object = tokenizer.Read(text)) return *object;
  const Error why = tokenizer.WhyNot();
  throw Error(ErrorKind::kData, Formatted("the row {}", why.what()))
      .WithHint(why.hint().empty() ? kMendRow : why.hint());
}

JsonFile::JsonFile(InputFile& file, std::string path, const std::string& encoding)
    : path_(std::move(path)),
      input_(file, path_, encoding),
      framing_(GuessFraming(ReadHead(std::move(*input_.Peek(file, input_.start())), kHeadBytes))) {}

void JsonFile::Observe(JsonRows& rows, int64_t bytes, const CancelToken& cancel, Survey& survey) const {
  JsonTokenizer tokenizer;
  for (const int64_t before = survey.bytes; survey.bytes - before < bytes && rows.Next(); ++survey.rows) {
    cancel.ThrowIfCancelled();
    survey.bytes += std::ssize(rows.text()) + 1;
    try {
      survey.shape.ObserveRow({path_, rows.offset(), &ReadRow(rows.text(), tokenizer)});
    } catch (Error& error) {
      if (survey.rows > 0) continue;
      survey.first_error = std::move(error).WithContext("line " + FormatCount(rows.LinesBefore() + 1));
    }
  }
}

JsonFile::Survey JsonFile::Sample(InputFile& file, int64_t bytes) {
  Survey survey;
  const CancelToken never;
  JsonRows head(input_.Peek(file, input_.start()), framing_, input_.start(), INT64_MAX);
  Observe(head, bytes, never, survey);
  if (survey.rows > 0) row_bytes_ = static_cast<double>(survey.bytes) / static_cast<double>(survey.rows);
  // A log's last rows have the keys that were added over time.
  if (splits() && file.size() > 2 * bytes)
    Observe(*OpenAfterLine(file, file.size() - bytes / 8, file.size()), bytes, never, survey);
  return survey;
}

JsonFile::Survey JsonFile::Study(InputFile& file, size_t block, const CancelToken& cancel) const {
  Survey survey;
  Observe(*OpenBlock(file, block), INT64_MAX, cancel, survey);
  return survey;
}

FileSummary JsonFile::Summary(InputFile& file, const FileColumns& columns) const {
  FileSummary summary = input_.Summary(file, columns, row_bytes_);
  if (!splits() && summary.blocks.size() > 1)
    summary.blocks = {{summary.rows, file.size(), summary.blocks.front().working_bytes}};
  return summary;
}

// The last row may run on past the end.
std::unique_ptr<JsonRows> JsonFile::OpenLines(InputFile& file, int64_t start, int64_t end) const {
  WillRead(file, start, end - start);
  return std::make_unique<JsonRows>(input_.Peek(file, start), framing_, start, end);
}

std::unique_ptr<JsonRows> JsonFile::OpenAfterLine(InputFile& file, int64_t start, int64_t end) const {
  auto rows = OpenLines(file, start, end);
  rows->SkipLine();
  return rows;
}

std::unique_ptr<JsonRows> JsonFile::OpenBlock(InputFile& file, size_t block) const {
  if (!splits())
    return std::make_unique<JsonRows>(input_.Open(file, input_.start()), framing_, input_.start(), INT64_MAX);
  const int64_t end = input_.OffsetOf(block + 1);
  return block > 0 ? OpenAfterLine(file, StreamStartOf(block), end) : OpenLines(file, input_.start(), end);
}

int64_t JsonFile::LineOf(InputFile& file, size_t block, JsonRows& rows) {
  constexpr size_t kReadBytes = size_t{1} << 20;
  const std::scoped_lock lock(mutex_);
  Buffer text;
  while (first_lines_.size() <= block) {
    FileRange passed(file, StreamStartOf(first_lines_.size() - 1), StreamStartOf(first_lines_.size()));
    int64_t line = first_lines_.back();
    while (const size_t got = passed.Read({text.Room(kReadBytes), kReadBytes}))
      line += static_cast<int64_t>(CountByte({text.data(), got}, '\n'));
    first_lines_.push_back(line);
  }
  return first_lines_[block] + rows.LinesBefore();
}

}  // namespace penstock
