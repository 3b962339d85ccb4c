#include "db/sqlserver/session.h"

#include <sybdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "core/error.h"
#include "core/formatted.h"

namespace penstock {
namespace {

// The most that a server grants under TLS.
constexpr int kPacketBytes = 16383;
constexpr size_t kMostErrors = 16;
constexpr int kWorstNotice = 10;

// A handle cannot be told its session before the login is over.
thread_local TdsSession* logging_in = nullptr;

void Record(DBPROCESS* handle, TdsError error) {
  TdsSession* session = logging_in;
  if (session == nullptr && handle != nullptr) session = reinterpret_cast<TdsSession*>(dbgetuserdata(handle));
  if (session != nullptr && session->errors.size() < kMostErrors) session->errors.push_back(std::move(error));
}

// Any other answer than INT_CANCEL may make db-lib end the process.
int OnLibraryError(DBPROCESS* handle, int severity, int number, int os_error, char* text, char*) noexcept {
  if (number == SYBESMSG) return INT_CANCEL;  // It only says that the server has sent one.
  const bool os_knows = os_error > 0 && (number == SYBECONN || number == SYBEREAD || number == SYBEWRIT);
  Record(handle, {number, severity, false, os_knows ? std::generic_category().message(os_error) : text});
  return INT_CANCEL;
}

int OnServerMessage(DBPROCESS* handle, DBINT number, int, int severity, char* text, char*, char*, int) noexcept {
  if (severity > kWorstNotice) Record(handle, {number, severity, true, text == nullptr ? "" : text});
  return 0;
}

// Certificates can be checked only through a configuration. Ours also keeps the user's own from being read. The
// section's name goes into the login, and Azure routes by it.
std::string Configuration(const SqlServerSettings& settings) {
  const bool strict = settings.encryption == TdsEncryption::kStrict;
  std::string text =
      Formatted("[{0}]\nhost = {0}\nconnect timeout = {1}\nencryption = {2}\n", settings.host, settings.login_seconds,
                settings.encryption == TdsEncryption::kLoginOnly ? "request" : (strict ? "strict" : "require"));
  text +=
      settings.port != 0 ? Formatted("port = {}\n", settings.port) : Formatted("instance = {}\n", settings.instance);
  if (settings.roots.empty()) return text;
  return text + Formatted("ca file = {}\ncertificate hostname = {}\ncheck certificate hostname = {}\n", settings.roots,
                          settings.certificate_name, settings.wildcard_certificate ? "no" : "yes");
}

// Makes a text the process's configuration while it lives. Logins with the same text share it; others wait.
class ConfigurationLease {
 public:
  explicit ConfigurationLease(const std::string& text) {
    std::unique_lock lock(shared().mutex);
    shared().released.wait(lock, [&] { return shared().leases == 0 || shared().text == text; });
    if (shared().text != text) Install(text);
    ++shared().leases;
  }
  ConfigurationLease(const ConfigurationLease&) = delete;
  ConfigurationLease& operator=(const ConfigurationLease&) = delete;
  ~ConfigurationLease() {
    const std::scoped_lock lock(shared().mutex);
    --shared().leases;
    shared().released.notify_all();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable released;
    std::string text;
    int file = -1;
    int leases = 0;
  };

  // Never destroyed, since a login that was given up may outlive main().
  static Shared& shared() {
    static auto* const kShared = new Shared;
    return *kShared;
  }

  static void Install(const std::string& text) {
    shared().text.clear();
    if (shared().file >= 0) close(shared().file);
    const int file = shared().file = memfd_create("freetds.conf", MFD_CLOEXEC);
    std::string path = Formatted("/proc/self/fd/{}", file);
    // FreeTDS would skip a file that it cannot open, and then check no certificate.
    if (file < 0 || write(file, text.data(), text.size()) != std::ssize(text) || access(path.c_str(), R_OK) != 0) {
      throw Error(ErrorKind::kIo, "FreeTDS cannot be configured: " + std::generic_category().message(errno));
    }
    dbsetifile(path.data());
    shared().text = text;
  }
};

void LogIn(const SqlServerSettings& settings, TdsSession& session) {
  const std::unique_ptr<LOGINREC, decltype(&dbloginfree)> login(dblogin(), dbloginfree);
  if (!login) throw std::bad_alloc();
  const auto set = [&](int field, const std::string& value, std::string_view what) {
    if (value.empty() || (!value.contains('\0') && dbsetlname(login.get(), value.c_str(), field) == SUCCEED)) return;
    throw Error(ErrorKind::kUsage, Formatted("the {} has a NUL, or more than the 128 bytes that FreeTDS takes", what));
  };
  set(DBSETUSER, settings.user, "user name");
  set(DBSETPWD, settings.password.value_or(""), "password");
  set(DBSETDBNAME, settings.database, "database's name");
  set(DBSETAPP, settings.application, "applicationName");
  set(DBSETSERVERPRINCIPAL, settings.service_principal, "serverSpn");
  // Otherwise the locale chooses both, and the language decides how dates are read.
  set(DBSETCHARSET, "UTF-8", "character set");
  set(DBSETNATLANG, "us_english", "language");
  // Should the configuration go unread after all, the login is still not sent in the clear.
  if (settings.encryption == TdsEncryption::kRequired) set(DBSETENCRYPTION, "require", "encryption");
  dbsetlversion(login.get(), DBVERSION_74);
  DBSETLPACKET(login.get(), kPacketBytes);
  DBSETLREADONLY(login.get(), settings.read_only_intent ? 1 : 0);

  const ConfigurationLease lease(Configuration(settings));
  const TlsWatch watch(settings.host, settings.certificate_name);
  session.handle = tdsdbopen(login.get(), settings.host.c_str(), 1);
  session.tls = watch.outcome();
  if (session.handle != nullptr) dbsetuserdata(session.handle, reinterpret_cast<BYTE*>(&session));
}

}  // namespace

TdsSession::~TdsSession() {
  if (handle != nullptr) dbclose(handle);
}

void PrepareFreeTds() {
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    // They would override the URL, or write the rows to a log.
    for (const char* name : {"TDSVER", "TDSHOST", "TDSPORT", "TDSDUMP", "TDSDUMPCONFIG"}) unsetenv(name);
    if (dbinit() != SUCCEED) throw std::bad_alloc();
    dberrhandle(OnLibraryError);
    dbmsghandle(OnServerMessage);
  });
}

std::unique_ptr<TdsSession> OpenTdsSession(const SqlServerSettings& settings) noexcept {
  auto session = std::make_unique<TdsSession>();
  logging_in = session.get();
  try {
    LogIn(settings, *session);
  } catch (const std::exception& error) {
    session->errors = {{.text = error.what()}};
  }
  logging_in = nullptr;
  return session;
}

}  // namespace penstock
