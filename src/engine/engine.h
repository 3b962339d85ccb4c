#pragma once

#include "engine/job.h"

namespace penstock {

// Plans, moves and publishes. If it throws, the destination is as it was (see Sink::Commit()).
Report RunJob(const Job& job, Progress& progress, const CancelToken& cancel);

// Makes the checks and the plan of RunJob(), and changes nothing. Where values decide a type, it reads the first rows.
Report PreviewJob(const Job& job, const CancelToken& cancel);

}  // namespace penstock
