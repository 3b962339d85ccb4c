#pragma once

#include <string>
#include <vector>

#include "core/schema.h"

// What --columns means to every source.
namespace penstock {

// The positions of the chosen columns among `names`, or all of them. Throws if one is missing or named twice.
std::vector<size_t> ChooseColumns(const std::vector<std::string>& names, const std::vector<std::string>& chosen);

// Sets the schema's key, if it has all of those columns.
void SetKey(Schema& schema, std::vector<std::string> key);

// Gives columns that go by position those names, and leaves any others as they are. Throws if their numbers differ.
Schema NamedAfter(Schema source, const std::vector<std::string>& names);

}  // namespace penstock
