#pragma once

#include <string>
#include <vector>

#include "core/source.h"
#include "format/format.h"
#include "store/store.h"

// What `ls` shows of files. Nothing is written.
namespace penstock {

// A table's partitions, or its files if it has none; for any other directory, what is in it.
std::vector<Listing> ListFiles(Store& store, const std::string& path, const Format& format);

}  // namespace penstock
