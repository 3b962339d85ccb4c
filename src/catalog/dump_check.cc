#include "catalog/dump_check.h"

#include "core/formatted.h"
#include "core/text.h"
#include "store/digest.h"

namespace penstock {
namespace {

Error DamagedDump(const std::string& what) {
  return Error(ErrorKind::kSource, "the dump is damaged: " + what).WithHint("copy it here again, or make it anew");
}

void RefuseLink(const std::string& path) {
  throw Error(ErrorKind::kSource, path + " is a link, and none in a dump is followed")
      .WithHint("put what it leads to in its place");
}

void CheckListed(const std::string& directory, const PartListing& listing,
                 const std::map<std::string, Dumped::File>& listed) {
  for (const auto& [name, file] : listed) {
    const auto found = listing.files.find(name);
    if (found == listing.files.end()) throw DamagedDump(JoinPath(directory, name) + " is missing");
    if (const int64_t bytes = found->second.entry.bytes; bytes != file.bytes) {
      throw DamagedDump(
          Formatted("{} has {}, not {}", found->second.path, FormatCount(bytes, "byte"), FormatCount(file.bytes)));
    }
  }
  for (const auto& [name, file] : listing.files) {
    if (!listed.contains(name)) throw DamagedDump(file.path + " is not in its list of files");
  }
}

}  // namespace

PartListing ListDumped(const std::string& location, const Dumped& dumped, Stores& stores) {
  const auto [store, directory] = stores.Open(location);
  if (!store->capabilities().remote() && store->Resolve(directory) != directory) RefuseLink(directory);
  PartListing listing = PartListing::Of(*store, store->Resolve(directory));
  for (const auto& [name, file] : listing.files) {
    if (file.linked) RefuseLink(JoinPath(directory, name));
  }
  if (dumped.files) {
    CheckListed(directory, listing, *dumped.files);
  } else if (std::ssize(listing.files) < dumped.least_files || listing.bytes() < dumped.least_bytes) {
    throw DamagedDump(Formatted("{} has {} of {}, where Hive counted {} of {}", directory,
                                FormatCount(std::ssize(listing.files), "file"), FormatCount(listing.bytes(), "byte"),
                                FormatCount(dumped.least_files), FormatCount(dumped.least_bytes)))
        .WithHint("copy it here again; or, if Hive's statistics were out of date, add --ignore-statistics");
  }
  return listing;
}

void CheckChecksums(Store& store, const PartListing& listing, const Dumped& dumped, const CancelToken& cancel) {
  constexpr int64_t kStepBytes = 1 << 20;
  if (!dumped.files) return;
  for (const auto& [name, file] : listing.files) {
    cancel.ThrowIfCancelled();
    const std::string& listed = dumped.files->at(name).checksum;
    if (DigestRange(*store.Open(file.path), 0, file.entry.bytes, kStepBytes, Digest::Like(listed).value()) != listed)
      throw DamagedDump(file.path + " does not have the checksum that is listed for it");
  }
}

}  // namespace penstock
