#pragma once

#include <optional>

#include "format/common/string_bounds.h"
#include "format/common/string_list.h"
#include "format/parquet/value_encoder.h"

namespace penstock {

// A list of strings with its encodings.
class StringValues : public StringList {
 public:
  class Bounds {
   public:
    void Include(const StringValues& values);
    std::optional<ChunkBounds> Encode(const LeafPlan& plan) const;

   private:
    StringBounds bounds_;
  };

  void EncodePlain(const LeafPlan& plan, Buffer& out) const;
  // The best encoding without a dictionary.
  PageEncoding Encode(const LeafPlan& plan, const Bounds& bounds, Buffer& out) const;
};

}  // namespace penstock
