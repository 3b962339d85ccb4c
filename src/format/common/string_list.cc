#include "format/common/string_list.h"

namespace penstock {

void StringList::PushValid(const Vector& vector) {
  const auto base = static_cast<uint32_t>(bytes_.size());
  bytes_.Append(vector.bytes().view());
  uint32_t* out = ends_.Extend<uint32_t>(vector.size() - vector.null_count());
  const uint32_t* in = vector.offsets() + 1;
  const uint8_t* valid = vector.valid();
  for (size_t row = 0, rows = vector.size(); row < rows; ++row) {
    *out = base + in[row];
    out += valid[row];
  }
}

}  // namespace penstock
