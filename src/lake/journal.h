#pragma once

#include <set>
#include <string>
#include <vector>

#include "lake/table_state.h"
#include "lake/workspace.h"
#include "store/store.h"

// Changes a table directory in steps that a crash cannot tear:
//
//   1. record the intent;  2. move the new files in;  3. replace the state file;  4. remove the old files;
//   5. remove the intent.
//
// Step 3 is the commit. Before it, recovery removes what step 2 added; after it, recovery does steps 4 and 5. Each step
// is durable before the next begins (on an object store, a file is moved in by completing its upload), and each can be
// repeated. The caller holds the table's lock.
namespace penstock {

struct Change {
  struct Addition {
    std::string staged;  // A full path.
    std::string path;    // Relative to the table, like `removed`.
  };
  std::vector<Addition> added;
  std::vector<std::string> removed;
  TableState state;
};

// Steps 1 and 2. If this or step 3 throws, call Recover().
Intent PrepareCommit(Store& store, const std::string& table, Workspace& workspace, const Change& change);

// Step 2 alone, for a directory that no reader knows yet.
void PlaceFiles(Store& store, const std::string& table, Workspace& workspace, const Change& change);

// Step 3. It is enough by itself for a change to nothing but the state.
void ReplaceState(Store& store, const std::string& table, const TableState& state);

// Steps 4 and 5.
void FinishCommit(Store& store, const std::string& table, const Intent& intent);

// Undoes or finishes whatever commit is under way.
void Recover(Store& store, const std::string& table);

// The files that Recover() would remove, for readers, which never write.
std::set<std::string> DoomedFiles(Store& store, const std::string& table);

}  // namespace penstock
