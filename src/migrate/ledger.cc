#include "migrate/ledger.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "lake/table_state.h"

namespace penstock {
namespace {

using Json = nlohmann::json;

constexpr int kLedgerVersion = 1;

Json LedgerLine(const std::string& name, const LedgerPart& part) {
  Json files = Json::object();
  for (const auto& [path, file] : part.files) files[path] = {file.source, file.target, file.checksum, file.own};
  return {{"part", name},
          {"origin", part.origin},
          {"files", std::move(files)},
          {"made_from", part.made_from},
          {"definitions", part.definitions}};
}

LedgerPart PartOfLine(const Json& line) {
  LedgerPart part{
      .origin = line.at("origin"), .made_from = line.at("made_from"), .definitions = line.at("definitions")};
  for (const auto& [path, file] : line.at("files").items())
    part.files[path] = {file.at(0), file.at(1), file.at(2), file.at(3)};
  return part;
}

}  // namespace

Ledger::Ledger(Store& store, const std::string& table)
    : store_(&store), directory_(JoinPath(JoinPath(table, kMetaDirectory), "migration")) {
  if (!store.Stat(directory_)) return;
  for (const Entry& entry : store.List(directory_)) {
    const std::string& path = files_.emplace_back(JoinPath(directory_, entry.name));
    if (entry.name.ends_with(".jsonl") && IsDigit(entry.name.front())) Load(path);
  }
  unsaved_.clear();
}

void Ledger::Load(const std::string& path) {
  const std::string text = ReadFile(*store_, path);
  try {
    last_number_ = std::stoll(BaseName(path));
    auto lines = text | std::views::split('\n');
    const Json head = Json::parse(text.substr(0, text.find('\n')));
    if (head.at("format_version").get<int>() > kLedgerVersion)
      throw Error(ErrorKind::kDestination, "a later version of penstock wrote it");
    if (head.at("whole")) parts_.clear();
    for (const auto line : lines | std::views::drop(1)) {
      if (line.empty()) continue;
      const Json record = Json::parse(line.begin(), line.end());
      Set(record.at("part"), PartOfLine(record));
    }
  } catch (const std::exception& error) {
    throw Error(ErrorKind::kDestination, Formatted("cannot read {}: {}", path, error.what()))
        .WithHint("remove its directory; the next run then compares the files themselves");
  }
}

const LedgerPart& Ledger::Find(const std::string& name) const {
  static const LedgerPart kNone;
  const auto found = parts_.find(name);
  return found == parts_.end() ? kNone : found->second;
}

bool Ledger::HasClaims() const {
  return std::ranges::any_of(parts_ | std::views::values, [](const LedgerPart& part) {
    return std::ranges::any_of(part.files, [](const auto& file) { return file.second.target.empty(); });
  });
}

void Ledger::Set(const std::string& name, LedgerPart part) {
  if (Find(name) == part) return;
  unsaved_.push_back(name);
  if (part.origin.empty()) {
    parts_.erase(name);
  } else {
    parts_[name] = std::move(part);
  }
}

template <class Names>
void Ledger::Write(const Names& names, bool whole) {
  if (files_.empty()) MakeDurableDirectories(*store_, directory_);
  const std::string path = JoinPath(directory_, Formatted("{:010}.jsonl", ++last_number_));
  const std::unique_ptr<PendingFile> file = store_->Begin(path, {}, std::nullopt);
  std::string text = Json{{"format_version", kLedgerVersion}, {"whole", whole}}.dump() + '\n';
  for (const std::string& name : names) text += LedgerLine(name, Find(name)).dump() + '\n';
  file->Append(text);
  if (!file->Commit(MoveRule::kKeepExisting)) throw Error(ErrorKind::kBusy, "another run has written " + path);
  files_.push_back(path);
  unsaved_.clear();
}

void Ledger::Save() {
  if (!unsaved_.empty()) Write(unsaved_, false);
}

void Ledger::Compact() {
  // Reading a few files costs less than writing them again after each run.
  constexpr size_t kFewFiles = 8;
  if (files_.size() <= kFewFiles) return;
  const std::vector<std::string> old = files_;
  Write(parts_ | std::views::keys, true);
  store_->RemoveAll(old);
  files_ = {files_.back()};
}

}  // namespace penstock
