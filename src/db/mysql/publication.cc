#include "db/mysql/publication.h"

#include <mysqld_error.h>

#include <cctype>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// What the server finds out only when it renames. In the name of a table's file, a character other than a plain letter
// or digit takes three bytes or five; and MySQL puts a question mark for one of four bytes.
void CheckName(const HeldTable& held) {
  constexpr size_t kLongestFileName = 251;  // Without its extension.
  size_t bytes = 0;
  for (const unsigned char c : held.name.name) {
    if (c >= 0xF0) throw Error(ErrorKind::kSource, "MySQL's names have no room for one of its characters");
    if (c >= 0xC0) bytes += c < 0xE0 ? 3 : 5;
    if (c < 0x80) bytes += std::isalnum(c) != 0 || c == '_' ? 1 : 5;
  }
  if (bytes > kLongestFileName) throw Error(ErrorKind::kSource, "the name is too long for the server's files");
}

}  // namespace

void MysqlPublication::Expect(const HeldTable& held) {
  if (held.existing) return existing_.push_back(held.display);
  new_.push_back(held);
  bool renaming = false;
  try {
    CheckName(held);
    connection_->Query("DROP TABLE IF EXISTS " + held.staging_table);
    // The server checks the name and the login's rights before it misses the table.
    renaming = true;
    connection_->Query(Formatted("RENAME TABLE {} TO {}", held.staging_table, held.table));
  } catch (Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    const unsigned code = connection_->error_code();
    if (renaming && (code == ER_NO_SUCH_TABLE || code == ER_FILE_NOT_FOUND)) return;
    throw std::move(error)
        .WithContext("making " + held.display)
        .WithHint(code == ER_TABLEACCESS_DENIED_ERROR
                      ? "a new table needs CREATE, ALTER, DROP and INSERT on the database; or have it created first"
                      : "copy it by itself, and give it another name with --to-table");
  }
}

void MysqlPublication::Commit() {
  // If the connection is already gone, it is certain that nothing was committed.
  connection_->Query("DO 0");
  for (const HeldTable& held : new_) {
    if (existing_.empty() || !connection_->Try(Formatted("SELECT 1 FROM {} LIMIT 0", held.table))) continue;
    throw Error(ErrorKind::kDestination, Formatted("another session has made {} meanwhile", held.display))
        .WithHint("run this again");
  }
  connection_->IgnoreCancel();
  try {
    // For a new table this commits only the run ID, which counts for nothing until the table exists.
    connection_->Query("COMMIT");
  } catch (Error& error) {
    if (error.kind() != ErrorKind::kConnection || existing_.empty()) throw;
    // The server keeps no record of a transaction's fate that could be asked for.
    throw std::move(error)
        .WithContext(new_.empty() ? "committing, so either all of the rows are loaded or none is"
                                  : "committing, so the tables that existed have either all of their rows or none, and "
                                    "the new tables were not made")
        .WithHint("look at the table before you run this again; with --run-id, a second run finds out by itself");
  }
  if (!new_.empty()) Rename();
}

void MysqlPublication::Rename() {
  std::vector<std::string> renames;
  std::vector<std::string> names;
  for (const HeldTable& held : new_) {
    renames.push_back(Formatted("{} TO {}", held.staging_table, held.table));
    names.push_back(held.display);
  }
  try {
    connection_->Query("RENAME TABLE " + Join(renames, ", "));
  } catch (Error& error) {
    const bool unknown = error.kind() == ErrorKind::kConnection;
    if (existing_.empty() && !unknown) throw;
    std::string state =
        Formatted("{} {}", Join(names, ", "), unknown ? "may or may not have been made" : "could not be made");
    if (!existing_.empty()) state = Formatted("the rows of {} are committed, but {}", Join(existing_, ", "), state);
    throw std::move(error).WithContext(state).WithHint(
        "copy only the tables that are missing; or, if this run had a --run-id, run it again as it was");
  }
}

}  // namespace penstock
