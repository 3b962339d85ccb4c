#include "store/gcs/gcs.h"

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/parallel.h"
#include "core/text.h"
#include "store/gcs/login.h"
#include "store/object/object_store.h"
#include "store/object/wire.h"

namespace penstock {
namespace {

using Json = nlohmann::json;

// Returns what `decode` makes of an answer.
template <class Decode>
auto Decoding(const HttpResponse& answer, Decode decode) {
  try {
    return decode(Json::parse(answer.body));
  } catch (const std::exception&) {
    throw Error(ErrorKind::kIo, "the server's answer is not Google Cloud Storage's")
        .WithHint("check STORAGE_EMULATOR_HOST");
  }
}

Entry ObjectEntry(const Json& object) {
  Entry entry{.name = object.at("name"), .bytes = std::stoll(object.value("size", "0"))};
  entry.version = object.at("generation");
  entry.details.modified_ms = ParseServerTime(object.value("updated", ""));
  // An object that was put together from parts has no MD5.
  if (const std::string md5 = object.value("md5Hash", ""); !md5.empty() && !object.contains("componentCount")) {
    entry.checksum = "md5:" + Lower(ToHex(FromBase64(md5)));
  } else if (object.contains("crc32c")) {
    entry.checksum = "crc32c:" + Lower(ToHex(FromBase64(object.value("crc32c", ""))));
  }
  return entry;
}

std::string QueryOf(const Precondition& when) {
  if (!when.absent && when.version.empty()) return "";
  return "&ifGenerationMatch=" + (when.absent ? "0" : PercentEncode(when.version));
}

class GcsBucket final : public Bucket {
 public:
  GcsBucket(std::string name, const std::optional<std::string>& emulator, const CancelToken& cancel)
      : name_(std::move(name)),
        endpoint_(emulator.value_or("https://storage.googleapis.com")),
        client_(cancel),
        login_(client_, cancel, emulator.has_value()) {
    if (!endpoint_.contains("://")) endpoint_.insert(0, "http://");
    if (endpoint_.ends_with('/')) endpoint_.pop_back();
  }

  Traits traits() override { return {.service = "GCS", .login = login_.advice()}; }

  Entry Head(const std::string& key) override {
    return Decoding(Send({.url = UrlOf(key)}), [](const Json& object) {
      Entry entry = ObjectEntry(object);
      entry.details.tags = object.value("metadata", Tags());
      return entry;
    });
  }

  Page List(const PageRequest& request) override {
    const std::string url =
        Formatted("{}/storage/v1/b/{}/o?prettyPrint=false&maxResults={}&prefix={}{}{}", endpoint_, name_, request.most,
                  PercentEncode(request.prefix), request.deep ? "" : "&delimiter=%2F",
                  request.token.empty() ? "" : "&pageToken=" + PercentEncode(request.token));
    return Decoding(Send({.url = url}, {}, Missing::kBucket), [](const Json& found) {
      Page page{.entries = {}, .next = found.value("nextPageToken", "")};
      for (const Json& object : found.value("items", Json::array())) page.entries.push_back(ObjectEntry(object));
      for (const Json& prefix : found.value("prefixes", Json::array())) {
        page.entries.push_back({prefix.get<std::string>(), EntryKind::kDirectory});
      }
      return page;
    });
  }

  Fetched Get(const std::string& key, const std::string& version, int64_t offset, std::span<char> into) override {
    size_t bytes = 0;
    // Without the second header, an object that is stored compressed would come expanded, and whole.
    const HttpResponse answer =
        Send({.url = UrlOf(key) + "?alt=media" + QueryOf({.version = version}),
              .headers = {"Range: " + RangeHeader(offset, into.size()), "Accept-Encoding: gzip"},
              .receive = [&](std::string_view piece) {
                if (piece.size() > into.size() - bytes) throw BucketFailure(0, "", "too much came");
                bytes += piece.copy(into.data() + bytes, piece.size());
              }});
    Entry entry{.name = key,
                .bytes = CheckRange(answer.Header("content-range"), offset, into.size(), bytes),
                .version = answer.Header("x-goog-generation")};
    entry.details.modified_ms = ParseServerTime(answer.Header("last-modified"));
    return {std::move(entry), bytes, ParseServerTime(answer.Header("date"))};
  }

  std::string Put(const std::string& key, std::string_view bytes, const Tags& tags, const Precondition& when) override {
    const std::string boundary = RandomHex(32);
    const Json object = {{"name", key}, {"md5Hash", ToBase64(Md5(bytes))}, {"metadata", tags}};
    const std::string head = Formatted(
        "--{0}\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n{1}\r\n"
        "--{0}\r\nContent-Type: application/octet-stream\r\n\r\n",
        boundary, object.dump());
    const std::string tail = Formatted("\r\n--{}--\r\n", boundary);
    const HttpResponse answer =
        Send({.method = "POST",
              .url = Formatted("{}/upload/storage/v1/b/{}/o?uploadType=multipart{}", endpoint_, name_, QueryOf(when)),
              .headers = {"Content-Type: multipart/related; boundary=" + boundary}},
             {head, bytes, tail}, Missing::kBucket);
    return Decoding(answer, ObjectEntry).version;
  }

  std::unique_ptr<Parts> Start(const std::string& key, const Tags& tags, const std::string& aside) override {
    return std::make_unique<Components>(*this, key, tags, aside);
  }

  void Remove(std::span<const std::string> keys) override {
    for (const std::string& key : keys) Send({.method = "DELETE", .url = UrlOf(key)});
  }

  bool Copy(Bucket& source, const Entry& from, const std::string& to, const Tags& tags) override {
    const std::string url = Formatted("{}/rewriteTo/b/{}/o/{}?ifSourceGenerationMatch={}",
                                      dynamic_cast<GcsBucket&>(source).UrlOf(from.name), name_, PercentEncode(to),
                                      PercentEncode(from.version));
    std::string token;
    do {
      token = Decoding(Post(url + (token.empty() ? "" : "&rewriteToken=" + PercentEncode(token)), {{"metadata", tags}}),
                       [](const Json& step) -> std::string { return step.at("done") ? "" : step.at("rewriteToken"); });
    } while (!token.empty());
    return true;
  }

 private:
  // What a 404 says is missing.
  enum class Missing : uint8_t { kObject, kBucket };

  // The service's resumable upload takes one piece at a time, so the parts go as objects, and are then composed.
  class Components final : public Parts {
   public:
    Components(GcsBucket& bucket, std::string key, Tags tags, std::string aside)
        : bucket_(&bucket), key_(std::move(key)), tags_(std::move(tags)), aside_(std::move(aside)) {}

    std::string Send(size_t number, std::string_view bytes) override {
      std::string key = Aside(std::to_string(number));
      bucket_->Put(key, bytes, {}, {});
      return key;
    }

    void Complete(const std::vector<std::string>& parts, const Precondition& when) override {
      constexpr size_t kMostSources = 32;
      std::vector<std::string> sources = parts;
      for (int tier = 0; sources.size() > kMostSources; ++tier) {
        const auto groups = sources | std::views::chunk(kMostSources) | std::ranges::to<std::vector<Keys>>();
        sources.resize(groups.size());
        ForEachInParallel(groups.size(), kAtOnce, [&](size_t item, size_t) {
          bucket_->Compose(groups[item], sources[item] = Aside(Formatted("{}-{}", tier, item)), {}, {});
        });
      }
      bucket_->Compose(sources, key_, tags_, when);
    }

    void Release() override {
      const Keys keys(made_.begin(), made_.end());
      ForEachInParallel(keys.size(), kAtOnce, [&](size_t item, size_t) {
        try {
          bucket_->Remove({&keys[item], 1});
        } catch (const BucketFailure& failure) {
          if (failure.status != 404) throw;
        }
        const std::scoped_lock lock(mutex_);
        made_.erase(keys[item]);
      });
    }

   private:
    using Keys = std::vector<std::string>;
    static constexpr size_t kAtOnce = 8;

    std::string Aside(const std::string& name) {
      const std::scoped_lock lock(mutex_);
      return *made_.insert(Formatted("{}-{}{}", aside_, name, kPendingSuffix)).first;
    }

    GcsBucket* bucket_;
    std::string key_;
    Tags tags_;
    std::string aside_;
    std::mutex mutex_;
    std::set<std::string> made_;
  };

  std::string UrlOf(const std::string& key) const {
    return Formatted("{}/storage/v1/b/{}/o/{}", endpoint_, name_, PercentEncode(key));
  }

  void Compose(const std::vector<std::string>& sources, const std::string& key, const Tags& tags,
               const Precondition& when) {
    Json request = {{"destination", {{"contentType", "application/octet-stream"}, {"metadata", tags}}}};
    for (const std::string& source : sources) request["sourceObjects"].push_back({{"name", source}});
    Post(UrlOf(key) + "/compose?prettyPrint=false" + QueryOf(when), request);
  }

  HttpResponse Post(const std::string& url, const Json& body) {
    return Send({.method = "POST", .url = url, .headers = {"Content-Type: application/json"}}, {body.dump()});
  }

  HttpResponse Send(HttpRequest request, std::initializer_list<std::string_view> body = {},
                    Missing missing = Missing::kObject) {
    if (const std::string token = login_.Token(); !token.empty()) {
      request.headers.push_back("Authorization: Bearer " + token);
    }
    int64_t bytes = 0;
    for (const std::string_view piece : body) bytes += std::ssize(piece);
    const std::unique_ptr<HttpUpload> upload = client_.StartUpload(request, bytes);
    for (const std::string_view piece : body) {
      if (!upload->Append(piece)) break;
    }
    HttpResponse answer = upload->Finish();
    if (answer.ok()) return answer;
    const auto said = [error = Json::parse(answer.body, nullptr, false)](const char* where) {
      const Json::json_pointer pointer(where);
      return error.contains(pointer) && error[pointer].is_string() ? error[pointer].get<std::string>() : "";
    };
    BucketFailure failure(answer.status, said("/error/errors/0/reason"), answer.failure + said("/error/message"));
    failure.no_bucket = answer.status == 404 && missing == Missing::kBucket;
    throw BucketFailure(std::move(failure));
  }

  std::string name_;
  std::string endpoint_;
  HttpClient client_;
  GoogleLogin login_;
};

}  // namespace

std::unique_ptr<Store> MakeGcsStore(const std::string& root, const RemoteOptions& options) {
  return MakeObjectStore(
      root, std::make_unique<GcsBucket>(BucketName(root), Environment("STORAGE_EMULATOR_HOST"), *options.cancel),
      options);
}

}  // namespace penstock
