#pragma once

#include "core/stream.h"

namespace penstock {

// A file for which each read is a wait, unless it was announced.
class DistantFile : public InputFile {
 public:
  virtual void WillRead(int64_t offset, int64_t bytes) = 0;
};

// Says that a range is about to be read from its start to its end, perhaps in turns with others. Any numbers are safe.
inline void WillRead(InputFile& file, int64_t offset, int64_t bytes) {
  if (auto* const distant = dynamic_cast<DistantFile*>(&file)) distant->WillRead(offset, bytes);
}

}  // namespace penstock
