#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "engine/job.h"

// What the commands print. Results and JSON go to standard output; warnings, summaries and errors to standard error.
namespace penstock {

// Names come from databases and directories, and must not be able to steer the terminal.
std::string Printable(std::string text);

void PrintCopyReport(const Arguments& arguments, const Report& report, double seconds);
void PrintSchemas(const Arguments& arguments, const Report& report);
void PrintStatements(const Arguments& arguments, const std::vector<std::string>& statements);
// `key` names it in JSON.
void PrintFile(const Arguments& arguments, const std::string& key, const std::string& text);
void PrintTableWarnings(const Report& report);
void PrintListings(const Arguments& arguments, const std::vector<Listing>& listings);
// The first row is the heading. Columns from `first_right` on are aligned to the right.
void PrintTable(const std::vector<std::vector<std::string>>& rows, size_t first_right);

// With its context, and without its hint.
std::string DescribeError(const Error& error);
void PrintError(const Error& error);

}  // namespace penstock
