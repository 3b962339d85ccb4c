#pragma once

#include <functional>
#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "catalog/serde.h"
#include "core/comments.h"
#include "core/sink.h"
#include "store/any/stores.h"

namespace penstock {

struct CatalogDestination {
  CatalogPlace place;  // With no table, each is named after its source.
  Stores* stores;      // It must outlive the sinks.
  FormatMaker make_format;
  // The user's. A table that exists has its own, which these must not contradict.
  std::string format{};
  FormatSettings settings{};
  std::string location{};  // Of a new table, or of the parent of several. By default they lie in their database's.

  // For a bare table: the format in which to write to that path.
  std::function<std::shared_ptr<const Format>(Store&, const std::string& path)> plain_format{};
  // Those for a new table, by its source's name.
  std::function<Comments(const TableName&)> comments{};
  std::function<void(const std::string&)> notify{};
};

// A SinkOpener. A commit publishes the table's files, and then tells the catalog: of the database and the table if they
// are new, and of the partitions. If it does not get that far, the next sink of that table does so first.
Sinks OpenCatalogSinks(const CatalogDestination& destination, const std::vector<TableName>& tables,
                       const WriteOptions& options, const CancelToken& cancel);

}  // namespace penstock
