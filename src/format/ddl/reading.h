#pragma once

#include "format/ddl/dialect.h"
#include "format/ddl/script.h"

namespace penstock {

// How much a script speaks against a dialect.
enum class Doubt : uint8_t {
  kNone,
  kUnusual,    // It has types that its own tools do not write, or statements that are another's.
  kUndefined,  // Its types could be the user's own, or anything at all.
  kImpossible,
};

// A script as one dialect takes it.
struct Reading {
  const DdlDialect* dialect;
  std::vector<ScriptTable> tables{};
  std::optional<Error> error{};  // Then there are no tables.
  bool marked = false;           // It has a thing that only this dialect has.
  Doubt doubt = Doubt::kNone;
  std::optional<Error> objection{};  // The first type that raised the most doubt.
  int64_t progress = 0;              // Where the error was found, in tokens; or the objection, in lines.
};

Reading ReadAs(const DdlDialect& dialect, InputFile& file, const DeclarationMapper& map, const CancelToken& cancel);

}  // namespace penstock
