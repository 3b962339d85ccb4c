#pragma once

#include <cstdint>
#include <string_view>

#include "cli/arguments.h"
#include "engine/job.h"
#include "store/store.h"

namespace penstock {

// The job that the arguments describe, with neither a source nor a sink. Throws a usage error.
Job JobFromArguments(const Arguments& arguments);

std::vector<Rename> ParseRenames(const Arguments& arguments);

// Reads 4096, 64k, 1.5GB or 256MiB. Every unit is a power of 1024.
int64_t ParseSize(std::string_view text, std::string_view option);
int64_t ParseSizeAtLeast(std::string_view text, std::string_view option, int64_t least);
size_t ParseMemory(const Arguments& arguments);

// The block size and the replication that were asked for.
FileDetails ParseLayout(const Arguments& arguments);
// Throws a usage error if there are any, and the store has no such thing.
void CheckLayoutApplies(const Arguments& arguments, const Store& destination);

}  // namespace penstock
