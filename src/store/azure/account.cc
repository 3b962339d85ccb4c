#include "store/azure/account.h"

#include <array>

#include "core/environment.h"
#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/url.h"
#include "store/object/wire.h"

namespace penstock {
namespace {

std::string FirstSet(const char* variable, const char* other) {
  return Environment(variable).value_or(Environment(other).value_or(""));
}

std::string AccountOf(const std::string& connection_string) {
  for (const std::string& part : SplitAt(connection_string, ';')) {
    if (part.starts_with("AccountName=")) return part.substr(part.find('=') + 1);
  }
  return "";
}

// Addresses also come from catalogs, and a token must not go to whatever host one names.
std::string EndpointOf(const std::string& account, const std::string& host) {
  static constexpr std::array kClouds = {"core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn",
                                         "fabric.microsoft.com"};
  for (const char* cloud : kClouds) {
    const std::string blob = Formatted("{}.blob.{}", account, cloud);
    if (host == account || host == blob || host == Formatted("{}.dfs.{}", account, cloud)) return "https://" + blob;
  }
  throw Error(ErrorKind::kUsage, host + " is not a host of Azure Storage")
      .WithHint("write ACCOUNT.dfs.core.windows.net; another server is named by AZURE_STORAGE_ENDPOINT");
}

}  // namespace

AzureAccount FindAzureAccount(const std::string& root) {
  const std::string connection_string = Environment("AZURE_STORAGE_CONNECTION_STRING").value_or("");
  const std::string named = FirstSet("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME");
  const std::string connected = AccountOf(connection_string);
  const std::string authority = root.substr(UrlScheme(root).size() + 3);
  const size_t at = authority.find('@');
  const std::string host = Lower(at != std::string::npos ? authority.substr(at + 1)
                                 : named.empty()         ? connected
                                                         : named);
  AzureAccount account{.name = host.substr(0, host.find('.')), .container = authority.substr(0, at)};
  const bool connects = !connection_string.empty() && (connected.empty() || connected == account.name);
  // Names such as $logs are Azure's own.
  if (!IsPlainName(account.container.substr(account.container.starts_with('$') ? 1 : 0)) ||
      !(IsPlainName(host) || (host.empty() && connects))) {
    throw Error(ErrorKind::kUsage, "an address in Azure names a container and an account")
        .WithHint("write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH");
  }
  if (connects) {
    account.connection_string = connection_string;
    account.login = "check AZURE_STORAGE_CONNECTION_STRING, and what it may do there";
    return account;
  }
  if (named.empty() || Lower(named) == account.name) {
    account.endpoint = FirstSet("AZURE_STORAGE_ENDPOINT", "AZURE_STORAGE_SERVICE_ENDPOINT");
    account.key = FirstSet("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY");
    account.sas = Environment("AZURE_STORAGE_SAS_TOKEN").value_or("");
  }
  if (account.sas.starts_with('?')) account.sas.erase(0, 1);
  if (account.endpoint.empty()) account.endpoint = EndpointOf(account.name, host);
  account.login = !account.key.empty() ? "check AZURE_STORAGE_KEY"
                  : !account.sas.empty()
                      ? "check that AZURE_STORAGE_SAS_TOKEN has not run out, and what it may do there"
                      : "give the Entra login a Storage Blob Data role there, or set "
                        "AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN";
  return account;
}

}  // namespace penstock
