#pragma once

#include <span>

#include "migrate/conversion.h"
#include "migrate/migration.h"
#include "migrate/part_plan.h"

namespace penstock {

// Compares, brings and exchanges the files of many parts of one table at a time. Each step passes over the parts that
// are no longer going, and a failure that concerns only one part becomes its error.
class PartFiles {
 public:
  // The references must outlive it.
  PartFiles(const Migration& migration, std::shared_ptr<Store> target, CopyProgress& progress,
            const CancelToken& cancel)
      : migration_(migration), target_(std::move(target)), progress_(progress), cancel_(cancel) {}

  // Calls `work` with several parts at once.
  void ForEach(std::span<PartMove> parts, size_t at_once, const std::function<void(PartMove&)>& work) const;

  void ListThere(PartMove& part) const;
  // Reads as little of the uncertain files as their stores allow.
  void Compare(std::span<PartMove> parts, const Ledger& ledger) const;
  // Into each part's staged directory.
  void Convert(std::span<PartMove> parts, const Conversion& conversion, std::vector<std::string>& warnings) const;
  // Into that too if it has one, or else into its place.
  void Copy(std::span<PartMove> parts, std::vector<std::string>& warnings) const;
  // Removes what must go, moves what was staged into place, and notes the stamps of what is then there.
  void Exchange(std::span<PartMove> parts) const;

 private:
  struct Wanted {
    PartMove* part;
    std::string name;
    FileCopy copy;
  };

  // Calls `done` for each file that did not fail.
  std::set<std::string> Run(
      std::vector<Wanted> files, CopyOptions options, CopyProgress& progress,
      const std::function<void(const Wanted&, CopyOutcome, const std::string& checksum)>& done) const;
  void MakeDirectoriesFor(const std::set<std::string>& directories) const;
  void MoveIn(std::span<PartMove> parts) const;
  void RemoveOld(const PartMove& part) const;
  void NoteStamps(PartMove& part) const;

  const Migration& migration_;
  std::shared_ptr<Store> target_;
  CopyProgress& progress_;
  const CancelToken& cancel_;
};

}  // namespace penstock
