#pragma once

#include <memory>

#include "format/text/dialect.h"

namespace penstock {

std::unique_ptr<Layout> MakeTextLayout(const Schema& schema, const TextDialect& dialect);

}  // namespace penstock
