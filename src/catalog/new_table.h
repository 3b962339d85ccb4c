#pragma once

#include <string>
#include <vector>

#include "catalog/model.h"
#include "core/comments.h"
#include "core/schema.h"

namespace penstock {

// Gives a table that has its storage the columns of `schema`, and makes it external. The comments go by the schema's
// names; one that a metastore has no room for is cut, with a warning.
void DefineTable(CatalogTable& table, const Schema& schema, const std::vector<std::string>& partition_by,
                 const Comments& comments, std::vector<std::string>& warnings);

}  // namespace penstock
