#pragma once

#include <string>
#include <vector>

#include "catalog/model.h"

// Carrying definitions from one catalog to another, and comparing them there.
namespace penstock {

// Hive skips so many lines of every file of the table, whatever the format of its partition.
inline constexpr const char* kHeaderLines = "skip.header.line.count";
bool SkipsHeaders(const CatalogTable& table);

// Whether dropping it removes its files.
bool DropsFiles(const CatalogTable& table);

// With no statistics, and in words that every version of Hive follows.
CatalogTable CarriedTable(const CatalogTable& source);
CatalogPartition CarriedPartition(const CatalogPartition& source);

// Hive 1 and 2 know one hash for buckets, and would look for rows in the wrong files of a table that has the other.
bool HasNewBuckets(const CatalogTable& table);

// These leave out locations, statistics, and what a metastore adds or changes by itself.
std::string DigestOf(const CatalogTable& table);
std::string DigestOf(const CatalogPartition& partition);

// `wanted`, with what belongs to the server and to the place kept from `present`. No table comes to drop its
// files that did not.
CatalogTable AlteredTo(CatalogTable wanted, const CatalogTable& present);

// Why the same file would give other rows under `present` than under `wanted`, or an empty string. Each is that of its
// table, or of one of that table's partitions.
std::string LayoutDifference(const CatalogStorage& present, const CatalogTable& present_table,
                             const CatalogStorage& wanted, const CatalogTable& wanted_table);

// Adds a digest to those of a ledger. `present` stays among them if it was, in case the change is never made.
void NoteDefinition(std::vector<std::string>& digests, const std::string& present, const std::string& wanted);

}  // namespace penstock
