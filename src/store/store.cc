#include "store/store.h"

#include <algorithm>

namespace penstock {

std::string JoinPath(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && !name.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string ParentPath(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string ReadFile(Store& store, const std::string& path) {
  const std::unique_ptr<InputFile> file = store.Open(path);
  std::string bytes(file->size(), '\0');
  file->ReadAt(0, bytes);
  return bytes;
}

void WriteFile(Store& store, const std::string& path, std::string_view bytes) {
  const std::unique_ptr<OutputStream> file = store.Create(path);
  file->Append(bytes);
  file->Rest();
  store.Sync({&path, 1});
}

std::vector<std::string> MakeDirectories(Store& store, const std::string& path) {
  if (store.Stat(path)) return {};
  std::vector<std::string> made = MakeDirectories(store, ParentPath(path));
  if (store.MakeDirectory(path)) made.push_back(path);
  return made;
}

void RemoveTree(Store& store, const std::string& path) {
  const std::optional<Entry> entry = store.Stat(path);
  if (!entry) return;
  if (entry->kind != EntryKind::kDirectory) return store.Remove(path);
  for (const Entry& inner : store.List(path)) RemoveTree(store, JoinPath(path, inner.name));
  store.RemoveIfEmpty(path);
}

}  // namespace penstock
