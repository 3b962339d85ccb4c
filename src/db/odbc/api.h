#pragma once

#include <sql.h>
#include <sqlext.h>

#include <string>
#include <string_view>

// ODBC's functions and its text. Only the wide calls are used, since the others go through the locale.
namespace penstock {

#define PENSTOCK_ODBC_FUNCTIONS(F) \
  F(AllocHandle)                   \
  F(BindCol)                       \
  F(BindParameter)                 \
  F(Cancel)                        \
  F(ColAttributeW)                 \
  F(ColumnsW)                      \
  F(DescribeColW)                  \
  F(Disconnect)                    \
  F(DriverConnectW)                \
  F(EndTran)                       \
  F(ExecDirectW)                   \
  F(Execute)                       \
  F(Fetch)                         \
  F(ForeignKeysW)                  \
  F(FreeHandle)                    \
  F(FreeStmt)                      \
  F(GetData)                       \
  F(GetDiagRecW)                   \
  F(GetInfoW)                      \
  F(GetTypeInfoW)                  \
  F(MoreResults)                   \
  F(NumResultCols)                 \
  F(PrepareW)                      \
  F(PrimaryKeysW)                  \
  F(RowCount)                      \
  F(SetConnectAttrW)               \
  F(SetEnvAttr)                    \
  F(SetPos)                        \
  F(SetStmtAttrW)                  \
  F(TablesW)

struct OdbcApi {
#define PENSTOCK_ODBC_MEMBER(name) decltype(&SQL##name) name;
  PENSTOCK_ODBC_FUNCTIONS(PENSTOCK_ODBC_MEMBER)  // NOLINT(readability-identifier-naming): they are functions.
#undef PENSTOCK_ODBC_MEMBER
};

// Loads the driver manager on first use.
const OdbcApi& Odbc();

// An attribute's integer value, which ODBC passes as a pointer.
inline SQLPOINTER OdbcValue(SQLULEN value) { return reinterpret_cast<SQLPOINTER>(value); }

// Throws a usage error, which quotes nothing, if the text is not UTF-8.
std::u16string ToUtf16(std::string_view utf8);
inline SQLWCHAR* OdbcText(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

// `out` needs three bytes for each unit. Returns those used. Half a surrogate pair becomes bytes that are not UTF-8,
// and so is refused like any other broken text.
size_t WriteUtf8(std::u16string_view utf16, char* out);
std::string ToUtf8(std::u16string_view utf16);
// For a buffer that the driver has filled.
inline std::string ToUtf8UpToNul(std::u16string_view text) { return ToUtf8(text.substr(0, text.find(u'\0'))); }

inline std::u16string_view AsUtf16(std::string_view bytes) {
  return {reinterpret_cast<const char16_t*>(bytes.data()), bytes.size() / 2};
}

}  // namespace penstock
