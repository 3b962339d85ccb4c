#pragma once

#include <string>
#include <utility>

#include "core/error.h"

namespace penstock {

// A source has found that the columns which it took from a sample are not all, or not as they seemed. If the job is run
// once more, it looks at every row first.
class GuessFailed final : public Error {
 public:
  explicit GuessFailed(std::string why) : Error(ErrorKind::kSource, std::move(why)) {}
};

}  // namespace penstock
