#pragma once

#include "store/digest.h"
#include "sync/range_reading.h"

namespace penstock {

// Whether two files of one size hold the same bytes. It reads as little as their stores' checksums allow.
bool HaveSameBytes(RangePool& pool, const StoredFile& a, const StoredFile& b);

// Reads a range into `digest`.
void ReadInto(RangePool& pool, const StoredFile& file, ByteRange range, Digest& digest);

// The checksum of a file, from the digests of its ranges.
std::string JoinDigests(std::span<std::optional<Digest>> digests);

}  // namespace penstock
