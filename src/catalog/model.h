#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/thrift/value.h"

// What a catalog records, in the Hive metastore's terms. In each, `rest` has the fields that are not named here, so
// that nothing is lost when it is written back.
namespace penstock {

using Parameters = std::map<std::string, std::string>;

// The value of a parameter, or an empty string.
std::string ParameterOf(const Parameters& parameters, const std::string& key);

struct CatalogDatabase {
  std::string name;
  std::string location{};
  ThriftValue rest{};

  // Whether it is from Hive 3 or later.
  bool has_catalog_name() const;
  // Without what only its own server understands, such as its ID and its grants. The same goes for those below.
  CatalogDatabase Portable() const;

  static CatalogDatabase FromThrift(ThriftValue value);
  ThriftValue ToThrift() const;
};

struct CatalogColumn {
  std::string name;
  std::string type;  // As Hive spells it.
  std::string comment{};
};

// Whether they have the same names and types.
bool SameColumns(const std::vector<CatalogColumn>& a, const std::vector<CatalogColumn>& b);

// What a dump says of the files of a table or partition.
struct Dumped {
  struct File {
    int64_t bytes = 0;
    std::string checksum{};

    bool operator==(const File&) const = default;
  };

  std::string origin{};                                // Where they lay when they were dumped. It is never followed.
  std::optional<std::map<std::string, File>> files{};  // By their paths from the location. Only penstock lists them.
  int64_t least_files = 0;                             // By Hive's statistics.
  int64_t least_bytes = 0;
  bool whole = false;  // Of a table: it is known to have all the partitions that its source had.
};

// Where the files of a table or partition lie, and how they are laid out.
struct CatalogStorage {
  std::vector<CatalogColumn> columns{};
  std::string location{};  // As Hadoop spells it: not a URL, so never decoded.
  std::string input_format{};
  std::string output_format{};
  std::string serde{};
  Parameters serde_parameters{};
  int64_t buckets = -1;
  ThriftValue rest{};
  std::optional<Dumped> dumped{};  // Only in a dump.

  // Its buckets, their columns and their order, in words; empty if it has none.
  std::string DescribeBuckets() const;
  void DropBuckets();
  // The same for its skewed columns and values.
  std::string DescribeSkew() const;
  // Sets the location, and those that lie inside it: Spark's own copy of it, and the directories of skewed values.
  void MoveTo(const std::string& place);

  static CatalogStorage FromThrift(ThriftValue value);
  ThriftValue ToThrift() const;
};

struct CatalogTable {
  std::string database;
  std::string name;
  std::string kind{};  // Such as EXTERNAL_TABLE or VIRTUAL_VIEW.
  CatalogStorage storage{};
  std::vector<CatalogColumn> partition_keys{};
  Parameters parameters{};
  std::string view_text{};  // As it was typed.
  std::string expanded_view_text{};
  ThriftValue rest{};
  // It lies in a directory catalog, but nothing defines it: only its location is known, and its files say the rest.
  bool bare = false;

  std::string display() const { return database + '.' + name; }
  bool is_view() const { return kind == "VIRTUAL_VIEW"; }

  CatalogTable Portable() const;

  static CatalogTable FromThrift(ThriftValue value);
  ThriftValue ToThrift() const;
};

struct CatalogPartition {
  std::vector<std::string> values;  // One for each key, unescaped.
  CatalogStorage storage{};
  Parameters parameters{};
  ThriftValue rest{};

  // Such as "year=2020/month=1", escaped as Hive does.
  std::string NameIn(const CatalogTable& table) const;

  CatalogPartition Portable() const;

  static CatalogPartition FromThrift(ThriftValue value);
  ThriftValue ToThrift(const CatalogTable& table) const;
};

}  // namespace penstock
