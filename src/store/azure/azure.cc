#include "store/azure/azure.h"

#include <azure/storage/blobs/block_blob_client.hpp>
#include <azure/storage/common/storage_exception.hpp>

#include "core/formatted.h"
#include "core/text.h"
#include "store/azure/client.h"
#include "store/object/object_store.h"
#include "store/object/wire.h"

namespace penstock {
namespace {

namespace blobs = Azure::Storage::Blobs;

// Returns what `request` does, and turns the SDK's exceptions into ours.
template <class Request>
auto Translating(Request request) {
  try {
    return request();
  } catch (const Azure::Core::Http::TransportException& error) {
    throw BucketFailure(0, "", error.what());
  } catch (const Azure::Core::RequestFailedException& error) {
    const bool garbled = error.ErrorCode == "Md5Mismatch";
    BucketFailure failure(garbled ? 0 : static_cast<int>(error.StatusCode), error.ErrorCode, error.Message);
    failure.no_bucket = error.ErrorCode == "ContainerNotFound";
    throw BucketFailure(std::move(failure));
  } catch (const Azure::Core::Credentials::AuthenticationException&) {
    throw Error(ErrorKind::kConnection, "Entra ID gave no token for Azure Storage")
        .WithHint(
            "check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`; or set "
            "AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING");
  } catch (const Error&) {
    throw;
  } catch (const BucketFailure&) {
    throw;
  } catch (const std::exception&) {  // Its words may quote the key.
    throw Error(ErrorKind::kConnection, "the Azure key is malformed, or the server is not Azure Storage")
        .WithHint("check the AZURE_STORAGE_ variables");
  }
}

Azure::Core::IO::MemoryBodyStream StreamOf(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const uint8_t*>(bytes.empty() ? "" : bytes.data()),
                                           bytes.size());
}

Azure::Storage::ContentHash HashOf(std::string_view bytes) {
  const std::string digest = Md5(bytes);
  return {{digest.begin(), digest.end()}, Azure::Storage::HashAlgorithm::Md5};
}

std::string VersionOf(const Azure::ETag& tag) { return tag.HasValue() ? Unquote(tag.ToString(), '"') : ""; }

blobs::BlobAccessConditions ConditionsOf(const Precondition& when) {
  blobs::BlobAccessConditions conditions;
  if (when.absent) conditions.IfNoneMatch = Azure::ETag::Any();
  if (!when.version.empty()) conditions.IfMatch = Azure::ETag(Quote(when.version, '"'));
  return conditions;
}

template <class Details>
Entry BlobEntry(const std::string& key, const Details& details, int64_t bytes) {
  Entry entry{.name = key, .bytes = bytes, .version = VersionOf(details.ETag)};
  // So are directories marked, both where they are real and by Hadoop's wasb.
  if (details.Metadata.contains("hdi_isfolder")) entry.kind = EntryKind::kDirectory;
  const auto modified = static_cast<std::chrono::system_clock::time_point>(details.LastModified);
  entry.details.modified_ms = std::chrono::floor<std::chrono::milliseconds>(modified.time_since_epoch()).count();
  const std::vector<uint8_t>& md5 = details.HttpHeaders.ContentHash.Value;
  if (md5.size() == 16) entry.checksum = "md5:" + Lower(ToHex(std::string(md5.begin(), md5.end())));
  return entry;
}

// Blocks that are not committed are invisible. Nothing can remove them, but the service does after a week.
class Blocks final : public Parts {
 public:
  Blocks(blobs::BlockBlobClient blob, Tags tags) : blob_(std::move(blob)), tags_(std::move(tags)) {
    // All the block IDs of a blob must have one length, and another writer may have chosen it.
    blobs::GetBlockListOptions all;
    all.ListType = blobs::Models::BlockListType::All;
    try {
      const auto known = blob_.GetBlockList(all).Value;
      for (const auto* blocks : {&known.CommittedBlocks, &known.UncommittedBlocks}) {
        if (!blocks->empty()) stem_ = RandomHex(std::max<size_t>(FromBase64(blocks->front().Name).size(), 2) - 2);
      }
    } catch (const Azure::Storage::StorageException& error) {
      if (error.StatusCode != Azure::Core::Http::HttpStatusCode::NotFound) throw;
    }
  }

  std::string Send(size_t number, std::string_view bytes) override {
    std::string id = ToBase64(stem_ + static_cast<char>(number >> 8) + static_cast<char>(number));
    blobs::StageBlockOptions options;
    options.TransactionalContentHash = HashOf(bytes);
    Azure::Core::IO::MemoryBodyStream body = StreamOf(bytes);
    Translating([&] { blob_.StageBlock(id, body, options); });
    return id;
  }

  void Complete(const std::vector<std::string>& parts, const Precondition& when) override {
    blobs::CommitBlockListOptions options;
    options.Metadata.insert(tags_.begin(), tags_.end());
    options.AccessConditions = ConditionsOf(when);
    Translating([&] { blob_.CommitBlockList(parts, options); });
  }

  void Release() override {}

 private:
  blobs::BlockBlobClient blob_;
  Tags tags_;
  std::string stem_ = RandomHex(22);
};

class Container final : public Bucket {
 public:
  Container(const AzureAccount& account, const CancelToken& cancel)
      : login_(account.login), client_(MakeContainerClient(account, cancel)) {}

  Traits traits() override { return {.service = "Azure", .login = login_, .has_directories = true}; }

  Entry Head(const std::string& key) override {
    const auto found = Translating([&] { return client_.GetBlobClient(key).GetProperties().Value; });
    Entry entry = BlobEntry(key, found, found.BlobSize);
    for (const auto& [name, value] : found.Metadata) entry.details.tags[Lower(name)] = value;
    return entry;
  }

  Page List(const PageRequest& request) override {
    blobs::ListBlobsOptions options;
    if (!request.prefix.empty()) options.Prefix = request.prefix;
    if (!request.token.empty()) options.ContinuationToken = request.token;
    options.PageSizeHint = request.most;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    if (request.deep) return PageOf(Translating([&] { return client_.ListBlobs(options); }));
    const auto found = Translating([&] { return client_.ListBlobsByHierarchy("/", options); });
    Page page = PageOf(found);
    for (const std::string& prefix : found.BlobPrefixes) page.entries.push_back({prefix, EntryKind::kDirectory});
    return page;
  }

  Fetched Get(const std::string& key, const std::string& version, int64_t offset, std::span<char> into) override {
    blobs::DownloadBlobOptions options;
    options.Range = Azure::Core::Http::HttpRange{offset, std::ssize(into)};
    options.AccessConditions = ConditionsOf({.version = version});
    return Translating([&] {
      const auto answer = client_.GetBlobClient(key).Download(options);
      const size_t bytes = answer.Value.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(into.data()), into.size());
      const auto header = [&](const char* name) {
        const auto found = answer.RawResponse->GetHeaders().find(name);
        return found == answer.RawResponse->GetHeaders().end() ? "" : found->second;
      };
      const int64_t size = CheckRange(header("content-range"), offset, into.size(), bytes);
      return Fetched{BlobEntry(key, answer.Value.Details, size), bytes, ParseServerTime(header("date"))};
    });
  }

  std::string Put(const std::string& key, std::string_view bytes, const Tags& tags, const Precondition& when) override {
    RefuseBackslash(key);
    blobs::UploadBlockBlobOptions options;
    options.TransactionalContentHash = options.HttpHeaders.ContentHash = HashOf(bytes);
    options.Metadata.insert(tags.begin(), tags.end());
    options.AccessConditions = ConditionsOf(when);
    Azure::Core::IO::MemoryBodyStream body = StreamOf(bytes);
    return Translating([&] { return VersionOf(client_.GetBlockBlobClient(key).Upload(body, options).Value.ETag); });
  }

  std::unique_ptr<Parts> Start(const std::string& key, const Tags& tags, const std::string& /*aside*/) override {
    RefuseBackslash(key);
    return Translating([&] { return std::make_unique<Blocks>(client_.GetBlockBlobClient(key), tags); });
  }

  void Remove(std::span<const std::string> keys) override {
    for (const std::string& key : keys) Translating([&] { client_.DeleteBlob(key); });
  }

 private:
  static void RefuseBackslash(const std::string& key) {
    if (!key.contains('\\')) return;
    throw Error(ErrorKind::kDestination, Formatted("Azure would take the backslash in {} for a slash", Excerpt(key)))
        .WithHint("rename the file, or leave it out");
  }

  template <class Found>
  static Page PageOf(const Found& found) {
    Page page{.entries = {}, .next = found.NextPageToken.ValueOr("")};
    for (const auto& blob : found.Blobs) page.entries.push_back(BlobEntry(blob.Name, blob.Details, blob.BlobSize));
    return page;
  }

  std::string login_;
  blobs::BlobContainerClient client_;
};

}  // namespace

std::unique_ptr<Store> MakeAzureStore(const std::string& root, const RemoteOptions& options) {
  return MakeObjectStore(root, std::make_unique<Container>(FindAzureAccount(root), *options.cancel), options);
}

}  // namespace penstock
