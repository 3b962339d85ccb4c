#pragma once

#include <optional>
#include <string>

#include "store/store.h"

namespace penstock {

// What a copy keeps of its source beside the bytes.
struct Preserved {
  bool block_size = false;
  bool replication = false;
  bool permissions = false;
  bool owner = false;
  bool group = false;
  bool times = false;
};

// Throws a usage error unless the one store tells, and the other takes, all that is to be preserved.
void CheckPreservable(const Preserved& preserved, const Capabilities& from, const Capabilities& to);

// What a new file is made with. Nobody may read it who may not read the source, or the file that it will replace.
FileDetails DetailsAtCreation(const Entry& source, const std::optional<Entry>& existing, const Preserved& preserved);

// Makes a directory if it is missing. What `source` hid from others stays hidden in it.
void MakeDirectoryLike(const Entry& source, Store& store, const std::string& path);

// What must be set for a file or directory with the details `present` to have those preserved, if anything.
std::optional<FileDetails> DetailsToSet(const Entry& source, const FileDetails& present, const Preserved& preserved,
                                        const Capabilities& to);

}  // namespace penstock
