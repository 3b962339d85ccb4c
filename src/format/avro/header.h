#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/buffer.h"
#include "format/avro/file_cursor.h"

namespace penstock {

// Keys of a file's metadata.
inline constexpr const char* kAvroSchemaKey = "avro.schema";
inline constexpr const char* kAvroCodecKey = "avro.codec";
inline constexpr const char* kAvroOwnSchemaKey = "penstock.schema";
// The marker again, in hexadecimal. A tool that rewrites the file and keeps its metadata draws a new one.
inline constexpr const char* kAvroOwnMarkerKey = "penstock.marker";
// Hive's, from version 3.1.
inline constexpr const char* kHiveZoneKey = "writer.time.zone";
inline constexpr const char* kHiveProlepticKey = "writer.proleptic";
inline constexpr const char* kHiveOldZoneRulesKey = "writer.zone.conversion.legacy";

// What comes before a file's first block.
struct AvroHeader {
  std::map<std::string, std::string> metadata;
  std::string marker;  // It ends the header and every block.

  // Leaves the cursor at the first block. Throws if the header is damaged.
  static AvroHeader Read(AvroFileCursor& cursor);
  void Write(Buffer& out) const;

  std::string Get(const std::string& key, const std::string& absent = "") const {
    const auto found = metadata.find(key);
    return found == metadata.end() ? absent : found->second;
  }
};

// What comes before a block's data.
struct AvroBlockHead {
  int64_t rows = 0;
  int64_t bytes = 0;

  // Throws unless the file has room for the data and a marker.
  static AvroBlockHead Read(AvroFileCursor& cursor);
  void Write(Buffer& out) const;
};

}  // namespace penstock
