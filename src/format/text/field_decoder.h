#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/column_builder.h"
#include "format/text/row_splitter.h"
#include "format/text/seen_places.h"
#include "format/text/spellings.h"

namespace penstock {

// One column's cells among those of whole rows.
struct CellColumn {
  const char* text;
  const Cell* first;
  size_t stride;
  size_t rows;

  Cell operator[](size_t row) const { return first[row * stride]; }
};

// Turns the fields of one column into values of whatever type its builder has been given.
//
// Where that type is fixed, a field is only a spelling, and 007 is seven. Where it is a guess, a field counts as a
// number only if it is written as numbers are, so that any other widens the column to text.
class FieldDecoder {
 public:
  // The dialect must outlive it, and so must `places`, which is for a column whose type is a guess.
  FieldDecoder(const TextDialect& dialect, FieldStyle style, SeenPlaces* places = nullptr)
      : dialect_(&dialect), style_(style), places_(places) {}

  // Returns the bytes of the strings. Throws if a value could be read in two ways.
  size_t Decode(CellColumn cells, ColumnBuilder& out);

 private:
  // `parse` takes what is plainly of the type, and leaves all else to Append().
  template <class T, class Parse>
  void DecodeFixed(CellColumn cells, ColumnBuilder& out, Parse parse);
  template <class T>
  void DecodeNumbers(CellColumn cells, ColumnBuilder& out);
  size_t DecodeStrings(CellColumn cells, ColumnBuilder& out);

  void Append(const char* text, Cell cell, ColumnBuilder& out);
  Value Interpret(std::string_view text, const Type& type);
  Value InterpretNumber(std::string_view text, const Type& type);
  Value InterpretTime(std::string_view text, const Type& type);
  Value InterpretBytes(std::string_view text);

  Value InterpretHiveNested(std::string_view text, const Type& type, int depth);
  std::string_view Unescape(std::string_view text);
  std::string_view Keep(std::string text) { return kept_text_.emplace_back(std::move(text)); }

  const TextDialect* dialect_;
  FieldStyle style_;
  SeenPlaces* places_;
  uint64_t good_ways_ = 0;  // Those that `places_` has taken from this decoder.
  const Column* column_ = nullptr;
  bool fixed_ = false;
  // What the value being appended points to.
  std::deque<std::string> kept_text_;
  ValueArena arena_;
};

}  // namespace penstock
