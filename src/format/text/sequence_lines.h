#pragma once

#include <memory>

#include "format/text/dialect.h"
#include "format/text/sequence_header.h"

namespace penstock {

// A SequenceFile's rows may hold line breaks. They become lines for the one tokenizer by having those escaped, with an
// escape of our own if the dialect has none. This is the dialect of those lines.
TextDialect DialectOfLines(TextDialect rows);
TextDialect DialectOfRows(TextDialect lines);

// A line for each record from the first sync marker at or after `start` to the first at or after `end`. For a `start`
// of 0, from the first record. `file` and `header` must outlive the result.
std::unique_ptr<ByteStream> OpenSequenceLines(InputFile& file, const SequenceHeader& header, const TextDialect& rows,
                                              int64_t start, int64_t end);

}  // namespace penstock
