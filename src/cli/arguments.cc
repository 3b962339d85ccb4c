#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <print>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"

namespace penstock {
namespace {

constexpr const char* kMainHelp = R"(Places:
  postgres://user@host:5432/db   PostgreSQL; PG* variables, ~/.pgpass and service files work too
  mysql://user@host:3306/db      MySQL or MariaDB (mariadb://); MYSQL_PWD works too
  sqlserver://user@host:1433/db  SQL Server or Azure SQL (mssql://); SQLCMDPASSWORD works too
  sqlite:shop.db                 SQLite
  odbc:DSN=erp                   any database with an ODBC driver, by its connection string
  jdbc:postgresql://host/db      a JDBC URL
  @shop                          a connection from ~/.config/penstock/config.yaml
  lake/orders                    a table directory
  orders.parquet, orders.csv.gz  one file
  s3://bucket/orders             the same in a cloud: s3://, abfss://, wasbs:// or gs://
  hive://host:9083/db            a Hive metastore; catalog:DIR needs no Hive
  dump:DIR                       what Hive's EXPORT wrote
  -                              a pipe

Examples:
  penstock demo
  penstock ls postgres://me@db/shop
  penstock copy postgres://me@db/shop lake/orders --table orders

`penstock copy --help` has more. Exit status: 0 done, 1 failed, 2 wrong usage, 3 verify found a difference.)";

constexpr const char* kCopyHelp = R"(Examples:
  A table, read in parallel from one snapshot:
    penstock copy postgres://me@db/shop lake/orders --table orders

  A whole database, as one directory for each table:
    penstock copy postgres://me@db/shop lake --all-tables --exclude 'tmp_*'

  One directory for each month and country:
    penstock copy postgres://me@db/shop lake/orders --table orders \
        --partition-by "month=to_char(placed_at, 'YYYY-MM'),country"

  One day again, leaving the others alone:
    penstock copy postgres://me@db/shop lake/events --table events \
        --where "day = '2024-04-09'" --partition-by day --mode replace-partitions

  Back into a database, updating the rows that are there:
    penstock copy lake/orders postgres://me@db/reports --mode upsert

  A query's result as one file:
    penstock copy sqlite:shop.db top.parquet --query "SELECT * FROM products ORDER BY price DESC LIMIT 100")";

constexpr const char* kVerifyHelp = R"(Examples:
  A copy, with the options that made it:
    penstock verify postgres://me@db/shop lake/orders --table orders
  Every table of two databases:
    penstock verify postgres://me@db/shop mysql://me@db/shop --all-tables
  One day:
    penstock verify postgres://me@db/shop lake/events --table events --where "day = '2024-04-09'" --to-where "day = '2024-04-09'"
Exit status: 0 the same, 3 different.)";

constexpr const char* kSyncHelp = R"(Examples:
  A tree from one cluster to another, as DistCp -update -pb would:
    penstock sync hftp://old:50070/user/hadoop/export hdfs://new/user/me/import --preserve block-size

  What it would take to make a bucket's directory a mirror:
    penstock sync lake s3://backups/lake --delete --exclude '*.tmp' --dry-run)";

constexpr const char* kMigrateHelp = R"(Examples:
  October's partitions, from one cluster to another. Run it again to move what has changed since:
    penstock migrate hive://old:9083/test hive://new:9083/test --where "dt >= '2015-10-01' AND dt < '2015-11-01'"
  Between clusters that cannot reach each other:
    penstock migrate hive://old:9083/test dump:/mnt/disk/test
    penstock migrate dump:/mnt/disk/test hive://new:9083/test
  Into a bucket, as Parquet:
    penstock migrate hive://old:9083/test catalog:s3://lake/warehouse --format parquet --exclude 'tmp_*')";

constexpr const char* kFileGroup = "The files to write";

// Takes one value each time that it is given.
void AddList(CLI::App& command, const std::string& name, std::vector<std::string>& values, const std::string& type,
             const std::string& help) {
  // Given the vector itself, CLI11 would take [dbo].[orders] for a list in brackets.
  const CLI::callback_t store = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  command.add_option(name, store, help)->type_name(type)->take_all();
}

// An empty value is most often a shell variable that was not set, and must not pass for "no filter".
void AddText(CLI::App& command, const std::string& name, std::string& value, const std::string& type,
             const std::string& help) {
  command.add_option(name, value, help)->type_name(type)->capture_default_str()->check([](const std::string& text) {
    return std::string(Trim(text).empty() ? "the value is empty" : "");
  });
}

void AddSetting(CLI::App& command, const std::string& prefix, std::map<std::string, std::string>& settings,
                const std::string& key, const std::string& type, const std::string& help) {
  command
      .add_option_function<std::string>(
          prefix + key, [&settings, key](const std::string& value) { settings[key] = value; }, help)
      ->type_name(type);
}

// The options of a dialect of text, which the source and the destination each have.
void AddDialectOptions(CLI::App& command, const std::string& prefix, std::map<std::string, std::string>& settings) {
  AddSetting(command, prefix, settings, "delimiter", "TEXT", R"(Between fields; \t, \n, \r and \001 work)");
  AddSetting(command, prefix, settings, "terminator", "TEXT", "After each row");
  AddSetting(command, prefix, settings, "collection-delimiter", "CHAR", "In Hive's text, between an array's items");
  AddSetting(command, prefix, settings, "map-delimiter", "CHAR", "In Hive's text, after a map's key");
  AddSetting(command, prefix, settings, "quote", "CHAR", "Around a field, or none");
  AddSetting(command, prefix, settings, "escape", "CHAR", "Makes the next character plain, or none");
  AddSetting(command, prefix, settings, "null", "TEXT", "Stands for NULL");
  AddSetting(command, prefix, settings, "encoding", "NAME", "A character set, or a code page's number");
  command.add_flag_function(
      Formatted("{0}header,!--no-{1}header", prefix, prefix.substr(2)),
      [&settings](int64_t count) { settings["header"] = count > 0 ? "true" : "false"; },
      "The first row names the columns");
}

void AddSourceFileOptions(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("Files that do not say how to read them");
  AddText(command, "--from-format", arguments.from_format, "FORMAT",
          "As for --format; by default it goes by their names");
  AddText(command, "--from-schema", arguments.from_schema, "FILE", "A CREATE TABLE script, or a bcp format file");
  AddDialectOptions(command, "--from-", arguments.from_settings);
  AddSetting(command, "--from-", arguments.from_settings, "decimal", "MARK", "The decimal mark: . or ,");
  AddSetting(command, "--from-", arguments.from_settings, "date-order", "ORDER", "dmy or mdy, for 03/04/2020");
  AddSetting(command, "--from-", arguments.from_settings, "extra-rows", "RULE",
             "keep or skip rows of units, of totals and of only delimiters");
}

void AddDumpOptions(CLI::App& command, Arguments& arguments) {
  command.add_flag("--ignore-statistics", arguments.ignores_statistics,
                   "Take a dump that has less than Hive's statistics say");
}

void AddReadOptions(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("What to read");
  AddList(command, "--table", arguments.tables, "[SCHEMA.]NAME", "A table or view; may be repeated, and take * and ?");
  command.add_flag("--all-tables", arguments.all_tables, "Every table, from one moment");
  AddList(command, "--exclude", arguments.excluded, "[SCHEMA.]NAME", "Leave these tables out; takes * and ?");
  AddText(command, "--query", arguments.query, "SQL", "A query, in the source's dialect");
  AddList(command, "--columns", arguments.columns, "A,B", "Only these columns, in this order");
  AddList(command, "--rename", arguments.renames, "OLD=NEW", "Give a column another name");
  AddText(command, "--where", arguments.where, "SQL", "Only the rows that meet this condition");
  command.add_option("--limit", arguments.limit, "At most so many rows")->type_name("N");
  AddDumpOptions(command, arguments);
  command.option_defaults()->group("Types");
  AddList(command, "--cast", arguments.casts, "COLUMN=TYPE",
          "Change a column's type, even if fractional digits go; type:FROM=TO changes every column of a type");
  AddText(command, "--unfit", arguments.unfit, "RULE", "For a value with no place in its column: error, null or clamp");
  AddText(command, "--timezone", arguments.timezone, "ZONE", "The zone of timestamps that state none");
  AddSourceFileOptions(command, arguments);
}

void AddLayoutOptions(CLI::App& command, Arguments& arguments) {
  AddText(command, "--block-size", arguments.block_size, "SIZE", "On HDFS, the size of a new file's blocks");
  command.add_option("--replication", arguments.replication, "On HDFS, the copies of each block")
      ->type_name("N")
      ->check(CLI::Range(1, 512).description(""));
}

void AddTransferOptions(CLI::App& command, Arguments& arguments) {
  SyncArguments& sync = arguments.sync;
  AddLayoutOptions(command, arguments);
  command.option_defaults()->group("Resources");
  command
      .add_option("-j,--jobs", arguments.workers, "Files and ranges that move at once; by default it suits the stores")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  AddText(command, "--bandwidth", sync.bandwidth, "SIZE", "The most to move each second, in all");
  AddText(command, "--memory", arguments.memory, "SIZE", "The most memory to use");
  command.option_defaults()->group("Reporting");
  command.add_flag("--dry-run", arguments.dry_run, "List the changes, and make none");
  command.add_flag("-v,--verbose", sync.verbose, "List the changes");
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and errors");
}

void AddSyncOptions(CLI::App& command, Arguments& arguments) {
  SyncArguments& sync = arguments.sync;
  command.option_defaults()->group("What to copy");
  AddList(command, "--include", sync.included, "PATTERN", "Only what matches, such as '*.orc' or 'logs/**/2024-*'");
  AddList(command, "--exclude", sync.excluded, "PATTERN", "Neither copy nor delete what matches");
  AddText(command, "--links", sync.links, "RULE", "For symbolic links and special files: refuse, follow or skip");
  AddText(command, "--compare", sync.compare, "WHAT",
          "What shows that a file of the same size is up to date: contents, time, size or nothing");
  command.option_defaults()->group("How to write");
  command.add_flag("--delete", sync.deletes, "Afterwards, remove what the source does not have");
  command.add_option("--max-delete", sync.max_deletes, "Refuse to remove more files; by default the source's number")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  AddList(command, "--preserve", sync.preserve, "A,B",
          "Any of block-size, replication, permissions, owner, group, times");
  AddTransferOptions(command, arguments);
}

void AddMigrateOptions(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("What to move");
  AddList(command, "--table", arguments.tables, "NAME",
          "A table or view; may be repeated, and take * and ?. By default all");
  AddList(command, "--exclude", arguments.excluded, "NAME", "Leave these out; takes * and ?");
  AddText(command, "--where", arguments.where, "SQL",
          "Only the partitions that meet this. Tables without its keys move whole");
  AddDumpOptions(command, arguments);

  command.option_defaults()->group("How to write");
  AddList(command, "--rename", arguments.renames, "OLD=NEW", "Give a table another name");
  AddText(command, "--to-table", arguments.to_table, "[DB.]NAME", "The same, for one table");
  AddText(command, "--location", arguments.location, "DIR",
          "The parent of new tables; by default their database's directory");
  AddText(command, "--format", arguments.format, "FORMAT",
          "Convert to parquet, orc or avro; by default files move byte for byte");
  command.add_flag("--overwrite", arguments.overwrites,
                   "Replace what the target has, even if no migration put it there");
  command.add_flag("--delete", arguments.sync.deletes, "Drop the migrated partitions that the source no longer has");
  AddTransferOptions(command, arguments);
}

void AddReadingResources(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("Resources");
  command
      .add_option("-j,--jobs", arguments.workers, "Connections that read in parallel; by default it follows the cores")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  AddText(command, "--split-by", arguments.split_by, "COLUMN",
          "Read ranges of this column in parallel; views and queries need it");
  command.add_flag("--no-snapshot", arguments.no_snapshot, "Let the connections see different moments");
  AddText(command, "--memory", arguments.memory, "SIZE", "The most memory to use");
}

void AddVerifyOptions(CLI::App& command, Arguments& arguments) {
  AddText(command, "--from-dialect", arguments.from_dialect, "DIALECT",
          "That of --from-schema; by default it is recognised");
  command.option_defaults()->group("What to compare it with");
  AddText(command, "--to-table", arguments.to_table, "[SCHEMA.]NAME",
          "The table of B; by default it has the name of A's");
  AddText(command, "--to-where", arguments.to_where, "SQL", "Only the rows of B that meet this condition");
  AddList(command, "--key", arguments.key, "A,B", "The columns that identify a row; by default the primary key");
  AddList(command, "--partition-by", arguments.partition_by, "A,B",
          "As it was given to copy; NAME=SQL computes a column");
  AddText(command, "--format", arguments.format, "FORMAT", "That of B's files, if they do not say");
  AddDialectOptions(command, "--", arguments.settings);
  AddReadingResources(command, arguments);
  command.add_flag("-q,--quiet", arguments.quiet, "Print only differences, warnings and errors")->group("Reporting");
}

void AddCopyOptions(CLI::App& command, Arguments& arguments) {
  AddText(command, "--from-dialect", arguments.from_dialect, "DIALECT",
          "That of --from-schema; by default it is recognised");
  command.add_option("--max-rejects", arguments.max_rejects, "Go on without up to so many bad rows")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  AddText(command, "--rejects", arguments.rejects, "FILE", "Append those rows to this file, with their reasons");
  command.option_defaults()->group("How to write");
  AddText(command, "--mode", arguments.mode, "MODE",
          "create, append or replace; for files also replace-partitions, and for a database upsert or update");
  AddText(command, "--to-table", arguments.to_table, "[SCHEMA.]NAME",
          "The table of a database or catalog; by default the source's name");
  AddText(command, "--location", arguments.location, "DIR",
          "Where a catalog's new table lies; by default in its database");
  AddList(command, "--key", arguments.key, "A,B", "The columns that identify a row; by default the primary key");
  AddList(command, "--partition-by", arguments.partition_by, "A,B",
          "Hive-style directories for these columns; NAME=SQL computes one");
  AddText(command, "--run-id", arguments.run_id, "ID", "Do nothing if a run with this ID was committed before");
  command.option_defaults()->group(kFileGroup);
  AddText(
      command, "--format", arguments.format, "FORMAT",
      "parquet, orc, avro, jsonl, csv, tsv, hive, sequence, bcp, bcp-wide, bcp-native or bcp-native-wide; by default "
      "it goes by a file's name, and is parquet for a directory");
  AddSetting(
      command, "--", arguments.settings, "compression", "CODEC",
      "snappy, zstd, none, or another that the format has, such as gzip; Parquet, ORC and Avro default to snappy");
  AddSetting(command, "--", arguments.settings, "compression-type", "TYPE",
             "For a SequenceFile, block (the default) or record");
  AddSetting(command, "--", arguments.settings, "compat", "hive",
             "Write Parquet, ORC or Avro that Hive 2 and 3, Impala and Spark 2 can read");
  AddDialectOptions(command, "--", arguments.settings);
  AddText(command, "--file-size", arguments.file_size, "SIZE", "Start a new file rather than pass this size");
  AddLayoutOptions(command, arguments);
  AddReadingResources(command, arguments);

  command.option_defaults()->group("Reporting");
  command.add_flag("--dry-run", arguments.dry_run, "Print the plan, with the types, and write nothing");
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and errors");
}

void AddCommonOptions(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("Places");
  AddText(command, "--config", arguments.config, "FILE",
          "The file that defines @NAME; by default $PENSTOCK_CONFIG or ~/.config/penstock/config.yaml");
  command.add_flag("--json", arguments.json, "Print one JSON object on standard output")->group("Reporting");
}

void AddStatementOptions(CLI::App& command, Arguments& arguments) {
  command.option_defaults()->group("Statements");
  AddText(command, "--from-dialect", arguments.from_dialect, "DIALECT",
          "PLACE is a script in this dialect; by default it is recognised");
  AddText(command, "--as", arguments.as_dialect, "DIALECT",
          "Print CREATE TABLE for hive, postgres, mysql, mariadb, sqlserver or sqlite; or a format file for bcp, "
          "bcp-wide, bcp-native or bcp-native-wide, in XML with -xml after that");
  AddSetting(command, "--", arguments.settings, "delimiter", "TEXT", "Between a format file's fields");
  AddSetting(command, "--", arguments.settings, "terminator", "TEXT", "After its last");
  AddText(command, "--to-table", arguments.to_table, "[SCHEMA.]NAME", "The table's name there; by default its own");
  AddList(command, "--partition-by", arguments.partition_by, "A,B",
          "Hive's partition columns; by default the table's own");
}

// CLI11 would echo a stray word whole, password and all, and suggests nothing.
void RefuseStrayWords(const CLI::App& command) {
  for (const std::string& word : command.remaining()) {
    if (word == "--") continue;
    std::vector<std::string> known;
    std::string name = HidePasswords(word);
    if (word.starts_with('-')) {
      name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
      for (const CLI::Option* option : command.get_options()) {
        for (const std::string& long_name : option->get_lnames()) known.push_back("--" + long_name);
      }
    } else {
      for (const CLI::App* inner : command.get_subcommands({})) known.push_back(inner->get_name());
    }
    std::string hint = DidYouMean(name, known);
    const std::string path = command.get_parent() == nullptr ? "penstock" : "penstock " + command.get_name();
    if (hint.empty()) hint = Formatted("see `{} --help`", path);
    const char* noun = word.starts_with('-') ? "option" : (known.empty() ? "place for the argument" : "command");
    throw Error(ErrorKind::kUsage, Formatted("{} has no {} {}", path, noun, Excerpt(name))).WithHint(hint);
  }
}

}  // namespace

Arguments ParseArguments(const std::vector<std::string>& words) {
  Arguments arguments;
  CLI::App app("Moves tables between databases and data-lake files: exactly, atomically and fast.", "penstock");
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->long_option_alignment_ratio(0.2F);
  app.set_version_flag("--version", "penstock " PENSTOCK_VERSION);
  const auto add_command = [&](const std::string& name, Command command, const std::string& help) {
    return app.add_subcommand(name, help)->preparse_callback([&arguments, command](size_t) {
      arguments.command = command;
    });
  };

  CLI::App& copy = *add_command("copy", Command::kCopy, "Copy a table or a query's result into files or a database");
  copy.add_option("SOURCE", arguments.source, "postgres://..., sqlite:PATH, or files: a directory, a file, a glob or -")
      ->type_name("")
      ->required();
  copy.add_option("DEST", arguments.destination,
                  "A database, a table directory, one file if it ends in .parquet or .csv, or -")
      ->type_name("")
      ->required();
  AddReadOptions(copy, arguments);
  AddCopyOptions(copy, arguments);
  AddCommonOptions(copy, arguments);
  copy.footer(kCopyHelp);

  CLI::App& verify =
      *add_command("verify", Command::kVerify, "Compare the rows of two places, and show where they differ");
  verify.add_option("A", arguments.source, "Any source of copy, which is read as copy would read it")
      ->type_name("")
      ->required();
  verify.add_option("B", arguments.destination, "The place that should hold the same rows")->type_name("")->required();
  AddReadOptions(verify, arguments);
  AddVerifyOptions(verify, arguments);
  AddCommonOptions(verify, arguments);
  verify.footer(kVerifyHelp);

  CLI::App& list = *add_command("ls", Command::kList, "List databases, tables, partitions or files");
  list.add_option("PLACE", arguments.source, "A server, a database or a directory")->type_name("")->required();
  AddCommonOptions(list, arguments);
  list.footer("Examples:\n  penstock ls postgres://me@db\n  penstock ls sqlite:shop.db\n  penstock ls lake/orders");

  CLI::App& schema =
      *add_command("schema", Command::kSchema, "Show a table's columns and types, or print its CREATE TABLE");
  schema.add_option("PLACE", arguments.source, "A database, a table directory, a file, or a script of SQL")
      ->type_name("")
      ->required();
  AddReadOptions(schema, arguments);
  AddStatementOptions(schema, arguments);
  AddCommonOptions(schema, arguments);
  schema.footer(
      "Examples:\n  penstock schema postgres://me@db/shop --table orders\n  penstock schema lake/orders\n"
      "  penstock schema orders.sql --as hive");

  CLI::App& sync = *add_command("sync", Command::kSync, "Copy the files that differ from one directory to another");
  sync.add_option("FROM", arguments.source, "A directory or a file, in any store")->type_name("")->required();
  sync.add_option("TO", arguments.destination, "The directory that is to hold its contents")->type_name("")->required();
  AddSyncOptions(sync, arguments);
  AddCommonOptions(sync, arguments);
  sync.footer(kSyncHelp);

  CLI::App& migrate =
      *add_command("migrate", Command::kMigrate, "Move tables, with their files and definitions, between catalogs");
  migrate.add_option("FROM", arguments.source, "hive://HOST/DATABASE, a directory catalog, or dump:DIR")
      ->type_name("")
      ->required();
  migrate.add_option("TO", arguments.destination, "The same; its database is made if need be")
      ->type_name("")
      ->required();
  AddMigrateOptions(migrate, arguments);
  AddCommonOptions(migrate, arguments);
  migrate.footer(kMigrateHelp);

  CLI::App& demo = *add_command("demo", Command::kDemo, "Generate a SQLite shop and copy it into partitioned Parquet");
  demo.add_option("DIR", arguments.destination, "Where to leave the files; by default none are left")->type_name("");
  app.footer(kMainHelp);

  const auto refuse_stray_words = [&] {
    for (const CLI::App* command : app.get_subcommands()) RefuseStrayWords(*command);
    RefuseStrayWords(app);
  };
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    refuse_stray_words();
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw Error(ErrorKind::kUsage, error.what()).WithHint(Formatted("see `penstock {}--help`", command));
  }
  refuse_stray_words();
  for (const CLI::Option* option : copy.parse_order()) {
    if (option->get_group() == kFileGroup) arguments.file_options.push_back(option->get_name());
  }
  if (arguments.command == Command::kNone) {
    std::print(stderr, "{}\n", app.help());
    throw Error(ErrorKind::kUsage, "a command is needed");
  }
  return arguments;
}

}  // namespace penstock
