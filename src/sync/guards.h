#pragma once

#include "sync/sync.h"

// What keeps a mistyped sync from destroying anything. The paths are resolved ones.
namespace penstock {

bool IsAtOrBelow(const std::string& path, const std::string& directory);

// Throws if one place is in the other, even under another name for its store.
void RefuseOverlap(const SyncPlace& from, const SyncPlace& to);

// Throws for the top of a file system, and for a directory that holds the user's home.
void RefuseDeletingIn(const SyncPlace& to);

// Throws if so many deletions look like a mistake, or are more than the user allows.
void CheckDeletions(int64_t deletions, int64_t source_files, const SyncPlace& to, const SyncOptions& options);

}  // namespace penstock
