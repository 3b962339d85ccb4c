#pragma once

#include <exception>
#include <memory>
#include <new>

#include "core/error.h"
#include "core/formatted.h"
#include "format/format.h"

namespace parquet {
class FileMetaData;
}

namespace penstock {

struct ParquetFooter {
  std::shared_ptr<parquet::FileMetaData> metadata;
  FileSummary summary;
};

// Throws Error if the file is not Parquet, is cut short, or contradicts itself.
ParquetFooter ReadParquetFooter(InputFile& file);

// Returns what `work` does. Whatever libparquet throws becomes an Error that says that this part is damaged.
template <class Work>
auto BlamingDamage(std::string_view part, Work work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::kData, Formatted("its Parquet {} is damaged: {}", part, error.what()));
  }
}

}  // namespace penstock
