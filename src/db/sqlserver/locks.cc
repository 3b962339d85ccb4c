#include "db/sqlserver/locks.h"

#include "core/formatted.h"
#include "core/text.h"
#include "db/sqlserver/syntax.h"

namespace penstock {
namespace {

bool TryLock(SqlServerConnection& connection, const std::string& name, std::string_view mode,
             std::chrono::milliseconds wait) {
  const std::string answer =
      connection.QueryValue(Formatted("DECLARE @r int; EXEC @r = sp_getapplock {}, '{}', 'Session', {}; SELECT @r",
                                      QuoteTsqlText(name), mode, wait.count()));
  if (answer == "0" || answer == "1" || answer == "-1") return answer != "-1";
  throw Error(ErrorKind::kBusy, "the wait for another penstock run ended in a deadlock, or was interrupted")
      .WithHint("run this again");
}

const std::string& OurMark() {
  static const std::string kMark = "penstock run " + RandomHex(16);
  return kMark;
}

}  // namespace

bool TryLockName(SqlServerConnection& connection, const std::string& name, std::chrono::milliseconds wait) {
  return TryLock(connection, name, "Exclusive", wait);
}

void UnlockName(SqlServerConnection& connection, const std::string& name) {
  connection.Execute(Formatted("EXEC sp_releaseapplock {}, 'Session'", QuoteTsqlText(name)));
}

void MarkAsLoaded(SqlServerConnection& connection) {
  TryLock(connection, OurMark(), "Shared", std::chrono::seconds(10));
}

bool IsLoadedByUs(SqlServerConnection& connection) {
  return connection.QueryValue(
             Formatted("SELECT APPLOCK_TEST('public', {}, 'Exclusive', 'Session')", QuoteTsqlText(OurMark()))) == "0";
}

}  // namespace penstock
