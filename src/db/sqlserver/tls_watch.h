#pragma once

#include <string>

namespace penstock {

// What happened to TLS during one login.
struct TlsOutcome {
  bool started = false;
  bool active = false;  // It was not dropped again after the login packet.
  // If the certificate was checked, one of these three is set.
  bool verified = false;
  bool wrong_name = false;
  std::string distrust{};  // OpenSSL's reason.
};

// Takes part in the TLS sessions that FreeTDS makes on this thread, while it lives.
//
// FreeTDS never matches a wildcard certificate, sends no server name, gives one error for every failure, and drops TLS
// if an unprotected reply tells it to. It offers no way to its sessions, but OpenSSL announces each new one.
class TlsWatch {
 public:
  // A certificate is checked only if FreeTDS is given roots, and must then be for `certificate_name`.
  TlsWatch(std::string host, std::string certificate_name);
  TlsWatch(const TlsWatch&) = delete;
  TlsWatch& operator=(const TlsWatch&) = delete;
  ~TlsWatch();

  const TlsOutcome& outcome() const { return outcome_; }

 private:
  struct Hooks;

  std::string host_;
  std::string certificate_name_;
  TlsOutcome outcome_;
};

}  // namespace penstock
