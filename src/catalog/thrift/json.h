#pragma once

#include <nlohmann/json_fwd.hpp>

#include "catalog/thrift/value.h"

// Structs in Thrift's JSON protocol, in which Hive's EXPORT writes them too: {"1":{"str":"orders"}}.
namespace penstock {

nlohmann::json ThriftToJson(const ThriftValue& value);
// Throws Error, or one of the JSON library's exceptions, if it is of another form.
ThriftValue ThriftFromJson(const nlohmann::json& json);

}  // namespace penstock
