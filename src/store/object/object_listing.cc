#include "store/object/object_listing.h"

#include <algorithm>
#include <set>

#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"

namespace penstock {
namespace {

std::string PrefixOf(const std::string& key) { return key.empty() ? key : key + '/'; }

// Stops once it has `enough`. A page may be empty and still not be the last.
std::vector<Entry> ListPages(Link& link, PageRequest request, size_t enough) {
  std::vector<Entry> entries;
  while (true) {
    Page page = link.Ask("list", request.prefix, [&] { return link.bucket().List(request); });
    for (Entry& entry : page.entries) {
      if (entry.name.starts_with(request.prefix)) entries.push_back(std::move(entry));
    }
    if (page.next.empty() || entries.size() >= enough) return entries;
    if (page.next == request.token) {
      throw Error(ErrorKind::kIo, Formatted("the listing of {} never ends", JoinPath(link.root(), request.prefix)));
    }
    link.options().cancel->ThrowIfCancelled();
    request.token = std::move(page.next);
  }
}

bool IsPath(const std::string& name) {
  const std::string framed = '/' + name + '/';
  return !framed.contains("//") && !framed.contains("/./") && !framed.contains("/../");
}

std::string EscapeDotsAndSlashes(const std::string& name) {
  std::string escaped;
  for (const char c : name) escaped += c == '/' ? "%2F" : c == '.' ? "%2E" : std::string(1, c);
  return escaped;
}

// Without the right to list a name, S3 denies a look at it rather than say that it is absent.
std::optional<Entry> FindFile(Link& link, const std::string& key) {
  try {
    return link.Head(key);
  } catch (const RefusedRequest& refusal) {
    if (!refusal.denied()) throw;
    const std::vector<Entry> first = ListPages(link, {.prefix = key, .deep = true, .most = 1}, 1);
    return !first.empty() && first.front().name == key ? std::optional(first.front()) : std::nullopt;
  }
}

}  // namespace

ObjectListing ListObjects(Link& link, const std::string& key, ListDepth depth) {
  const std::string prefix = PrefixOf(key);
  ObjectListing listing;
  std::set<std::string> directories;
  for (Entry& entry : ListPages(link, {.prefix = prefix, .deep = depth == ListDepth::kAll}, SIZE_MAX)) {
    const std::string name = entry.name.substr(prefix.size());
    const bool directory = name.empty() || name.ends_with('/') || entry.kind == EntryKind::kDirectory;
    listing.has_markers |= directory && (name.empty() || depth == ListDepth::kAll);
    // The second is how EMR and s3n mark a directory.
    if (name.empty() || (entry.bytes == 0 && name.ends_with("_$folder$"))) continue;
    entry.name = name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0));
    if (!IsPath(entry.name)) {
      listing.entries.push_back({EscapeDotsAndSlashes(name), EntryKind::kOther, entry.bytes});
      continue;
    }
    std::string above = directory ? entry.name : ParentPath(entry.name);
    while (!above.empty() && directories.insert(above).second) above = ParentPath(above);
    if (!directory) listing.entries.push_back(std::move(entry));
  }
  // An empty object with a directory's name is one more kind of marker.
  std::erase_if(listing.entries, [&](const Entry& file) { return file.bytes == 0 && directories.contains(file.name); });
  for (const std::string& name : directories) listing.entries.push_back({name, EntryKind::kDirectory});
  std::ranges::stable_sort(listing.entries, {}, &Entry::name);
  return listing;
}

std::vector<Entry> PeekInto(Link& link, const std::string& key) {
  return ListPages(link, {.prefix = PrefixOf(key), .most = 2}, 2);
}

std::optional<Entry> StatObject(Link& link, const std::string& key) {
  std::optional<Entry> file;
  bool directory = false;
  // A login may be let into a directory and know nothing of its name, or read a file and list nothing.
  std::array<std::optional<RefusedRequest>, 2> denials;
  ForEachInParallel(key.empty() ? 1 : 2, 2, [&](size_t item, size_t) {
    try {
      if (item == 0) directory = !PeekInto(link, key).empty() || key.empty();
      if (item == 1) file = FindFile(link, key);
    } catch (const RefusedRequest& refusal) {
      if (!refusal.denied()) throw;
      denials.at(item) = refusal;
    }
  });
  if (directory && (!file || file->bytes == 0)) file = Entry{.name = key, .kind = EntryKind::kDirectory};
  if (!file && denials[0]) throw RefusedRequest(*denials[0]);
  if (file) file->name = BaseName(key);
  return file;
}

}  // namespace penstock
