#pragma once

#include <cstddef>
#include <functional>

namespace penstock {

// Calls `work(item, thread)` once for each item below `items`, on up to `threads` threads, of which the caller's is
// one. After a failure no further item starts, and the first exception is rethrown once all threads have ended.
void ForEachInParallel(size_t items, size_t threads, const std::function<void(size_t item, size_t thread)>& work);

// Runs a call that blocks and cannot be interrupted. If `give_up` comes true first, returns false and leaves the call
// to end by itself, so the call must own all that it uses, and must not throw.
bool RunAbandonably(std::move_only_function<void()> call, const std::function<bool()>& give_up);

// The number of processors that this process may run on.
int UsableCores();

}  // namespace penstock
