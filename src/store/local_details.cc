#include "store/local_details.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>

#include "core/formatted.h"
#include "core/text.h"
#include "store/descriptor.h"

namespace penstock {
namespace {

// Calls one of getpwuid_r's family, and gives one field of the record, or nothing.
template <class Result, class Key, class Record, class Field>
std::optional<Result> LookUpAccount(int (*find)(Key, Record*, char*, size_t, Record**), Key key,
                                    Field Record::* field) {
  Record record{};
  Record* found = nullptr;
  std::string room(size_t{16} << 10, '\0');
  while (find(key, &record, room.data(), room.size(), &found) == ERANGE) room.resize(room.size() * 2);
  return found == nullptr ? std::nullopt : std::optional<Result>(record.*field);
}

// An account that has no name goes by its number. -1 leaves a file's as it is.
template <class Record>
id_t AccountId(const std::string& name, int (*find)(const char*, Record*, char*, size_t, Record**), id_t Record::* id) {
  auto number = static_cast<id_t>(-1);
  if (name.empty()) return number;
  if (const std::optional<id_t> known = LookUpAccount<id_t>(find, name.c_str(), id)) return *known;
  if (std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size()) return number;
  throw Error(ErrorKind::kDestination, Formatted("this machine has no user or group {}", Excerpt(name)))
      .WithHint("add it, or do not preserve owners and groups");
}

}  // namespace

FileDetails LocalDetails::From(const struct stat& status) {
  const uid_t user = status.st_uid;
  const gid_t team = status.st_gid;
  const std::scoped_lock lock(mutex_);
  if (!users_.contains(user))
    users_[user] = LookUpAccount<std::string>(getpwuid_r, user, &passwd::pw_name).value_or(std::to_string(user));
  if (!groups_.contains(team))
    groups_[team] = LookUpAccount<std::string>(getgrgid_r, team, &group::gr_name).value_or(std::to_string(team));
  return {.modified_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000,
          .permissions = status.st_mode & 07777,
          .owner = users_[user],
          .group = groups_[team],
          .extra_ns = static_cast<int>(status.st_mtim.tv_nsec % 1'000'000)};
}

void LocalDetails::Set(const std::string& path, const FileDetails& details) const {
  if (!details.owner.empty() || !details.group.empty()) {
    const id_t user = AccountId(details.owner, getpwnam_r, &passwd::pw_uid);
    if (::chown(path.c_str(), user, AccountId(details.group, getgrnam_r, &group::gr_gid)) != 0)
      throw SystemError("change the owner of", path);
  }
  if (details.permissions && ::chmod(path.c_str(), *details.permissions) != 0)
    throw SystemError("change the permissions of", path);
  if (!details.modified_ms) return;
  const std::chrono::milliseconds time(*details.modified_ms);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array times = {timespec{0, UTIME_OMIT},
                            timespec{seconds.count(), (time - seconds).count() * 1'000'000 + details.extra_ns}};
  if (::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) throw SystemError("change the time of", path);
}

}  // namespace penstock
