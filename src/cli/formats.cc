#include "cli/formats.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/schema_file.h"
#include "core/formatted.h"
#include "core/text.h"
#include "format/avro/avro.h"
#include "format/bcp/bcp.h"
#include "format/common/file_names.h"
#include "format/jsonl/jsonl.h"
#include "format/orc/orc.h"
#include "format/parquet/parquet.h"
#include "format/text/text.h"
#include "lake/table_listing.h"
#include "store/descriptor.h"
#include "store/pipe_store.h"

namespace penstock {
namespace {

struct KnownFormat {
  std::string name;
  std::unique_ptr<Format> (*make)(const FormatOptions&);
  // How its files begin. A format that marks them also compresses inside them, and not by suffix.
  std::string_view magic{};
  bool has_schema = false;
};

const std::vector<KnownFormat>& KnownFormats() {
  static const std::vector<KnownFormat> kFormats = {
      {"parquet", MakeParquetFormat, "PAR1", true},
      {"avro", MakeAvroFormat, "Obj\x01", true},
      {"orc", MakeOrcFormat, "ORC", true},
      {"csv", MakeTextFormat},
      {"tsv", MakeTextFormat},
      {"jsonl", MakeJsonlFormat},
      {"hive", MakeTextFormat},
      {"sequence", MakeTextFormat, "SEQ\6"},
      {"bcp", MakeTextFormat},
      {"bcp-wide", MakeTextFormat},
      {"bcp-native", MakeNativeFormat},
      {"bcp-native-wide", MakeNativeFormat},
  };
  return kFormats;
}

bool MarksFiles(std::string_view name) {
  return std::ranges::any_of(KnownFormats(), [&](const KnownFormat& format) {
    return EqualsIgnoringCase(format.name, name) && !format.magic.empty();
  });
}

std::string FormatByMagic(std::string_view head) {
  for (const KnownFormat& known : KnownFormats()) {
    // Three letters may as well begin a line of text.
    const bool telling = known.magic.size() > 3 || (!known.magic.empty() && head.contains('\0'));
    if (telling && head.starts_with(known.magic)) return known.name;
  }
  return "";
}

KnownFormat FormatNamed(const std::string& name) {
  std::vector<std::string> names;
  for (const KnownFormat& format : KnownFormats()) names.push_back(format.name);
  return KnownFormats()[RequireName(name, names, "format")];
}

// \t, \n, \r, \\, \001 and \x01. Any other backslash is itself, as in \N.
std::string Unescape(std::string_view typed) {
  std::string text;
  while (!typed.empty()) {
    const size_t named =
        typed.size() > 1 && typed[0] == '\\' ? std::string_view("tnr\\").find(typed[1]) : std::string::npos;
    const bool hex = typed.starts_with("\\x");
    const std::string_view digits = typed.substr(hex ? 2 : 1, hex ? 2 : 3);
    uint8_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 8);
    if (named != std::string::npos) {
      text += "\t\n\r\\"[named];
      typed.remove_prefix(2);
    } else if (typed.front() == '\\' && error == std::errc()) {
      text += static_cast<char>(code);
      typed = {end, typed.end()};
    } else {
      text += typed.front();
      typed.remove_prefix(1);
    }
  }
  return text;
}

std::string GuessFormat(const FormatClues& clues, const FormatSettings& settings) {
  std::string_view format;
  for (const std::string& name : clues.names) {
    const std::string_view own = KindOfFile(name).value_or(FileKind()).format;
    if (format.empty() || MarksFiles(own)) format = own;
  }
  if (!format.empty()) return std::string(format);
  if (std::string marked = FormatByMagic(clues.head); !marked.empty()) return marked;
  if (clues.head.starts_with("RCF\1")) return "sequence";  // Which refuses it by name.
  if (settings.empty() && LooksLikeJson(clues.head)) return "jsonl";
  if (clues.head.empty() && settings.empty() && clues.path != kStandardInput) return "parquet";
  const bool plain =
      clues.path == kStandardInput || (!clues.names.empty() && Lower(clues.names.front()).contains(".txt"));
  const bool binary = CompressionByMagic(clues.head) != Compression::kNone;
  const bool hive = !binary && clues.head.find('\1') < clues.head.find('\n');
  if ((plain || !settings.empty()) && !hive) return "csv";
  throw Error(ErrorKind::kSource, Formatted("neither its name nor its first bytes tell the format of {}", clues.path))
      .WithHint(Formatted("name it with --from-format, such as {}", hive ? "hive" : "csv, hive or bcp"));
}

// Of a script with several tables, the one that is named as the file or directory is.
Schema GivenSchema(const SchemaFile& script, const std::string& path, const FormatOptions& options) {
  std::string name = BaseName(path.substr(0, path.find_last_not_of('/') + 1));
  name.resize(name.size() - KindOfFile(name).value_or(FileKind()).suffix_bytes);
  const ScriptTable& table = script.Table(script.tables.size() > 1 ? name : "");
  if (options.name.starts_with("bcp-native")) RequireNativeLayout(table.schema);
  for (const std::string& warning : table.warnings) {
    if (options.log) options.log->Warn(warning);
  }
  return table.schema;
}

std::shared_ptr<const Format> DescribedFormat(const BcpRecord& record, const Arguments& arguments,
                                              FormatOptions options) {
  const bool native = std::ranges::any_of(record.fields, &BcpField::prefix_bytes) ||
                      std::ranges::contains(record.fields, FieldForm::kNative, &BcpField::form);
  if (!options.name.empty() && !FormatNamed(options.name).name.starts_with("bcp")) {
    throw Error(ErrorKind::kUsage, Formatted("{} describes bcp's files, not {}", arguments.from_schema, options.name))
        .WithHint("leave --from-format out");
  }
  options.name = native ? "bcp-native" : "bcp";
  options.settings = Combine(arguments.from_settings, {});
  return MakeDescribedFormat(options, record);
}

// The dialect of a directory of text that another tool wrote. All its files must have it, since it will be recorded.
FormatSettings SettingsOfFiles(Store& store, const std::string& table, const std::string& name,
                               const FormatSettings& typed) {
  const FormatSettings given = Combine(typed, {});
  std::optional<FormatSettings> common;
  for (const TableListing::File& file : ListTable(store, table, *MakeTextFormat({.name = name})).files) {
    const std::string path = JoinPath(table, file.path);
    const std::optional<FormatSettings> own =
        NamingFile(path, [&] { return SettingsToMatch(*store.Open(path), path, name, given); });
    if (!common) common = own;
    if (!own || own == common) continue;
    throw Error(ErrorKind::kDestination,
                Formatted("the files of {} differ in their {}", table, std::ranges::mismatch(*own, *common).in1->first))
        .WithHint("copy the directory into a new one, and add to that");
  }
  return common.value_or(FormatSettings());
}

// Partition columns are in the names of the directories.
Schema SchemaOfFiles(Schema table, const std::vector<std::string>& partition_by) {
  std::erase_if(table.columns, [&](const Column& column) { return std::ranges::contains(partition_by, column.name); });
  return table;
}

}  // namespace

FormatSettings Combine(const FormatSettings& typed, FormatSettings recorded) {
  for (const auto& [key, value] : typed) recorded[key] = Unescape(value);
  return recorded;
}

std::shared_ptr<const Format> MakeFormat(FormatOptions options) {
  const KnownFormat format = FormatNamed(options.name);
  options.name = format.name;
  return format.make(options);
}

FormatSettings TypedSettings(const Arguments& arguments) { return Combine(arguments.settings, {}); }

FormatChooser SourceFormats(const Arguments& arguments, const std::shared_ptr<ReadLog>& log) {
  std::shared_ptr<const SchemaFile> given;
  if (!arguments.from_schema.empty())
    given = std::make_shared<const SchemaFile>(SchemaFile::Read(arguments.from_schema, arguments, CancelToken()));
  return [arguments, log, given](const FormatClues& clues) -> std::shared_ptr<const Format> {
    FormatOptions options{.name = arguments.from_format, .log = log};
    if (given && given->record) return DescribedFormat(*given->record, arguments, options);
    FormatSettings recorded;
    if (clues.state && (options.name.empty() || options.name == clues.state->format)) {
      options.name = clues.state->format;
      recorded = clues.state->settings;
      if (!clues.state->schema.columns.empty())
        options.schema = SchemaOfFiles(clues.state->schema, clues.state->partition_by);
    }
    if (options.name.empty()) options.name = GuessFormat(clues, arguments.from_settings);
    const KnownFormat format = FormatNamed(options.name);
    options.name = format.name;
    options.settings = Combine(arguments.from_settings, recorded);
    if (given) {
      if (format.has_schema) {
        throw Error(ErrorKind::kUsage, Formatted("{} files have their own schema", format.name))
            .WithHint("change a type with --cast");
      }
      options.schema = GivenSchema(*given, clues.path, options);
    }
    return format.make(options);
  };
}

std::shared_ptr<const Format> DestinationFormat(const Arguments& arguments, Store& store, const std::string& path) {
  if (Lower(path).ends_with(".db") || Lower(path).ends_with(".sqlite")) {
    throw Error(ErrorKind::kUsage, path + " looks like a SQLite database").WithHint("write sqlite:" + path);
  }
  const std::optional<FileKind> kind = KindOfFile(path);
  FormatOptions options{.name = arguments.format,
                        .use = kind || path == "-" ? FormatUse::kWriteFile : FormatUse::kWriteTable};
  FormatSettings recorded;
  if (kind) {
    if (options.name.empty()) options.name = kind->format;
    if (options.name.empty()) {
      throw Error(ErrorKind::kUsage, Formatted("the name {} does not tell its format", path)).WithHint("add --format");
    }
    const bool marked = MarksFiles(options.name);
    const auto typed = arguments.settings.find("compression");
    const bool compressed = kind->compression != Compression::kNone;
    if (((marked || MarksFiles(kind->format)) && !EqualsIgnoringCase(options.name, kind->format)) ||
        (marked && compressed) ||
        (!marked && typed != arguments.settings.end() && CompressionNamed(typed->second) != kind->compression)) {
      throw Error(ErrorKind::kUsage, Formatted("the name {} would mislead the file's readers", path))
          .WithHint("end it as its --format and --compression are written, as in .parquet or .csv.gz");
    }
    if (compressed) recorded["compression"] = NameOf(kind->compression);
  } else if (path == "-") {
    if (options.name.empty()) options.name = "csv";
  } else if (!EqualsIgnoringCase(arguments.mode, "create") && !EqualsIgnoringCase(arguments.mode, "replace")) {
    const std::optional<TableState> state = TableState::Read(store, store.Resolve(path));
    if (state && (options.name.empty() || options.name == state->format)) {
      options.name = state->format;
      recorded = state->settings;
    } else if (const FormatClues clues = state ? FormatClues() : FindFormatClues(store, path); !clues.names.empty()) {
      if (options.name.empty()) options.name = KindOfFile(clues.names.front()).value_or(FileKind()).format;
      if (options.name.empty()) options.name = FormatByMagic(clues.head);
      if (!options.name.empty() && FormatNamed(options.name).make == MakeTextFormat)
        recorded = SettingsOfFiles(store, store.Resolve(path), FormatNamed(options.name).name, arguments.settings);
    }
  }
  const KnownFormat format = FormatNamed(options.name.empty() ? "parquet" : options.name);
  options.name = format.name;
  options.settings = Combine(arguments.settings, recorded);
  return format.make(options);
}

void SaveRejects(const ReadLog& log, const std::string& path) {
  if (path.empty() || log.rejects().empty()) return;
  Descriptor file = Descriptor::Open(path, O_WRONLY | O_CREAT | O_APPEND);
  for (const auto& [place, reject] : log.rejects()) {
    nlohmann::ordered_json line = {{"file", place.path}, {"line", place.line}, {"reason", reject.reason}};
    line[IsUtf8(reject.row) ? "row" : "row_hex"] = IsUtf8(reject.row) ? reject.row : ToHex(reject.row);
    file.WriteAt(0, line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  }
  if (fsync(file.fd()) != 0) throw SystemError("write", path);
  file.Close();
}

}  // namespace penstock
