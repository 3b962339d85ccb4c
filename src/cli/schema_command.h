#pragma once

#include <string>

#include "cli/arguments.h"
#include "engine/job.h"
#include "format/common/read_log.h"
#include "lake/file_source.h"

// `penstock schema`, for each kind of place. The job has the command's options.
namespace penstock {

class Catalog;

// Whether the file at `path` is to be read as SQL, or as a format file.
bool IsScript(const Arguments& arguments, const std::string& path);

void ShowScriptSchema(const Arguments& arguments, const std::string& path, const CancelToken& cancel);
void ShowDatabaseSchema(const Arguments& arguments, Job job, const CancelToken& cancel);
void ShowCatalogSchema(const Arguments& arguments, Job job, Catalog& catalog, const CancelToken& cancel);
// `log` is that of the origin's formats.
void ShowFilesSchema(const Arguments& arguments, Job job, const FileOrigin& origin, const ReadLog& log,
                     const CancelToken& cancel);

}  // namespace penstock
