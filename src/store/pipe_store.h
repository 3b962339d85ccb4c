#pragma once

#include <memory>
#include <string>

#include "core/cancel.h"
#include "store/store.h"

// Pipes, as stores of one file. Any call that a pipe has no meaning for throws.
namespace penstock {

inline constexpr const char* kStandardInput = "standard input";

// Its file is called kStandardInput. It first keeps all that `fd` gives in a scratch file, so that it can be read in
// parallel, and again if a column widens.
std::unique_ptr<Store> MakeInputPipeStore(int fd, const CancelToken& cancel);

class OutputPipeStore : public Store {
 public:
  // Sends on what has been held back.
  virtual void Release() = 0;
};

enum class PipeFlow : uint8_t { kAtOnce, kHeldBack };

// What is written to its files goes to `fd`.
std::unique_ptr<OutputPipeStore> MakeOutputPipeStore(int fd, PipeFlow flow, const CancelToken& cancel);

}  // namespace penstock
