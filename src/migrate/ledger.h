#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/store.h"

namespace penstock {

// What a migration knows of a partition in the target, or of a table that has none.
struct LedgerPart {
  // The stamps are those that the two files had when they were last known to be the same. A file with none is claimed:
  // a migration may have written it since.
  struct File {
    std::string source{};
    std::string target{};
    std::string checksum{};  // Only in a dump.
    bool own = true;         // Otherwise it was found there, with the right bytes.

    bool operator==(const File&) const = default;
  };

  std::string origin{};  // That of the source table.
  std::map<std::string, File> files{};
  std::string made_from{};  // A digest of what its files were converted from; or, of the table, of its carried state.
  std::vector<std::string> definitions{};  // Digests of those that a migration may have left it with, the latest last.

  bool operator==(const LedgerPart&) const = default;
};

// What migrations have put in one table of the target. It lies in _penstock/migration/ there, as numbered files of JSON
// lines: a head, and then a line for each part, which replaces any earlier one. The writer holds the table.
class Ledger {
 public:
  // The name under which the table's own definition is kept. No partition can have it.
  static constexpr const char* kTable = ".";

  // Reads it, if there is one. The store must outlive it. Throws if it is damaged or from a later version.
  Ledger(Store& store, const std::string& table);

  const std::map<std::string, LedgerPart>& parts() const { return parts_; }
  // An empty one if there is none.
  const LedgerPart& Find(const std::string& name) const;
  bool HasClaims() const;

  // A part with no origin is forgotten.
  void Set(const std::string& name, LedgerPart part);
  // Makes what was set durable, in one step.
  void Save();
  // Leaves it as one file.
  void Compact();

 private:
  void Load(const std::string& path);
  template <class Names>
  void Write(const Names& names, bool whole);

  Store* store_;
  std::string directory_;
  std::vector<std::string> files_;
  int64_t last_number_ = 0;
  std::map<std::string, LedgerPart> parts_;
  std::vector<std::string> unsaved_;
};

}  // namespace penstock
