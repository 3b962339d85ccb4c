#pragma once

#include <cstdint>
#include <optional>

#include "catalog/model.h"

// What the parameters of a table or partition claim of its files.
namespace penstock {

struct Statistics {
  int64_t files = 0;
  int64_t bytes = 0;
  std::optional<int64_t> rows{};
};

// Nothing if it is absent or not a count.
std::optional<int64_t> FigureOf(const Parameters& parameters, const std::string& key);

// The rows that they claim, if someone counted them in just so many files and bytes.
std::optional<int64_t> TrustedRows(const Parameters& parameters, const Statistics& found);

// Whether an engine may answer a query from them, without reading a file.
bool ClaimsAccuracy(const Parameters& parameters);

// Takes out all that any engine has noted of the files, and puts in what is known. Returns whether that changed them.
bool SetStatistics(Parameters& parameters, const std::optional<Statistics>& known);

}  // namespace penstock
