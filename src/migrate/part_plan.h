#pragma once

#include <optional>
#include <string>
#include <vector>

#include "migrate/ledger.h"
#include "migrate/source_table.h"

namespace penstock {

// What it takes to make one part of the target the same as its source.
struct PartMove {
  SourcePart source;
  std::string name{};       // In the target.
  std::string directory{};  // Its path there.
  CatalogPartition wanted{};
  std::optional<CatalogPartition> present{};
  PartListing there{};
  bool flat = false;  // It is the top of a bare table, whose other parts lie below it.
  bool is_new = false;
  bool converts = false;
  bool drops = false;  // The source no longer has it.

  // The files are named by their paths from the directory.
  LedgerPart record{};                   // As it will be, but for the target's stamps.
  std::vector<std::string> brought{};    // The source's files, or once they are there, the converted ones.
  std::vector<std::string> uncertain{};  // Only their bytes can tell whether they must be brought.
  std::vector<std::string> removed{};
  std::vector<std::string> foreign{};  // Those that are replaced or removed, and that no migration put there.
  bool rewrites = false;               // It must be converted again.
  bool redefines = false;
  std::string staged{};  // Where the files wait, unless they go straight to their place.
  std::optional<int64_t> rows{};

  std::optional<Error> error{};
  bool source_changed = false;

  bool going() const { return !error && !source_changed; }
  bool changes_files() const { return rewrites || !brought.empty() || !removed.empty(); }
  int64_t BytesToMove() const;
  // Whether a reader could meet files of both the old and the new part while they are exchanged.
  bool CanMix() const;
};

// Decides by the two listings and the ledger alone. `made_from` is empty unless the part is converted. With
// `checksums`, a file whose checksum is not known must be brought.
void PlanFiles(PartMove& part, const LedgerPart& known, const std::string& origin, const std::string& made_from,
               bool checksums);

// Settles one of the uncertain files.
void SettleFile(PartMove& part, const LedgerPart& known, const std::string& name, bool same);

// The record while its files are being written or removed.
LedgerPart Claims(const PartMove& part, const LedgerPart& known);

}  // namespace penstock
