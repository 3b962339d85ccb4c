#include "cli/sync_command.h"

#include <array>
#include <nlohmann/json.hpp>
#include <print>

#include "address/config.h"
#include "cli/job_options.h"
#include "cli/output.h"
#include "cli/places.h"
#include "cli/terminal.h"
#include "core/formatted.h"
#include "core/text.h"
#include "sync/sync.h"

namespace penstock {
namespace {

Preserved ParsePreserved(const Arguments& arguments) {
  const std::vector<std::string> names = {"block-size", "replication", "permissions", "owner", "group", "times"};
  constexpr std::array kFields = {&Preserved::block_size, &Preserved::replication, &Preserved::permissions,
                                  &Preserved::owner,      &Preserved::group,       &Preserved::times};
  Preserved preserved;
  for (const std::string& list : arguments.sync.preserve) {
    for (const std::string& name : SplitList(list)) preserved.*kFields.at(RequireName(name, names, "detail")) = true;
  }
  if ((preserved.block_size && !arguments.block_size.empty()) || (preserved.replication && arguments.replication))
    throw Error(ErrorKind::kUsage, "a block size or a replication cannot be both given and preserved");
  return preserved;
}

SyncOptions SyncOptionsFrom(const Arguments& arguments, size_t memory_bytes) {
  const SyncArguments& given = arguments.sync;
  if (given.max_deletes && !given.deletes) throw Error(ErrorKind::kUsage, "--max-delete needs --delete");
  return {.copy = CopyOptionsFrom(arguments, memory_bytes),
          .filter = PathFilter(given.included, given.excluded),
          .links = static_cast<LinkRule>(RequireName(given.links, {"refuse", "follow", "skip"}, "--links rule")),
          .deletes = given.deletes,
          .max_deletes = given.max_deletes,
          .listing_bytes = memory_bytes / 8};
}

Location OpenSyncPlace(const std::string& place, Config& config, Stores& stores) {
  const Address address = ResolveAddress(place, config);
  const auto* const files = std::get_if<FilesAddress>(&address);
  if (files == nullptr || files->path == "-")
    throw Error(ErrorKind::kUsage, "sync is for files and directories").WithHint("`penstock copy` moves rows");
  return stores.Open(files->path);
}

void PrintSyncSummary(const Arguments& arguments, const SyncReport& report, const std::string& route, double seconds) {
  std::println(stderr, "{} {} ({}) {}{}.", arguments.dry_run ? "Would copy" : "Copied",
               FormatCount(report.copied, "file"), FormatBytes(static_cast<double>(report.bytes)), Printable(route),
               arguments.dry_run ? "" : Formatted(" in {:.2f} s", seconds));
  const auto line = [](std::string_view what, int64_t count, std::string_view noun) {
    if (count > 0) std::println(stderr, "  {:10} {}", what, FormatCount(count, noun));
  };
  line("unchanged", report.unchanged, "file");
  line(arguments.dry_run ? "to update" : "updated", report.updated, "file");
  line(arguments.dry_run ? "to delete" : "deleted", report.deleted, "file");
  line("skipped", report.skipped_links, "link");
}

}  // namespace

CopyOptions CopyOptionsFrom(const Arguments& arguments, size_t memory_bytes) {
  const SyncArguments& given = arguments.sync;
  const size_t comparison = RequireName(given.compare, {"contents", "time", "size", "nothing"}, "--compare rule");
  // A quarter of the memory is the stores'.
  return {.comparison = static_cast<Comparison>(comparison),
          .preserved = ParsePreserved(arguments),
          .workers = static_cast<size_t>(arguments.workers),
          .buffer_bytes = memory_bytes / 4,
          .bytes_per_second = given.bandwidth.empty() ? 0 : ParseSizeAtLeast(given.bandwidth, "--bandwidth", 1024),
          .dry_run = arguments.dry_run};
}

std::string DescribeCopyProgress(const CopyProgress& progress, double seconds) {
  const auto expected = static_cast<double>(progress.expected_bytes);
  const double done = std::min(static_cast<double>(progress.bytes), expected);
  return Formatted("{} of {}  {}/s", FormatBytes(done), FormatBytes(expected), FormatBytes(done / seconds));
}

void RunSyncCommand(const Arguments& arguments, const CancelToken& cancel) {
  using Json = nlohmann::ordered_json;
  const Stopwatch running;
  const size_t memory_bytes = ParseMemory(arguments);
  SyncOptions options = SyncOptionsFrom(arguments, memory_bytes);
  Config config(arguments.config);
  Stores stores(StoreOptionsFor(config, memory_bytes, cancel, ParseLayout(arguments)));
  const Location from = OpenSyncPlace(arguments.source, config, stores);
  const Location to = OpenSyncPlace(arguments.destination, config, stores);
  CheckLayoutApplies(arguments, *to.store);

  CopyProgress progress;
  const bool lists = arguments.dry_run || arguments.sync.verbose;
  std::optional<ProgressDisplay> display(std::in_place, arguments.quiet || lists,
                                         [&](double seconds) { return DescribeCopyProgress(progress, seconds); });
  Json changes = Json::array();
  options.note = [&](const SyncChange& change) {
    if (lists && arguments.json)
      changes.push_back({{"action", change.action}, {"path", change.path}, {"bytes", change.bytes}});
    if (lists && !arguments.json) std::println("{:7} {}", change.action, Printable(change.path));
  };
  SyncReport report;
  try {
    report = RunSync({from.store.get(), from.path}, {to.store.get(), to.path}, options, progress, cancel);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled || arguments.dry_run) throw;
    throw Error(ErrorKind::kIo, "interrupted; the files that were finished stay").WithHint("run this again to go on");
  }
  display.reset();

  for (const std::string& warning : report.warnings) std::println(stderr, "penstock: warning: {}", warning);
  if (arguments.json) {
    Json json = {{"files", report.copied},       {"bytes", report.bytes},       {"unchanged", report.unchanged},
                 {"updated", report.updated},    {"deleted", report.deleted},   {"skipped", report.skipped_links},
                 {"seconds", running.seconds()}, {"warnings", report.warnings}, {"dry_run", arguments.dry_run}};
    if (lists) json["changes"] = std::move(changes);
    std::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  if (!arguments.quiet)
    PrintSyncSummary(arguments, report, Formatted("from {} to {}", from.path, to.path), running.seconds());
}

}  // namespace penstock
