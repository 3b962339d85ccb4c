#include "catalog/serde.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "catalog/hive_names.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

struct Serde {
  std::string_view format;
  std::string_view serde;
  std::string_view input;
  std::string_view output;
};

constexpr std::string_view kLazySimple = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
constexpr std::string_view kTextInput = "org.apache.hadoop.mapred.TextInputFormat";
constexpr std::string_view kTextOutput = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat";

// A new table gets the first of its format.
constexpr auto kSerdes = std::to_array<Serde>({
    {"parquet", "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
     "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
     "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat"},
    {"orc", "org.apache.hadoop.hive.ql.io.orc.OrcSerde", "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
     "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat"},
    {"avro", "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
     "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
     "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat"},
    {"hive", kLazySimple, kTextInput, kTextOutput},
    {"sequence", kLazySimple, "org.apache.hadoop.mapred.SequenceFileInputFormat",
     "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat"},
    {"jsonl", "org.apache.hive.hcatalog.data.JsonSerDe", kTextInput, kTextOutput},
    {"jsonl", "org.apache.hadoop.hive.serde2.JsonSerDe", kTextInput, kTextOutput},
});

constexpr const char* kThroughEngine = "move its rows to or from a plain table with Hive or Spark";

bool IsTrue(const Parameters& parameters, const std::string& key) {
  return EqualsIgnoringCase(ParameterOf(parameters, key), "true");
}

[[noreturn]] void RefuseSetting(const Parameters& parameters, const std::string& key) {
  throw Error(ErrorKind::kSource,
              Formatted("it has {} = {}, which penstock does not follow", key, Excerpt(ParameterOf(parameters, key))))
      .WithHint(kThroughEngine);
}

// A small number is that byte. Of anything else only the first character counts.
std::string ByteOf(const Parameters& parameters, std::initializer_list<std::string> keys, char usual) {
  const auto* const key =
      std::ranges::find_if(keys, [&](const std::string& each) { return parameters.contains(each); });
  const std::string text = key == keys.end() ? "" : parameters.at(*key);
  int8_t number = 0;
  const char* const end = text.data() + text.size();
  const bool numeric = std::from_chars(text.data(), end, number) == std::from_chars_result{end, std::errc()};
  const char byte = numeric ? static_cast<char>(number) : text.empty() ? usual : text.front();
  if (static_cast<signed char>(byte) < 0) RefuseSetting(parameters, *key);
  return {byte};
}

// Hive would take a digit for the number of a byte.
std::string SpellByte(const std::string& byte, const std::string& setting) {
  if (byte.size() == 1) return IsDigit(byte.front()) ? std::to_string(byte.front()) : byte;
  throw Error(ErrorKind::kUsage, Formatted("Hive's {} is one byte, not {}", setting, Excerpt(byte)));
}

FormatSettings TextSettings(const Parameters& all) {
  FormatSettings settings = {
      {"delimiter", ByteOf(all, {"field.delim", "serialization.format"}, '\1')},
      {"escape", all.contains("escape.delim") ? ByteOf(all, {"escape.delim"}, '\\') : "none"},
      {"null", all.contains("serialization.null.format") ? all.at("serialization.null.format") : "\\N"}};
  const auto unless = [&](const std::string& usual, const char* key, const std::string& value) {
    if (value != usual) settings[key] = value;
  };
  // The first is Hive's own spelling up to version 2.
  unless("\2", "collection-delimiter", ByteOf(all, {"colelction.delim", "collection.delim"}, '\2'));
  unless("\3", "map-delimiter", ByteOf(all, {"mapkey.delim"}, '\3'));
  unless("", "encoding", ParameterOf(all, "serialization.encoding"));
  if (ParameterOf(all, "skip.header.line.count") == "1") settings["header"] = "true";
  if (ByteOf(all, {"line.delim"}, '\n') != "\n") RefuseSetting(all, "line.delim");
  return settings;
}

// Those that change what the rows are, and that no format has.
void RefuseOtherSettings(const Parameters& all, const StoredFormat& stored) {
  if (!stored.delimited() && stored.name != "jsonl") return;
  const auto only = [&](const char* key, std::string_view harmless) {
    const std::string value = ParameterOf(all, key);
    if (!value.empty() && !EqualsIgnoringCase(value, harmless)) RefuseSetting(all, key);
  };
  only("skip.header.line.count", stored.settings.contains("header") ? "1" : "0");
  only("skip.footer.line.count", "0");
  only("serialization.last.column.takes.rest", "false");
  only("hive.lazysimple.extended_boolean_literal", "false");
  only("hive.serialization.decode.binary.as.base64", "true");
  only("timestamp.formats", "");
  only("textinputformat.record.delimiter", "\n");
}

Parameters TextParameters(const FormatSettings& settings) {
  for (const auto& [key, needed] :
       {std::pair{"terminator", "\n"}, {"quote", "none"}, {"header", "false"}, {"encoding", "UTF-8"}}) {
    if (!settings.contains(key) || EqualsIgnoringCase(settings.at(key), needed)) continue;
    throw Error(ErrorKind::kUsage, Formatted("Hive and Spark would not both read a table with that --{}", key))
        .WithHint("leave it out");
  }
  Parameters parameters;
  const auto pass = [&](const char* setting, const char* key) {
    if (settings.contains(setting)) parameters[key] = SpellByte(settings.at(setting), setting);
  };
  pass("delimiter", "field.delim");
  pass("delimiter", "serialization.format");
  pass("collection-delimiter", "colelction.delim");
  pass("collection-delimiter", "collection.delim");
  pass("map-delimiter", "mapkey.delim");
  if (settings.contains("escape") && settings.at("escape") != "none") {
    pass("escape", "escape.delim");
    parameters["serialization.escape.crlf"] = "true";
  }
  if (settings.contains("null")) parameters["serialization.null.format"] = settings.at("null");
  return parameters;
}

bool IsDelimited(std::string_view format) { return format == "hive" || format == "sequence"; }

// Empty if it is plain enough.
std::string KindOf(const CatalogTable& table, TableUse use) {
  const Parameters& parameters = table.parameters;
  const std::string provider = Lower(ParameterOf(parameters, "spark.sql.sources.provider"));
  if (table.is_view()) return "a view, which has no files";
  if (IsTrue(parameters, "transactional"))
    return "a transactional (ACID) table: only Hive's transactions say which of its files count";
  if (parameters.contains("storage_handler"))
    return "kept by the storage handler " + parameters.at("storage_handler") + ", not in plain files";
  if (EqualsIgnoringCase(ParameterOf(parameters, "table_type"), "iceberg"))
    return "an Iceberg table: only its own log says which of its files count";
  if (!provider.empty() && provider != "hive") {
    constexpr std::array kOfFiles = {"parquet", "orc", "avro", "csv", "json", "text"};
    const auto same = [&](const Serde& each) { return each.format == provider && each.serde == table.storage.serde; };
    const bool known =
        use == TableUse::kMove ? std::ranges::contains(kOfFiles, provider) : std::ranges::any_of(kSerdes, same);
    const bool listed =
        table.partition_keys.empty() || ParameterOf(parameters, "spark.sql.partitionProvider") == "catalog";
    if (!known || !listed) return Formatted("Spark's own {} table, whose true definition only Spark reads", provider);
  }
  if (use == TableUse::kRead) return "";
  if (table.kind == "MATERIALIZED_VIEW") return "a materialized view, which only its query may fill";
  if (table.kind == "INDEX_TABLE") return "an index, whose rows name the files of its table";
  if (table.storage.input_format.ends_with("SymlinkTextInputFormat")) return "a list of links to other files";
  if (use == TableUse::kMove) return "";
  if (table.storage.buckets > 0 || parameters.contains("spark.sql.sources.schema.numBuckets"))
    return "a bucketed table: each row must lie in the file that its hash chooses";
  return HasAvroSchema(table) ? "defined by an Avro schema of its own, which penstock does not write" : "";
}

class HiveFiles final : public Format {
 public:
  HiveFiles(std::shared_ptr<const Format> inner, std::vector<std::string> names, bool by_position)
      : inner_(std::move(inner)),
        names_(std::move(names)),
        known_(std::from_range, names_),
        by_position_(by_position) {}

  std::string_view name() const override { return inner_->name(); }
  FileTypes types() const override { return inner_->types(); }
  FormatSettings settings() const override { return inner_->settings(); }
  std::string extension() const override { return inner_->extension(); }
  bool IsDataName(std::string_view /*name*/) const override { return true; }

  std::unique_ptr<Layout> MakeLayout(const Schema& schema) const override {
    const std::array unread = {TypeId::kBinary, TypeId::kTimestamp, TypeId::kTimestampTz, TypeId::kTimestampNanos};
    for (const Column& column : schema.columns) {
      if (name() != "jsonl" || std::ranges::none_of(unread, [&](TypeId id) { return column.type.Holds(id); })) continue;
      throw Error(ErrorKind::kData, Formatted("column {} is {}, which Hive does not read from penstock's JSON",
                                              column.name, column.type.ToString()))
          .WithHint(Formatted("use another format, or --cast {}=string", column.name));
    }
    return inner_->MakeLayout(schema);
  }

  std::unique_ptr<FileDecoder> MakeDecoder(std::unique_ptr<InputFile> file,
                                           const std::shared_ptr<FileNotes>& notes) const override {
    return inner_->MakeDecoder(std::move(file), notes);
  }

  FileSummary Inspect(InputFile& file, const std::string& path) const override {
    FileSummary summary = inner_->Inspect(file, path);
    std::vector<Column>& columns = summary.schema.columns;
    // Hive 1 gave its ORC files no other names.
    const auto numbered = [](const Column& column) { return column.name.starts_with("_col"); };
    const bool by_position = by_position_ || (name() == "orc" && std::ranges::all_of(columns, numbered));
    const std::vector<std::string> unreadable = std::exchange(summary.unreadable, {});
    std::set<std::string> taken;
    for (size_t i = 0; i < columns.size(); ++i) {
      std::string name = by_position ? (i < names_.size() ? names_[i] : "") : HiveName(columns[i].name);
      if (!known_.contains(name)) name.clear();
      if (!name.empty() && !taken.insert(name).second)
        throw Error(ErrorKind::kSource, Formatted("it has two columns named {}, in some letter case", Excerpt(name)));
      if (std::ranges::contains(unreadable, columns[i].name)) summary.unreadable.push_back(name);
      columns[i].name = std::move(name);
    }
    return summary;
  }

 private:
  std::shared_ptr<const Format> inner_;
  std::vector<std::string> names_;
  std::set<std::string> known_;
  bool by_position_;
};

}  // namespace

StoredFormat FormatOf(const CatalogStorage& storage, const CatalogTable& table) {
  const auto* const serde = std::ranges::find_if(
      kSerdes, [&](const Serde& each) { return each.serde == storage.serde && each.input == storage.input_format; });
  if (serde == kSerdes.end()) {
    throw Error(ErrorKind::kSource, Formatted("it is stored by {} with {}, which penstock has no format for",
                                              storage.serde, storage.input_format))
        .WithHint(kThroughEngine);
  }
  Parameters all = table.parameters;
  all.insert_range(storage.serde_parameters);
  StoredFormat stored{std::string(serde->format)};
  if (IsDelimited(stored.name)) stored.settings = TextSettings(all);
  RefuseOtherSettings(all, stored);
  stored.by_position = stored.delimited() || (stored.name == "parquet" && IsTrue(all, "parquet.column.index.access")) ||
                       (stored.name == "orc" && IsTrue(all, "orc.force.positional.evolution"));
  return stored;
}

std::shared_ptr<const Format> WritingFormat(const FormatMaker& make, const std::string& name, FormatSettings typed) {
  typed.erase("compat");
  if (name == "parquet" || name == "orc" || name == "avro") typed["compat"] = "hive";
  return AsHiveReads(make({name, FormatUse::kWriteTable, std::move(typed)}), {}, false);
}

CatalogStorage StorageFor(const Format& format) {
  const auto* const serde = std::ranges::find(kSerdes, format.name(), &Serde::format);
  if (serde == kSerdes.end()) {
    throw Error(ErrorKind::kUsage, Formatted("Hive has no serde that reads {} exactly", format.name()))
        .WithHint("use --format parquet, orc or avro, or for text --format hive, with --delimiter if you like");
  }
  CatalogStorage storage{.input_format = std::string(serde->input),
                         .output_format = std::string(serde->output),
                         .serde = std::string(serde->serde)};
  if (IsDelimited(format.name())) storage.serde_parameters = TextParameters(format.settings());
  storage.serde_parameters.emplace("serialization.format", "1");
  return storage;
}

bool IsFormatParameter(std::string_view key) {
  constexpr std::array kPrefixes = {"serialization.",    "skip.",           "parquet.", "orc.", "avro.",
                                    "timestamp.formats", "textinputformat."};
  return key.ends_with(".delim") || key.ends_with("Char") ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return key.starts_with(prefix); });
}

bool HasAvroSchema(const CatalogTable& table) {
  return std::ranges::any_of(std::array{"avro.schema.literal", "avro.schema.url"}, [&](const char* key) {
    return table.parameters.contains(key) || table.storage.serde_parameters.contains(key);
  });
}

void RequirePlainTable(const CatalogTable& table, TableUse use) {
  const std::string kind = KindOf(table, use);
  if (kind.empty()) return;
  throw Error(use == TableUse::kWrite ? ErrorKind::kDestination : ErrorKind::kSource, table.display() + " is " + kind)
      .WithHint(kThroughEngine);
}

std::shared_ptr<const Format> AsHiveReads(std::shared_ptr<const Format> format, std::vector<std::string> names,
                                          bool by_position) {
  return std::make_shared<HiveFiles>(std::move(format), std::move(names), by_position);
}

}  // namespace penstock
