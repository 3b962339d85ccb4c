#pragma once

#include <mysql.h>

#include <functional>
#include <memory>

#include "db/login.h"
#include "db/mysql/settings.h"

namespace penstock {

using MysqlHandle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// Connects, checks the server's certificate and logs in. A password that `prompt` gives is kept in `settings`. Throws
// if that fails, or once `give_up` comes true. If `settings.loads`, give the connection a handler for local files
// before its first statement.
MysqlHandle LogInToMysql(MysqlSettings& settings, const PasswordPrompt& prompt, const std::function<bool()>& give_up);

}  // namespace penstock
