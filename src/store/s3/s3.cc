#include "store/s3/s3.h"

#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <sstream>

#include "core/formatted.h"
#include "core/text.h"
#include "store/object/object_store.h"
#include "store/object/wire.h"
#include "store/s3/session.h"
#include "store/s3/settings.h"

namespace penstock {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;

constexpr const char* kContentType = "application/octet-stream";

// Sends bytes from where they are.
class Body final : public Aws::IOStream {
 public:
  explicit Body(std::string_view bytes)
      : Aws::IOStream(&buffer_),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {}

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

// Puts an answer where it is wanted. It keeps the start too, for the SDK to read if the answer is an error.
class Landing final : public std::stringbuf {
 public:
  explicit Landing(std::span<char> into) : into_(into) {}
  size_t bytes() const { return bytes_; }

 protected:
  std::streamsize xsputn(const char* from, std::streamsize count) override {
    constexpr size_t kErrorBytes = 16 << 10;
    const std::string_view piece(from, count);
    if (bytes_ < into_.size()) piece.copy(into_.data() + bytes_, into_.size() - bytes_);
    if (bytes_ < kErrorBytes) std::stringbuf::xsputn(from, count);
    bytes_ += count;
    return count;
  }

 private:
  std::span<char> into_;
  size_t bytes_ = 0;
};

template <class Request>
void SetBody(Request& request, std::string_view bytes) {
  request.SetBody(std::make_shared<Body>(bytes));
  request.SetContentLength(std::ssize(bytes));
  request.SetContentMD5(ToBase64(Md5(bytes)));
}

template <class Request>
void SetCondition(Request& request, const Precondition& when) {
  if (when.absent) request.SetIfNoneMatch("*");
  if (!when.version.empty()) request.SetIfMatch(Quote(when.version, '"'));
}

template <class Object>
Entry EntryOf(const std::string& key, const Object& object, int64_t bytes) {
  Entry entry{.name = key, .bytes = bytes, .version = Unquote(object.GetETag(), '"')};
  if (entry.version.size() == 32 && FromHex(entry.version)) entry.checksum = "md5:" + Lower(entry.version);
  entry.details.modified_ms = object.GetLastModified().Seconds() * 1000;  // Only listings have more.
  return entry;
}

// Listings are asked for so, since XML cannot hold every key.
std::string KeyIn(std::string listed, model::EncodingType encoding) {
  if (encoding != model::EncodingType::url) return listed;
  std::ranges::replace(listed, '+', ' ');
  return PercentDecode(listed);
}

void AbortUpload(S3Session& session, const Bucket::Unfinished& upload) {
  session.Send(&S3Client::AbortMultipartUpload,
               model::AbortMultipartUploadRequest().WithKey(upload.key).WithUploadId(upload.id));
}

class S3Parts final : public Parts {
 public:
  S3Parts(S3Session& session, Bucket::Unfinished upload) : session_(&session), upload_(std::move(upload)) {}

  std::string Send(size_t number, std::string_view bytes) override {
    model::UploadPartRequest request;
    request.WithKey(upload_.key).WithUploadId(upload_.id).WithPartNumber(static_cast<int>(number + 1));
    SetBody(request, bytes);
    return session_->Send(&S3Client::UploadPart, request).GetETag();
  }

  void Complete(const std::vector<std::string>& parts, const Precondition& when) override {
    model::CompletedMultipartUpload whole;
    for (int number = 0; const std::string& part : parts) {
      whole.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(part));
    }
    model::CompleteMultipartUploadRequest request;
    request.WithKey(upload_.key).WithUploadId(upload_.id).WithMultipartUpload(std::move(whole));
    SetCondition(request, when);
    // The 200 comes first, and only what follows it says that the object is there.
    if (session_->Send(&S3Client::CompleteMultipartUpload, request).GetETag().empty()) {
      throw BucketFailure(0, "", "the answer ended early");
    }
    completed_ = true;
  }

  void Release() override {
    if (!completed_) AbortUpload(*session_, upload_);
  }

 private:
  S3Session* session_;
  Bucket::Unfinished upload_;
  bool completed_ = false;
};

class S3Bucket final : public Bucket {
 public:
  S3Bucket(std::string name, const CancelToken& cancel) : session_(std::move(name), cancel) {}

  Traits traits() override {
    const S3Settings& settings = FindS3Settings();
    return {.service = "S3",
            .login = settings.login,
            .removals_at_once = 1000,
            .may_ignore_conditions = !settings.client.endpointOverride.empty()};
  }

  Entry Head(const std::string& key) override {
    const auto found = session_.Send(&S3Client::HeadObject, model::HeadObjectRequest().WithKey(key));
    Entry entry = EntryOf(key, found, found.GetContentLength());
    for (const auto& [name, value] : found.GetMetadata()) entry.details.tags[Lower(name)] = value;
    return entry;
  }

  // The tag of an object that came in parts is the MD5 of their MD5s, so it takes their size to compute it.
  std::optional<std::string> Checksum(const std::string& key) override {
    const auto part = session_.Send(&S3Client::HeadObject, model::HeadObjectRequest().WithKey(key).WithPartNumber(1));
    const std::string tag = Lower(Unquote(part.GetETag(), '"'));
    if (tag.size() < 32 || !FromHex(tag.substr(0, 32))) return std::nullopt;
    if (tag.size() == 32) return "md5:" + tag;
    return Formatted("md5/{}:{}", part.GetContentLength(), tag.substr(0, 32));
  }

  Page List(const PageRequest& asked) override {
    model::ListObjectsV2Request request;
    request.WithPrefix(asked.prefix).WithMaxKeys(asked.most).WithEncodingType(model::EncodingType::url);
    if (!asked.deep) request.SetDelimiter("/");
    if (!asked.token.empty()) request.SetContinuationToken(asked.token);
    const auto found = session_.Send(&S3Client::ListObjectsV2, request);
    Page page{.entries = {}, .next = found.GetIsTruncated() ? found.GetNextContinuationToken() : ""};
    if (found.GetName().empty() || (found.GetIsTruncated() && page.next.empty())) {
      throw Error(ErrorKind::kIo, "the server's answer is not an S3 listing").WithHint("check AWS_ENDPOINT_URL");
    }
    for (const model::Object& object : found.GetContents()) {
      page.entries.push_back(EntryOf(KeyIn(object.GetKey(), found.GetEncodingType()), object, object.GetSize()));
    }
    for (const model::CommonPrefix& common : found.GetCommonPrefixes()) {
      page.entries.push_back({KeyIn(common.GetPrefix(), found.GetEncodingType()), EntryKind::kDirectory});
    }
    return page;
  }

  Fetched Get(const std::string& key, const std::string& version, int64_t offset, std::span<char> into) override {
    Landing landing(into);
    int64_t server_ms = 0;
    model::GetObjectRequest request;
    request.WithKey(key).WithRange(RangeHeader(offset, into.size()));
    if (!version.empty()) request.SetIfMatch(Quote(version, '"'));
    request.SetResponseStreamFactory([&] { return Aws::New<Aws::IOStream>("penstock", &landing); });
    request.SetHeadersReceivedEventHandler([&](const auto*, Aws::Http::HttpResponse* response) {
      if (response->HasHeader("date")) server_ms = ParseServerTime(response->GetHeader("date"));
    });
    const auto found = session_.Send(&S3Client::GetObject, request);
    const int64_t size = CheckRange(found.GetContentRange(), offset, into.size(), landing.bytes());
    return {EntryOf(key, found, size), landing.bytes(), server_ms};
  }

  std::string Put(const std::string& key, std::string_view bytes, const Tags& tags, const Precondition& when) override {
    model::PutObjectRequest request;
    request.WithKey(key).WithMetadata(tags).SetContentType(kContentType);
    SetBody(request, bytes);
    SetCondition(request, when);
    return Unquote(session_.Send(&S3Client::PutObject, request).GetETag(), '"');
  }

  std::unique_ptr<Parts> Start(const std::string& key, const Tags& tags, const std::string& /*aside*/) override {
    model::CreateMultipartUploadRequest request;
    request.WithKey(key).WithMetadata(tags).WithContentType(kContentType);
    const auto started = session_.Send(&S3Client::CreateMultipartUpload, request);
    return std::make_unique<S3Parts>(session_, Unfinished{key, started.GetUploadId()});
  }

  void Remove(std::span<const std::string> keys) override {
    const auto fits_xml = [](const std::string& key) {
      return std::ranges::all_of(key, [](unsigned char c) { return c >= ' '; });
    };
    model::Delete together;
    for (const std::string& key : keys) {
      if (keys.size() > 1 && fits_xml(key)) {
        together.AddObjects(model::ObjectIdentifier().WithKey(key));
      } else {
        session_.Send(&S3Client::DeleteObject, model::DeleteObjectRequest().WithKey(key));
      }
    }
    if (together.GetObjects().empty()) return;
    model::DeleteObjectsRequest request;
    request.SetDelete(together.WithQuiet(true));
    request.SetAdditionalCustomHeaderValue("content-md5", ToBase64(Md5(request.SerializePayload())));
    const auto removed = session_.Send(&S3Client::DeleteObjects, request);
    for (const model::Error& error : removed.GetErrors()) {
      if (error.GetCode() == "NoSuchKey") continue;
      throw BucketFailure(error.GetCode() == "AccessDenied" ? 403 : 500, error.GetCode(), error.GetMessage());
    }
  }

  bool Copy(Bucket& source, const Entry& from, const std::string& to, const Tags& tags) override {
    constexpr int64_t kMostBytes = int64_t{5} << 30;
    if (from.bytes > kMostBytes) return false;
    model::CopyObjectRequest request;
    request.WithKey(to).WithMetadata(tags).WithMetadataDirective(model::MetadataDirective::REPLACE);
    request.WithCopySource(dynamic_cast<S3Bucket&>(source).session_.bucket() + '/' + from.name)
        .WithCopySourceIfMatch(Quote(from.version, '"'))
        .WithContentType(kContentType);
    return !session_.Send(&S3Client::CopyObject, request).GetCopyObjectResultDetails().GetETag().empty();
  }

  std::vector<Unfinished> ListUnfinished(const std::string& prefix) override {
    std::vector<Unfinished> uploads;
    model::ListMultipartUploadsRequest request;
    request.SetPrefix(prefix);
    while (true) {
      const auto found = session_.Send(&S3Client::ListMultipartUploads, request);
      for (const auto& upload : found.GetUploads()) uploads.push_back({upload.GetKey(), upload.GetUploadId()});
      if (!found.GetIsTruncated() || found.GetNextUploadIdMarker() == request.GetUploadIdMarker()) return uploads;
      request.WithKeyMarker(found.GetNextKeyMarker()).WithUploadIdMarker(found.GetNextUploadIdMarker());
    }
  }

  void Abort(const Unfinished& upload) override { AbortUpload(session_, upload); }

 private:
  S3Session session_;
};

}  // namespace

std::unique_ptr<Store> MakeS3Store(const std::string& root, const RemoteOptions& options) {
  return MakeObjectStore(root, std::make_unique<S3Bucket>(BucketName(root), *options.cancel), options);
}

}  // namespace penstock
