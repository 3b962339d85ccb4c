#pragma once

#include <memory>
#include <string>

#include "core/source.h"
#include "lake/file_search.h"
#include "lake/format_clues.h"
#include "store/store.h"

namespace penstock {

// Where files are to be read, and how.
struct FileOrigin {
  std::shared_ptr<Store> store;
  FormatChooser choose_format;
  std::string path;  // A file, a table directory or a glob.
};

// FindFiles(), in the format that suits them.
FoundFiles FindFilesAt(const FileOrigin& origin);

// Says which files make up a table.
class TableFinder {
 public:
  struct Table {
    std::string place;  // For messages.
    TableName name;
    FoundFiles found;
  };

  virtual ~TableFinder() = default;

  // As those of Source.
  virtual std::vector<Listing> List() = 0;
  virtual std::vector<Listing> ListTables() = 0;

  // The selection's table; or with none, the only one. It may leave out files that the selection rules out.
  virtual Table Find(const Selection& selection, const TimeZone& zone) = 0;
};

std::unique_ptr<Source> MakeFileSource(std::unique_ptr<TableFinder> finder, size_t memory_bytes,
                                       const CancelToken& cancel);

// Reads the files as one table, in the order of their paths; or those tables that are chosen from a parent directory.
// It never writes, and takes no lock.
// `memory_bytes` is the whole run's.
SourceOpener FilesOpener(FileOrigin origin, size_t memory_bytes);

}  // namespace penstock
