#pragma once

#include "lake/table_shape.h"
#include "migrate/migration.h"
#include "migrate/source_table.h"

namespace penstock {

// Rewrites the files of one table in another format, a part at a time. Safe to share between threads.
class Conversion {
 public:
  // Nothing if the table is to move byte for byte; `notes` then says why, unless no format was asked for. A bare table
  // that is to get a definition is always rewritten, since Hive may not read its files. The first two arguments must
  // outlive it.
  static std::optional<Conversion> For(const Migration& migration, const SourceTable& source,
                                       std::vector<std::string>& notes, const CancelToken& cancel);

  // Gives the table its new format, and a bare one its columns.
  void Define(CatalogTable& table, std::vector<std::string>& warnings) const;
  // Whether the part is rewritten. If so, `storage` is set to its table's.
  bool Define(const SourcePart& part, const CatalogTable& table, CatalogStorage& storage) const;

  // Changes whenever the part would come out otherwise.
  std::string Stamp(const SourcePart& part) const;

  // Writes the part into a new directory, and returns its rows. It may run `at_once` times at once.
  int64_t Run(const SourcePart& part, const Location& into, size_t at_once, std::vector<std::string>& warnings,
              const CancelToken& cancel) const;

 private:
  Conversion(const Migration& migration, const SourceTable& source, const CancelToken& cancel);

  FoundFiles FilesOf(const SourcePart& part, const FormatMaker& make) const;

  const Migration* migration_;
  const SourceTable* source_;
  std::shared_ptr<const Format> format_;
  Schema schema_;                       // With the source's names, and its keys last.
  ExistingTable written_;               // What each new file holds.
  std::map<std::string, size_t> bare_;  // The files of a bare table, by their paths.
};

}  // namespace penstock
