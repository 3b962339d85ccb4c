#pragma once

#include <string>
#include <vector>

#include "format/text/sample.h"

// Each settles a part of a dialect that no option gave, and warns if values are then not read as they stand.
namespace penstock {

// The delimiter, and whether blanks after it count. Throws if two delimiters are as likely.
void GuessDelimiter(Rereadable& text, TextPlace start, TextDialect& dialect, std::vector<std::string>& warnings);

// Whether "" is NULL, in which case it becomes so in the sample.
void GuessNull(Sample& sample, TextDialect& dialect, std::vector<std::string>& warnings);

}  // namespace penstock
