#pragma once

#include "format/common/hybrid_calendar.h"

namespace parquet {
class FileMetaData;
}

namespace penstock {

// The calendar of that leaf column's dates and timestamps.
Calendar CalendarOf(const parquet::FileMetaData& file, int leaf);

}  // namespace penstock
