#include "format/orc/run_readers.h"

#include <algorithm>
#include <array>

#include "format/orc/wire.h"

namespace penstock::orc {
namespace {

constexpr size_t kMaxPatches = 31;
constexpr size_t kMaxRunBytes = 32 + (kMaxRun + kMaxPatches) * 8;

// `run` must lie in a Buffer, whose padding is read.
const char* TakeBytes(std::string_view& run, size_t bytes) {
  if (run.size() < bytes) ThrowShortStream();
  run.remove_prefix(bytes);
  return run.data() - bytes;
}

uint64_t TakeBigEndian(std::string_view& run, size_t bytes) {
  return LoadBigEndian<uint64_t>(TakeBytes(run, bytes)) >> (64 - 8 * bytes);
}

// Passes each packed value through `map`.
template <class Map>
void Unpack(std::string_view& run, size_t width, size_t count, uint64_t* out, Map map) {
  const char* const in = TakeBytes(run, (count * width + 7) / 8);
  // Widths past 32 are whole bytes, so every value lies within eight.
  for (size_t i = 0, bit = 0; i < count; ++i, bit += width) {
    out[i] = map(LoadBigEndian<uint64_t>(in + bit / 8) << bit % 8 >> (64 - width));
  }
}

struct RunHeader {
  size_t width_code;
  size_t count;
};

RunHeader TakeHeader(std::string_view& run) {
  const uint64_t header = TakeBigEndian(run, 2);
  return {header >> 9 & 31, header % kMaxRun + 1};
}

}  // namespace

void ByteReader::DecodeMore(size_t /*wanted*/) {
  std::string_view run = in_->Peek(1 + 128);
  const size_t before = run.size();
  const auto header = static_cast<int8_t>(*TakeBytes(run, 1));
  const size_t count = header >= 0 ? header + kLeastRepeat : -header;
  if (header >= 0) {
    std::memset(Extend(count), *TakeBytes(run, 1), count);
  } else {
    std::memcpy(Extend(count), TakeBytes(run, count), count);
  }
  in_->Skip(before - run.size());
}

void BitReader::DecodeMore(size_t wanted) {
  const size_t count = (wanted + 7) / 8;
  const uint8_t* bytes = in_->Take(count);
  uint8_t* out = Extend(count * 8);
  // The product has the byte's first bit at the top of its lowest byte, and so on.
  for (size_t i = 0; i < count; ++i) Put(out + i * 8, (bytes[i] * 0x8040201008040201 >> 7) & 0x0101010101010101);
}

uint64_t IntegerReader::Decoded(uint64_t stored) const { return sign_ == Sign::kSigned ? Unzigzag(stored) : stored; }

void IntegerReader::DecodeMore(size_t /*wanted*/) {
  std::string_view run = in_->Peek(kMaxRunBytes);
  if (run.empty()) ThrowShortStream();
  const size_t before = run.size();
  const auto kind = static_cast<RunKind>(static_cast<uint8_t>(run.front()) >> 6);
  if (version_ == 1) {
    DecodeVersionOne(run);
  } else if (kind == RunKind::kShortRepeat) {
    DecodeShortRepeat(run);
  } else if (kind == RunKind::kDirect) {
    DecodeDirect(run);
  } else if (kind == RunKind::kPatchedBase) {
    DecodePatchedBase(run);
  } else {
    DecodeDelta(run);
  }
  in_->Skip(before - run.size());
}

void IntegerReader::DecodeVersionOne(std::string_view& run) {
  const auto header = static_cast<int8_t>(*TakeBytes(run, 1));
  if (header < 0) {
    std::generate_n(Add(-header), -header, [&] { return Decoded(TakeVarint(run)); });
    return;
  }
  const auto step = static_cast<uint64_t>(static_cast<int8_t>(*TakeBytes(run, 1)));
  const uint64_t first = Decoded(TakeVarint(run));
  const size_t count = header + kLeastRepeat;
  uint64_t* out = Add(count);
  for (size_t i = 0; i < count; ++i) out[i] = first + i * step;
}

void IntegerReader::DecodeShortRepeat(std::string_view& run) {
  const uint64_t header = TakeBigEndian(run, 1);
  const size_t count = (header & 7) + kLeastRepeat;
  std::fill_n(Add(count), count, Decoded(TakeBigEndian(run, (header >> 3) + 1)));
}

void IntegerReader::DecodeDirect(std::string_view& run) {
  const auto [code, count] = TakeHeader(run);
  if (sign_ == Sign::kSigned) {
    Unpack(run, kWidths[code], count, Add(count), [](uint64_t value) { return Unzigzag(value); });
  } else {
    Unpack(run, kWidths[code], count, Add(count), std::identity());
  }
}

void IntegerReader::DecodePatchedBase(std::string_view& run) {
  const auto [code, count] = TakeHeader(run);
  const uint64_t more = TakeBigEndian(run, 2);
  const size_t base_bytes = (more >> 13) + 1;
  const int patch_width = kWidths[more >> 8 & 31];
  const int gap_width = static_cast<int>(more >> 5 & 7) + 1;
  const size_t patch_count = more & kMaxPatches;
  const int width = kWidths[code];
  if (patch_width + gap_width > 64 || width == 64) ThrowDamaged("a run's patches are too wide");

  // The base has a sign and a magnitude.
  const uint64_t sign = uint64_t{1} << (8 * base_bytes - 1);
  const uint64_t stored = TakeBigEndian(run, base_bytes);
  const uint64_t base = (stored & sign) != 0 ? sign - stored : stored;
  uint64_t* out = Add(count);
  Unpack(run, width, count, out, [base](uint64_t value) { return base + value; });

  std::array<uint64_t, kMaxPatches> patches{};
  Unpack(run, kWidths[WidthCode(patch_width + gap_width)], patch_count, patches.data(), std::identity());
  for (size_t i = 0, at = 0; i < patch_count; ++i) {
    at += patches[i] >> patch_width;
    if (at >= count) ThrowDamaged("a patch lies outside its run");
    out[at] += (patches[i] & ((uint64_t{1} << patch_width) - 1)) << width;
  }
}

void IntegerReader::DecodeDelta(std::string_view& run) {
  const auto [code, count] = TakeHeader(run);
  uint64_t value = Decoded(TakeVarint(run));
  const uint64_t step = Unzigzag(TakeVarint(run));
  uint64_t* out = Add(count);
  if (code == 0) {
    for (size_t i = 0; i < count; ++i, value += step) out[i] = value;
    return;
  }
  if (count < 2) ThrowDamaged("a run of differences has one value");
  out[0] = value;
  out[1] = value += step;
  const uint64_t direction = static_cast<int64_t>(step) < 0 ? ~uint64_t{0} : 1;
  Unpack(run, kWidths[code], count - 2, out + 2,
         [value, direction](uint64_t delta) mutable { return value += delta * direction; });
}

}  // namespace penstock::orc
