#pragma once

#include <memory>

#include "core/source.h"
#include "db/mysql/connection.h"

namespace penstock {

// Decodes the rows of the binary protocol. The connection must outlive the reader.
std::unique_ptr<Reader> MakeMysqlReader(MysqlConnection& connection);

}  // namespace penstock
