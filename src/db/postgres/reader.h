#pragma once

#include <memory>

#include "core/source.h"
#include "db/postgres/connection.h"

namespace penstock {

// Runs splits on a connection whose transaction has begun.
std::unique_ptr<Reader> MakePostgresReader(std::shared_ptr<PgConnection> connection, Infinities infinities);

}  // namespace penstock
