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
  ThriftValue rest{};
  // It lies in a directory catalog, but nothing defines it: only its location is known, and its files say the rest.
  bool bare = false;

  std::string display() const { return database + '.' + name; }
  bool is_view() const { return kind == "VIRTUAL_VIEW"; }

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

  static CatalogPartition FromThrift(ThriftValue value);
  ThriftValue ToThrift(const CatalogTable& table) const;
};

}  // namespace penstock
