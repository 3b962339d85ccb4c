#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalog/model.h"
#include "format/format.h"

// Hive's serdes as penstock's formats, and back.
namespace penstock {

// Makes the format of that name. Throws if there is none, or if a setting does not suit it.
using FormatMaker = std::function<std::shared_ptr<const Format>(const FormatOptions&)>;

struct StoredFormat {
  std::string name;
  FormatSettings settings{};  // Empty unless its rows are delimited text.
  bool by_position = false;   // Hive ignores the names in its files.

  bool delimited() const { return !settings.empty(); }
  auto operator<=>(const StoredFormat&) const = default;
};

// That of the table itself, or of a partition. Throws, naming the serde or the setting, if penstock would read or write
// the files otherwise than Hive.
StoredFormat FormatOf(const CatalogStorage& storage, const CatalogTable& table);

// That format, so as to write what Hive reads. `typed` are the user's settings.
std::shared_ptr<const Format> WritingFormat(const FormatMaker& make, const std::string& name, FormatSettings typed);
// The classes and serde parameters for a new table in that format. Throws if Hive could not read it.
CatalogStorage StorageFor(const Format& format);

// Whether a table's parameter of that name is about how its files are read or written.
bool IsFormatParameter(std::string_view key);

// Whether its files' schemas count, rather than its columns.
bool HasAvroSchema(const CatalogTable& table);

enum class TableUse : uint8_t { kRead, kWrite, kMove };  // A move does not look into the files.

// Throws, naming its kind, if it would be wrong to treat the table as plain files.
void RequirePlainTable(const CatalogTable& table, TableUse use);

// The format as Hive applies it. Every file that is not hidden is data. A file's columns take those of `names` that
// they match, in any case or by position, and the others have none.
std::shared_ptr<const Format> AsHiveReads(std::shared_ptr<const Format> format, std::vector<std::string> names,
                                          bool by_position);

}  // namespace penstock
