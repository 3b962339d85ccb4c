#pragma once

#include <string>
#include <vector>

#include "lake/journal.h"
#include "lake/workspace.h"

namespace penstock {

struct ChangeScope {
  bool whole_table = false;    // Nothing of the old directory is kept.
  bool replaces_rows = false;  // Readers would see rows twice if the removed files stayed.
};

// Makes a change visible and durable: in one rename if it is of the whole table and the store allows, and otherwise
// through the journal. It fails and warns as Sink::Commit() does.
std::vector<std::string> Publish(Store& store, const std::string& table, Workspace& workspace, const Change& change,
                                 ChangeScope scope);

// Makes durable a rename that has published something. It cannot be taken back, so a failure is a warning.
std::vector<std::string> SyncPublished(Workspace& workspace);

}  // namespace penstock
