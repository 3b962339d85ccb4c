#include <gssapi/gssapi.h>
#include <gssapi/gssapi_krb5.h>

#include <bit>

#include "catalog/thrift/channel.h"
#include "core/text.h"

// Thrift's SASL transport, with the mechanism of RFC 4752.
namespace penstock {
namespace {

enum class SaslStatus : uint8_t { kStart = 1, kOk, kBad, kError, kComplete };

// The bits by which the two sides agree on protection.
constexpr uint8_t kUnprotected = 1;
constexpr uint8_t kEncrypted = 4;

// Bytes that the library has allocated.
class GssBytes {
 public:
  GssBytes() = default;
  GssBytes(const GssBytes&) = delete;
  GssBytes& operator=(const GssBytes&) = delete;
  ~GssBytes() {
    OM_uint32 minor = 0;
    gss_release_buffer(&minor, &buffer_);
  }

  gss_buffer_t out() { return &buffer_; }
  std::string text() const { return {static_cast<const char*>(buffer_.value), buffer_.length}; }

 private:
  gss_buffer_desc buffer_{};
};

gss_buffer_desc Lend(std::string& bytes) { return {bytes.size(), bytes.data()}; }

void CheckGss(OM_uint32 major, OM_uint32 minor) {
  if (GSS_ERROR(major) == 0) return;
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  GssBytes reason;
  gss_display_status(&ignored, minor != 0 ? minor : major, minor != 0 ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID,
                     &more, reason.out());
  throw Error(ErrorKind::kConnection, "Kerberos: " + reason.text())
      .WithHint("get a ticket with kinit, and check the URL's principal");
}

struct GssHandles {
  gss_name_t service = GSS_C_NO_NAME;
  gss_ctx_id_t context = GSS_C_NO_CONTEXT;

  GssHandles() = default;
  GssHandles(const GssHandles&) = delete;
  GssHandles& operator=(const GssHandles&) = delete;
  ~GssHandles() {
    OM_uint32 minor = 0;
    if (context != GSS_C_NO_CONTEXT) gss_delete_sec_context(&minor, &context, GSS_C_NO_BUFFER);
    if (service != GSS_C_NO_NAME) gss_release_name(&minor, &service);
  }
};

class KerberosChannel final : public FramedChannel {
 public:
  KerberosChannel(Channel& socket, std::string principal) : FramedChannel(socket) {
    OM_uint32 minor = 0;
    gss_buffer_desc name = Lend(principal);
    const OM_uint32 major = gss_import_name(&minor, &name, GSS_KRB5_NT_PRINCIPAL_NAME, &gss_.service);
    CheckGss(major, minor);
    Tell(SaslStatus::kStart, "GSSAPI");
    std::string challenge;
    for (bool more = true; more; challenge = Hear(SaslStatus::kOk)) more = Step(challenge);

    const std::string offer = Open(challenge);
    protection_ = std::bit_floor(static_cast<uint8_t>(offer.size() == 4 ? offer.front() & 7 : 0));
    if (protection_ == 0) throw Error(ErrorKind::kConnection, "it offers no protection that SASL knows");
    // The other three bytes are the longest frame that we take.
    Tell(SaslStatus::kComplete,
         Seal(static_cast<char>(protection_) + std::string(3, protection_ == kUnprotected ? '\0' : '\xFF'), false));
    Hear(SaslStatus::kComplete);
  }

 private:
  std::string Wrap(std::string_view message) override {
    return protection_ == kUnprotected ? std::string(message) : Seal(std::string(message), protection_ == kEncrypted);
  }
  std::string Unwrap(std::string frame) override { return protection_ == kUnprotected ? frame : Open(frame); }

  // Returns whether the server has yet to prove who it is.
  bool Step(std::string& challenge) {
    constexpr OM_uint32 kFlags = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    OM_uint32 minor = 0;
    gss_buffer_desc in = Lend(challenge);
    GssBytes token;
    const OM_uint32 major =
        gss_init_sec_context(&minor, GSS_C_NO_CREDENTIAL, &gss_.context, gss_.service, gss_mech_krb5, kFlags, 0,
                             GSS_C_NO_CHANNEL_BINDINGS, &in, nullptr, token.out(), nullptr, nullptr);
    CheckGss(major, minor);
    Tell(SaslStatus::kOk, token.text());
    return (major & GSS_S_CONTINUE_NEEDED) != 0;
  }

  std::string Seal(std::string bytes, bool encrypt) const {
    OM_uint32 minor = 0;
    gss_buffer_desc in = Lend(bytes);
    GssBytes sealed;
    const OM_uint32 major =
        gss_wrap(&minor, gss_.context, encrypt ? 1 : 0, GSS_C_QOP_DEFAULT, &in, nullptr, sealed.out());
    CheckGss(major, minor);
    return sealed.text();
  }

  std::string Open(std::string& sealed) const {
    OM_uint32 minor = 0;
    gss_buffer_desc in = Lend(sealed);
    GssBytes bytes;
    const OM_uint32 major = gss_unwrap(&minor, gss_.context, &in, bytes.out(), nullptr, nullptr);
    CheckGss(major, minor);
    if (major != GSS_S_COMPLETE) throw Error(ErrorKind::kConnection, "a frame of its answer came out of turn");
    return bytes.text();
  }

  void Tell(SaslStatus status, std::string_view payload) { SendFrame(payload, {static_cast<char>(status)}); }

  std::string Hear(SaslStatus expected) {
    char byte = 0;
    inner().Fill({&byte, 1});
    const auto status = static_cast<SaslStatus>(byte);
    if (status == expected) return ReceiveFrame();
    if (status != SaslStatus::kBad && status != SaslStatus::kError)
      throw Error(ErrorKind::kConnection, "its answer is not in Thrift's SASL protocol");
    throw Error(ErrorKind::kConnection, "it refused the Kerberos login: " + Excerpt(ReceiveFrame()))
        .WithHint("check the URL's principal against the server's");
  }

  GssHandles gss_;
  uint8_t protection_ = kUnprotected;
};

}  // namespace

std::unique_ptr<Channel> LogInByKerberos(Channel& inner, const std::string& principal) {
  return std::make_unique<KerberosChannel>(inner, principal);
}

}  // namespace penstock
