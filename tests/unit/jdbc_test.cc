#include "address/jdbc.h"

#include <gtest/gtest.h>

#include <random>

#include "db/properties.h"

// What no server of the end-to-end tests can judge.
namespace penstock {
namespace {

TEST(Properties, AnyValueComesBack) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    Properties properties = {{"A", ""}, {"B c", ""}};
    for (auto& [key, value] : properties) {
      for (size_t size = random() % 6; size > 0; --size) value += "{}; =a"[random() % 6];
    }
    ASSERT_EQ(SplitProperties(JoinProperties(properties)), properties);
  }
}

TEST(Jdbc, Oracle) {
  const auto translate = [](const char* url) { return FromJdbcOracle(url, "Oracle 23").connection_string; };
  EXPECT_EQ(translate("thin:@//db:1521/sales"), "Driver=Oracle 23;DBQ=//db:1521/sales");
  EXPECT_EQ(translate("thin:@SALES?user=me&password=a@b"), "Driver=Oracle 23;DBQ=SALES;UID=me;PWD=a@b");
  EXPECT_EQ(translate(R"(thin:me/"a@/};DSN=x"@db:1521/s)"), "Driver=Oracle 23;DBQ=db:1521/s;UID=me;PWD={a@/}};DSN=x}");
  EXPECT_EQ(translate("oci:@db:1521:XE"),
            "Driver=Oracle 23;DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1521))(CONNECT_DATA=(SID=XE)))");
}

TEST(Jdbc, Db2) {
  EXPECT_EQ(FromJdbcDb2("//db:50001/SALES:user=me;password=a:b;sslConnection=true;currentSchema=S;", "/a;b.so")
                .connection_string,
            "Driver={/a;b.so};Database=SALES;Hostname=db;Port=50001;Protocol=TCPIP;CurrentSchema=S;Security=SSL;"
            "UID=me;PWD=a:b");
  EXPECT_EQ(FromJdbcDb2("SALES", "Db2").connection_string, "Driver=Db2;DBAlias=SALES");
}

TEST(Jdbc, SqlServer) {
  const Url url =
      FromJdbcSqlServer(R"(//db\one:1; DATABASE=a;databaseName=b;userName=me@x;password={a;}}%41};portNumber=2)");
  EXPECT_EQ(url.hosts, R"(db\one:2)");
  EXPECT_EQ(url.path, "b");
  EXPECT_EQ(url.user, "me@x");
  EXPECT_EQ(url.password, "a;}%41");
}

TEST(Jdbc, Jtds) {
  const Url url = FromJdbcJtds("sqlserver://db/sales;instance=one;domain=CORP;useNTLMv2=true;user=me;ssl=authenticate");
  EXPECT_EQ(url.path, "sales");
  EXPECT_EQ(url.user, R"(CORP\me)");
  EXPECT_EQ(url.parameters,
            (Properties{{"instanceName", "one"}, {"encrypt", "true"}, {"trustServerCertificate", "false"}}));
}

}  // namespace
}  // namespace penstock
