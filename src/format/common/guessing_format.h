#pragma once

#include <string>
#include <vector>

#include "core/cancel.h"
#include "format/format.h"

namespace penstock {

// A format in which any row may bring a column of its own. One object serves one table: it pools what it sees of all
// the files, and each file's decoder then has the pool's columns. A decoder that meets a row which they cannot hold
// throws GuessFailed.
class GuessingFormat : public Format {
 public:
  // Whether a guess has failed in this run, so that every block is to be studied.
  virtual bool doubts() const = 0;
  virtual void Study(InputFile& file, FileNotes& notes, size_t block, const CancelToken& cancel) const = 0;

  // Call it once, after the last Inspect() or Study() and before the first decoder is started.
  virtual FileColumns Conclude(const std::vector<std::string>& partition_keys) const = 0;
};

}  // namespace penstock
