#pragma once

#include <span>
#include <string_view>

#include "format/text/sample.h"

// The rows that people and spreadsheets put around their data.
namespace penstock {

// How many rows stand above the header as a title, or as names for groups of columns. None, unless that is plain: a
// ragged file must be an error.
size_t CountTitleRows(const Sample& sample);

// Whether the row, which follows the header, has units or more names where the others have numbers or dates.
bool IsUnitsRow(const Sample& sample, size_t row);

// Whether the row is a word such as Total, and otherwise only numbers.
bool LooksLikeTotal(std::span<const std::string_view> words);
// Whether the sample shows its last row to be like the others, and no sum of those from `first` on, whatever its name.
bool EndsInData(const Sample& sample, size_t first);

// `what` is a clause such as "line 2 looks like units".
Error ExtraRowError(const std::string& what);

}  // namespace penstock
