#pragma once

#include <optional>
#include <string>

#include "core/sink.h"
#include "format/format.h"
#include "lake/table_listing.h"
#include "lake/table_shape.h"
#include "lake/table_state.h"

// Whether a directory that exists may be written to. Each function throws, saying why, if it may not.
namespace penstock {

// The columns of a table that has no state, from its first file. The listing must have one.
ExistingTable InferTable(Store& store, const std::string& table, const TableListing& listing, const Format& format);

// The checks that need no knowledge of the source. Returns the table that rows would be added to, if there is one.
std::optional<ExistingTable> CheckDestination(Store& store, const std::string& table, const Format& format,
                                              const std::optional<TableState>& state, WriteMode mode);

// Checks that a file which is about to be deleted holds this table's data: that penstock wrote it into the table, or
// that it has the columns of `schema`, give or take some that were added.
void CheckOwnData(Store& store, const std::string& table, const std::string& file, const Format& format,
                  const Schema& schema);

// The name of a data file of this commit. Its random part keeps the files of a table and of its copies apart.
std::string DataFileName(int64_t sequence, size_t number, const std::string& random, const Format& format);
bool IsFileOfCommit(const std::string& name, int64_t sequence);

// Checks that a destination, which need not exist, is not part of another table.
void CheckNotInsideTable(Store& store, const std::string& path);

// Checks that the listing has nothing but data and markers.
void CheckOnlyData(const std::string& table, const TableListing& listing);

}  // namespace penstock
