#include "db/sqlserver/tls_watch.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <mutex>
#include <utility>

namespace penstock {
namespace {

thread_local TlsWatch* watching = nullptr;

bool IsAddress(const std::string& host) {
  ASN1_OCTET_STRING* const address = a2i_IPADDRESS(host.c_str());
  const bool parsed = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return parsed;
}

}  // namespace

struct TlsWatch::Hooks {
  static void Created(void* context, void*, CRYPTO_EX_DATA*, int, long, void*) {
    if (watching == nullptr) return;
    watching->outcome_ = {.started = true, .active = true};
    SSL_CTX_set_cert_verify_callback(static_cast<SSL_CTX*>(context), Verify, nullptr);
    SSL_CTX_set_info_callback(static_cast<SSL_CTX*>(context), Progressed);
  }

  static void Freed(void*, void*, CRYPTO_EX_DATA*, int, long, void*) {
    if (watching != nullptr) watching->outcome_.active = false;
  }

  static void Progressed(const SSL* session, int step, int /*result*/) {
    if (watching == nullptr || step != SSL_CB_HANDSHAKE_START || IsAddress(watching->host_)) return;
    SSL_set_tlsext_host_name(const_cast<SSL*>(session), watching->host_.c_str());
  }

  static int Verify(X509_STORE_CTX* chain, void* /*argument*/) {
    if (watching == nullptr) return 0;
    const std::string& name = watching->certificate_name_;
    if (name.empty()) return 1;
    X509_VERIFY_PARAM* const rules = X509_STORE_CTX_get0_param(chain);
    // The roots may be the server's own certificate, whoever issued it.
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    TlsOutcome& outcome = watching->outcome_;
    if (X509_verify_cert(chain) != 1) {
      outcome.distrust = X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
      return 0;
    }
    X509* const certificate = X509_STORE_CTX_get0_cert(chain);
    outcome.verified = (IsAddress(name) ? X509_check_ip_asc(certificate, name.c_str(), 0)
                                        : X509_check_host(certificate, name.data(), name.size(),
                                                          X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr)) == 1;
    outcome.wrong_name = !outcome.verified;
    if (outcome.wrong_name) X509_STORE_CTX_set_error(chain, X509_V_ERR_HOSTNAME_MISMATCH);
    return outcome.verified ? 1 : 0;
  }
};

TlsWatch::TlsWatch(std::string host, std::string certificate_name)
    : host_(std::move(host)), certificate_name_(std::move(certificate_name)) {
  static std::once_flag hooked;
  std::call_once(hooked, [] { SSL_CTX_get_ex_new_index(0, nullptr, Hooks::Created, nullptr, Hooks::Freed); });
  watching = this;
}

TlsWatch::~TlsWatch() { watching = nullptr; }

}  // namespace penstock
