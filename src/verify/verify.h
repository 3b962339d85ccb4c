#pragma once

#include "engine/job.h"
#include "verify/verdict.h"

namespace penstock {

// Two jobs with no sinks. A is read as a copy would read it, and its `write.key` tells the rows apart.
struct Verification {
  Job a;
  Job b;
  bool b_has_tables = false;  // It is a database or a parent, in which each table of A has a twin of its name.
};

// Reads both sides once; and once more each table that differs, to find the rows. Nothing is written.
std::vector<Verdict> RunVerification(const Verification& verification, Progress& progress, const CancelToken& cancel);

}  // namespace penstock
