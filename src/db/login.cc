#include "db/login.h"

#include <algorithm>

#include "core/parallel.h"

namespace penstock {

// A server does about three times our work on each row, so a remote one can keep more connections busy.
int UsualConnections(bool local) {
  return local ? std::clamp(UsableCores(), 2, 8) : std::clamp(2 * UsableCores(), 4, 8);
}

}  // namespace penstock
