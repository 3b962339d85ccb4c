#include "core/url.h"

#include <gtest/gtest.h>

#include "core/error.h"

namespace penstock {
namespace {

TEST(Url, DecodesEachPartOnce) {
  const Url url = ParseUrl("PostgreSQL://me%40corp:%24ab%40c%3Ad%2Fe%23f%2541*!@[::1]:5433,b/my%20db?sslmode=require");
  EXPECT_EQ(url.scheme, "postgresql");
  EXPECT_EQ(url.user, "me@corp");
  EXPECT_EQ(url.password, "$ab@c:d/e#f%41*!");
  EXPECT_EQ(url.hosts, "[::1]:5433,b");
  EXPECT_EQ(url.path, "my db");
  ASSERT_EQ(url.parameters.size(), 1);
  EXPECT_EQ(url.parameters[0].second, "require");
}

TEST(Url, PasswordThatBreaksTheUrlIsNeverQuoted) {
  for (const char* text : {"postgres://me:se/cret@host/db", "postgres://me:se?cret@host/db", "postgres://me:secret",
                           "postgres://me:12/cret@host/db", "postgres://me:a@b/cret@host/db"}) {
    try {
      ParseUrl(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kUsage);
      EXPECT_FALSE(std::string(error.what()).contains("cret")) << text;
      EXPECT_TRUE(error.hint().contains("%2F"));
    }
  }
}

TEST(Url, HidesPasswordsWhereverTheyAre) {
  EXPECT_EQ(HidePasswords("postgres://me:a@b/c@host:5432/db"), "postgres://me:***@host:5432/db");
  EXPECT_EQ(HidePasswords("postgres://host/db?PASSWORD=a&b"), "postgres://host/db?PASSWORD=***");
  EXPECT_EQ(HidePasswords("postgres://me:my-pwd=1@host"), "postgres://me:***");
  EXPECT_EQ(HidePasswords("jdbc:oracle:thin:me/a://b@tcps://host"), "jdbc:oracle:thin:me/***@tcps://host");
  EXPECT_EQ(HidePasswords("jdbc:sqlserver://host;Password = {a;b};user=me"), "jdbc:sqlserver://host;Password =***");
  EXPECT_EQ(HidePasswords("me:secret@host"), "me:***@host");
  EXPECT_EQ(HidePasswords("postgres://me@host:5432/db"), "postgres://me@host:5432/db");
}

TEST(Url, OnlyTrueLoopbackNamesAreLoopback) {
  for (const char* host : {"localhost", "LOCALHOST", "127.0.0.1", "127.9.9.9", "::1"}) EXPECT_TRUE(IsLoopback(host));
  for (const char* host : {"127.0.0.1.example.com", "localhost.example.com", "128.0.0.1", "::2", ""}) {
    EXPECT_FALSE(IsLoopback(host)) << host;
  }
}

}  // namespace
}  // namespace penstock
