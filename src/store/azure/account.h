#pragma once

#include <string>

namespace penstock {

// How a container is reached, from its address and the environment. With none of the three secrets, the login is
// Entra's.
struct AzureAccount {
  std::string name{};
  std::string container{};
  std::string endpoint{};  // Of the Blob service.
  std::string connection_string{};
  std::string key{};
  std::string sas{};
  std::string login{};  // As Bucket::Traits has it.
};

// Throws a usage error, which quotes no secret.
AzureAccount FindAzureAccount(const std::string& root);

}  // namespace penstock
