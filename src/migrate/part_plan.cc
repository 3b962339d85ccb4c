#include "migrate/part_plan.h"

#include <algorithm>

namespace penstock {
namespace {

const LedgerPart::File* KnownFile(const PartMove& part, const LedgerPart& known, const std::string& name) {
  const auto found = known.files.find(name);
  return known.origin == part.record.origin && found != known.files.end() ? &found->second : nullptr;
}

bool IsAsLeft(const PartMove& part, const LedgerPart::File* file, const std::string& name) {
  return file != nullptr && part.there.files.contains(name) && file->target == StampOf(part.there.files.at(name).entry);
}

void NoteIfForeign(PartMove& part, const LedgerPart& known, const std::string& name) {
  const LedgerPart::File* const file = KnownFile(part, known, name);
  // A claim is no proof where someone else has since registered the partition.
  const bool claimed =
      file != nullptr && file->target.empty() && (!part.present || !known.definitions.empty() || part.name.empty());
  if (!claimed && !(IsAsLeft(part, file, name) && file->own)) part.foreign.push_back(name);
}

void Bring(PartMove& part, const LedgerPart& known, const std::string& name) {
  part.brought.push_back(name);
  part.record.files[name] = {StampOf(part.source.listing.files.at(name).entry)};
  if (part.there.files.contains(name)) NoteIfForeign(part, known, name);
}

void PlanConverted(PartMove& part, const LedgerPart& known) {
  const auto as_left = [&](const auto& file) { return IsAsLeft(part, KnownFile(part, known, file.first), file.first); };
  if (known.made_from == part.record.made_from && std::ranges::all_of(known.files, as_left)) {
    part.record.files = known.files;
  } else {
    part.rewrites = true;
  }
}

void PlanCopied(PartMove& part, const LedgerPart& known, bool checksums) {
  for (const auto& [name, source] : part.source.listing.files) {
    const LedgerPart::File* const file = KnownFile(part, known, name);
    const auto there = part.there.files.find(name);
    const bool summed = !checksums || (file != nullptr && !file->checksum.empty());
    if (!summed || there == part.there.files.end() || there->second.entry.bytes != source.entry.bytes) {
      Bring(part, known, name);
    } else if (IsAsLeft(part, file, name) && file->source == StampOf(source.entry)) {
      part.record.files[name] = *file;
    } else if (checksums && !IsAsLeft(part, file, name)) {
      Bring(part, known, name);
    } else {
      part.uncertain.push_back(name);
    }
  }
}

}  // namespace

int64_t PartMove::BytesToMove() const {
  if (converts) return rewrites ? source.listing.bytes() : 0;
  int64_t bytes = 0;
  for (const std::string& file : brought) bytes += source.listing.files.at(file).entry.bytes;
  return bytes;
}

bool PartMove::CanMix() const {
  const auto replaces = [&](const std::string& file) { return there.files.contains(file); };
  const size_t steps = brought.size() + removed.size() + (redefines ? 1 : 0);
  return steps > 1 && (redefines || !removed.empty() || std::ranges::any_of(brought, replaces));
}

void PlanFiles(PartMove& part, const LedgerPart& known, const std::string& origin, const std::string& made_from,
               bool checksums) {
  part.record = {.origin = origin, .made_from = made_from};
  if (known.origin == origin) part.record.definitions = known.definitions;
  part.converts ? PlanConverted(part, known) : PlanCopied(part, known, checksums);
  for (const auto& [name, file] : part.there.files) {
    if (part.converts ? part.record.files.contains(name) : part.source.listing.files.contains(name)) continue;
    part.removed.push_back(name);
    NoteIfForeign(part, known, name);
  }
}

void SettleFile(PartMove& part, const LedgerPart& known, const std::string& name, bool same) {
  if (!same) return Bring(part, known, name);
  const LedgerPart::File* file = KnownFile(part, known, name);
  // It may have come from where the source lay before.
  if (const auto earlier = known.files.find(name);
      earlier != known.files.end() && IsAsLeft(part, &earlier->second, name))
    file = &earlier->second;
  LedgerPart::File& settled = part.record.files[name] = file != nullptr ? *file : LedgerPart::File{.own = false};
  settled.source = StampOf(part.source.listing.files.at(name).entry);
  settled.target = StampOf(part.there.files.at(name).entry);
}

LedgerPart Claims(const PartMove& part, const LedgerPart& known) {
  LedgerPart claims = known.origin == part.record.origin ? known : LedgerPart{part.record.origin};
  claims.made_from.clear();
  for (const auto* names : {&part.brought, &part.removed}) {
    for (const std::string& name : *names) claims.files[name] = {};
  }
  return claims;
}

}  // namespace penstock
