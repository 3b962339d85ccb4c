#include "sync/file_copy.h"

#include <algorithm>
#include <numeric>

#include "core/formatted.h"
#include "core/parallel.h"
#include "store/pending_name.h"
#include "store/remote/retry.h"
#include "sync/comparison.h"
#include "sync/landing.h"

namespace penstock {
namespace {

// After so many files in a row, it is clear that the source's checksums are not of the bytes that it gives.
constexpr int kMostMisses = 8;

size_t ChooseWorkers(const Store& from, const Store& to, const CopyOptions& options) {
  if (options.workers > 0) return options.workers;
  const auto for_disks = static_cast<size_t>(std::clamp(2 * UsableCores(), 4, 16));
  return std::max({for_disks, from.capabilities().calls_at_once, to.capabilities().calls_at_once});
}

// What was read of a file, range by range, to hold against the checksum that the source gives for it.
struct ReadSums {
  ReadSums(std::string checksum, std::vector<ByteRange> cut)
      : expected(std::move(checksum)),
        ranges(std::move(cut)),
        like_source(ranges.size()),
        fastest(ranges.size()),
        asked(ranges.size()) {}

  std::string expected;  // Empty if there is none.
  std::vector<ByteRange> ranges;
  std::vector<std::optional<Digest>> like_source;
  std::vector<std::string> fastest;
  std::vector<std::optional<Digest>> asked;
};

class Copier {
 public:
  Copier(Store& from, Store& to, const CopyOptions& options, RangePool& pool, CopyProgress& progress,
         const CancelToken& cancel)
      : from_(from),
        to_(to),
        options_(options),
        pool_(pool),
        progress_(progress),
        retrier_(cancel),
        landing_(to, options.preserved) {
    retrier_.Answered();
  }

  CopyOutcome Settle(const FileCopy& file, std::string& checksum) {
    if (IsUpToDate(file)) {
      const auto details = DetailsToSet(file.source, file.existing->details, options_.preserved, to_.capabilities());
      if (details && !options_.dry_run) to_.SetDetails(file.to, *details);
      progress_.bytes += file.source.bytes;
      return details ? CopyOutcome::kDetailsChanged : CopyOutcome::kUnchanged;
    }
    if (options_.dry_run || (file.checksum.empty() && to_.CopyWithin(from_, file.from, file.to, {}))) {
      progress_.bytes += file.source.bytes;
    } else {
      retrier_([&] { checksum = to_.capabilities().objects ? CopyToObject(file) : CopyInRanges(file); });
    }
    return CopyOutcome::kCopied;
  }

  std::set<std::string> Finish() {
    landing_.Finish();
    std::set<std::string> warnings;
    if (landing_.changed_owners()) warnings.insert("some files have not kept the owner of the file that they replace");
    if (misses_ >= kMostMisses)
      warnings.insert("the source's checksums are not of its files' bytes, as under encryption, and were not used");
    return warnings;
  }

 private:
  StoredFile Source(const FileCopy& file) const { return {from_, file.from, file.source}; }

  bool IsUpToDate(const FileCopy& file) {
    if (!file.existing || file.existing->bytes != file.source.bytes) return false;
    const FileDetails& here = file.source.details;
    const FileDetails& there = file.existing->details;
    if (options_.preserved.block_size && here.block_bytes != there.block_bytes) return false;
    switch (options_.comparison) {
      case Comparison::kContents:
        return HaveSameBytes(pool_, Source(file), {to_, file.to, *file.existing});
      case Comparison::kTime:
        return options_.preserved.times ? here.modified_ms == there.modified_ms : here.modified_ms <= there.modified_ms;
      default:
        return options_.comparison == Comparison::kSize;
    }
  }

  std::string SourceChecksum(const FileCopy& file) const {
    return misses_ < kMostMisses ? Source(file).Checksum() : "";
  }

  // The store cuts it into parts, and sends those side by side.
  std::string CopyToObject(const FileCopy& file) {
    constexpr int64_t kPartBytes = 8 << 20;
    ReadSums sums(SourceChecksum(file), {{0, file.source.bytes}});

    const std::unique_ptr<PendingFile> object = to_.Begin(file.to, {}, file.source.bytes);
    pool_.ForEach(sums.ranges, [&](size_t item) {
      const Allowance::Share memory =
          pool_.TakeMemory(std::min(file.source.bytes, kPartBytes) + ChunkBytes(file.source.bytes));
      Pump(file, sums, item, *object);
      object->Close();
    });
    CheckWhatWasRead(file, sums);
    std::string asked = AskedChecksum(file, sums);
    std::ignore = object->Commit(MoveRule::kOverwrite);
    return asked;
  }

  std::string CopyInRanges(const FileCopy& file) {
    const int64_t bytes = file.source.bytes;
    const std::string aside = PendingPathBeside(file.to);
    const std::unique_ptr<RangedFile> target =
        to_.CreateInRanges(aside, DetailsAtCreation(file.source, file.existing, options_.preserved), bytes);
    const std::string checksum = SourceChecksum(file);
    const auto part_bytes = [](const std::string& sum) { return sum.empty() ? 1 : Digest::Like(sum)->part_bytes(); };
    const bool large = pool_.Cut(bytes, {part_bytes(checksum)}).size() > 1;
    ReadSums sums(checksum, pool_.Cut(bytes, {part_bytes(checksum), part_bytes(file.checksum),
                                              large ? target->step_bytes() : 0}));
    pool_.ForEach(sums.ranges, [&](size_t item) {
      const ByteRange range = sums.ranges[item];
      const Allowance::Share memory = pool_.TakeMemory(ChunkBytes(range.bytes));
      retrier_([&] {
        const std::unique_ptr<OutputStream> out = target->OpenRange(range.offset, range.bytes);
        Pump(file, sums, item, *out);
        out->Rest();
      });
    });
    CheckWhatWasRead(file, sums);
    std::string asked = AskedChecksum(file, sums);
    target->Finish();
    landing_.Add(aside, file);
    return asked;
  }

  static std::string AskedChecksum(const FileCopy& file, ReadSums& sums) {
    if (file.checksum.empty()) return "";
    std::string found = JoinDigests(sums.asked);
    if (file.checksum.contains(':') && found != file.checksum)
      throw Error(ErrorKind::kSource, file.from + " does not have the checksum that is listed for it");
    return found;
  }

  int64_t ChunkBytes(int64_t bytes) const { return std::min(bytes, pool_.ChunkBytes(from_)); }

  void Pump(const FileCopy& file, ReadSums& sums, size_t item, OutputStream& out) {
    std::optional<Digest>& like_source = sums.like_source[item];
    like_source = Digest::Like(sums.expected);
    std::optional<Digest> fastest = like_source ? std::optional(Digest::Fastest()) : std::nullopt;
    std::optional<Digest>& asked = sums.asked[item];
    asked = Digest::Like(file.checksum);
    RangeReader reader(pool_, Source(file), sums.ranges[item], pool_.ChunkBytes(from_), RangeReader::Purpose::kCopy);
    for (std::string_view chunk; !(chunk = reader.Next()).empty();) {
      if (like_source) like_source->Add(chunk);
      if (fastest) fastest->Add(chunk);
      if (asked) asked->Add(chunk);
      out.Append(chunk);
      progress_.bytes += std::ssize(chunk);
    }
    if (fastest) sums.fastest[item] = fastest->Finish();
  }

  void CheckWhatWasRead(const FileCopy& file, ReadSums& sums) {
    if (!sums.expected.empty() && JoinDigests(sums.like_source) == sums.expected) {
      misses_ = 0;
      return;
    }
    const std::optional<Entry> now = from_.Stat(file.from);
    if (!now || now->bytes != file.source.bytes || now->version != file.source.version) {
      throw Error(ErrorKind::kSource, Formatted("{} changed while it was being copied", file.from))
          .WithHint("run this again when its writer has finished");
    }
    if (sums.expected.empty()) return;
    // Either the bytes were damaged on their way, or the checksum is of something else. Reading again tells which.
    pool_.ForEach(sums.ranges, [&](size_t item) {
      Digest again = Digest::Fastest();
      ReadInto(pool_, Source(file), sums.ranges[item], again);
      if (again.Finish() != sums.fastest[item]) throw PassingError(file.from + " reads differently each time");
    });
    ++misses_;
  }

  Store& from_;
  Store& to_;
  const CopyOptions& options_;
  RangePool& pool_;
  CopyProgress& progress_;
  Retrier retrier_;
  Landing landing_;
  std::atomic<int> misses_ = 0;
};

}  // namespace

CopyResult CopyFiles(Store& from, Store& to, std::span<const FileCopy> files, const CopyOptions& options,
                     CopyProgress& progress, const CancelToken& cancel) {
  CheckPreservable(options.preserved, from.capabilities(), to.capabilities());
  int64_t total_bytes = 0;
  for (const FileCopy& file : files) total_bytes += file.source.bytes;
  progress.expected_bytes += total_bytes;
  // The large go first, so that none is left to run alone at the end. The small keep their directories' order.
  std::vector<size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t item) { return files[item].source.bytes >> 20; });

  CancelToken stop(&cancel);
  const size_t workers = ChooseWorkers(from, to, options);
  RangePool pool(options, workers, total_bytes, stop);
  Copier copier(from, to, options, pool, progress, stop);
  CopyResult result{std::vector<CopyOutcome>(files.size())};
  std::mutex mutex;
  ForEachInParallel(files.size(), workers, [&](size_t turn, size_t) {
    const size_t item = order[turn];
    try {
      stop.ThrowIfCancelled();
      std::string checksum;
      result.outcomes[item] = copier.Settle(files[item], checksum);
      const std::scoped_lock lock(mutex);
      if (!checksum.empty()) result.checksums.emplace(item, std::move(checksum));
    } catch (Error& error) {
      // The failure that stopped this one is the one to report.
      if (error.kind() == ErrorKind::kCancelled) return;
      error.AddContext("copying to " + files[item].to);
      const bool general = error.kind() == ErrorKind::kConnection || dynamic_cast<PassingError*>(&error) != nullptr;
      const std::scoped_lock lock(mutex);
      if (general || result.failures.size() >= options.most_failures) {
        stop.Cancel();
        throw;
      }
      result.outcomes[item] = CopyOutcome::kFailed;
      result.failures.emplace(item, error);
    }
  });
  cancel.ThrowIfCancelled();
  result.warnings = copier.Finish();
  return result;
}

}  // namespace penstock
