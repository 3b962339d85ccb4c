#pragma once

#include <memory>

#include "store/store.h"

namespace penstock {

// The file systems of this machine.
std::unique_ptr<Store> MakeLocalStore();

}  // namespace penstock
