#include "catalog/hive_names.h"

#include <simdutf.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <map>
#include <set>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

constexpr size_t kLongestName = 128;

bool IsWordCharacter(char c) { return c == '_' || IsDigit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

std::string Mended(std::string_view name) {
  std::string mended;
  for (const char c : Lower(name.substr(0, kLongestName - 8))) {
    if (IsWordCharacter(c) || !mended.ends_with('_')) mended += IsWordCharacter(c) ? c : '_';
  }
  while (mended.ends_with('_')) mended.pop_back();
  return mended.empty() || IsDigit(mended.front()) || mended.front() == '_' ? 'c' + mended : mended;
}

// Empty if there is nothing wrong with it.
std::string_view FaultOf(const std::string& name, std::string_view format) {
  if (CountCharacters(name) > kLongestName) return "is longer than 128 characters";
  if (name.find_first_of(".:,") != std::string::npos || name.contains("${")) return "has a dot, colon, comma or ${";
  if (Trim(name) != name) return "starts or ends with a blank";
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == 0x7f; })) return "has a control character";
  // Hive spells the schema of such a file as text, with no quotes, and parses it again.
  if (format == "parquet" && name.find_first_of(" ;{}()=") != std::string::npos)
    return "has a blank or one of ;{}()=, which Hive cannot read from Parquet";
  if (format == "avro" && (!IsPlainHiveName(name) || IsDigit(name.front()))) return "is no name to Avro";
  return "";
}

// A type's text has no quotes in the metastore.
bool HasSoundFields(const Type& type) {
  std::set<std::string> seen;
  const auto sound = [&](const std::string& name) { return IsPlainHiveName(name) && seen.insert(Lower(name)).second; };
  return std::ranges::all_of(type.names, sound) && std::ranges::all_of(type.children, HasSoundFields);
}

std::string ShellWord(const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return IsWordCharacter(c) || c == '=' || c == ','; })) return text;
  return '\'' + Join(SplitAt(text, '\''), "'\\''") + '\'';
}

}  // namespace

std::string HiveName(std::string_view name) {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (kUnicode == nullptr || !IsUtf8(name)) return Lower(name);
  std::u32string letters(name.size(), 0);
  letters.resize(simdutf::convert_valid_utf8_to_utf32(name.data(), name.size(), letters.data()));
  for (char32_t& letter : letters) letter = towlower_l(letter, kUnicode);
  std::string lower(4 * letters.size(), '\0');
  lower.resize(simdutf::convert_valid_utf32_to_utf8(letters.data(), letters.size(), lower.data()));
  return lower;
}

bool IsPlainHiveName(std::string_view name) { return !name.empty() && std::ranges::all_of(name, IsWordCharacter); }

void CheckHiveName(const std::string& name, std::string_view noun, std::string_view way) {
  if (IsPlainHiveName(name) && name.size() <= kLongestName) return;
  throw Error(ErrorKind::kData, Formatted("Hive takes up to 128 letters, digits and _ in the name of a {}, and not {}",
                                          noun, Excerpt(name)))
      .WithHint(Formatted("{} {}", way, Mended(name)));
}

void CheckHiveTables(const std::vector<std::string>& names) {
  std::map<std::string, std::string> first;
  std::vector<std::string> faults;
  for (const std::string& name : names) {
    const auto [twin, added] = first.emplace(HiveName(name), name);
    if (!IsPlainHiveName(name) || name.size() > kLongestName) {
      faults.push_back(Excerpt(name) + " is not up to 128 letters, digits and _");
    } else if (!added) {
      faults.push_back(Formatted("{} is the same as {} in lower case", Excerpt(name), Excerpt(twin->second)));
    }
  }
  if (faults.empty()) return;
  throw Error(ErrorKind::kData, "Hive cannot take these table names: " + Join(faults, "; "))
      .WithHint("leave those out with --exclude, and copy each by itself, with --to-table");
}

void CheckHiveColumns(const Schema& schema, std::string_view format) {
  std::set<std::string> taken;
  for (const Column& column : schema.columns) taken.insert(HiveName(column.name));
  std::map<std::string, std::string> first;
  std::vector<std::string> faults;
  std::vector<std::string> renames;
  bool fields = false;
  for (const Column& column : schema.columns) {
    if (!format.empty() && !HasSoundFields(column.type)) {
      faults.push_back(Formatted("the fields of {} are not all distinct words", Excerpt(column.name)));
      fields = true;
    }
    std::string fault(format.empty() ? "" : FaultOf(column.name, format));
    const auto [twin, added] = first.emplace(HiveName(column.name), column.name);
    if (fault.empty() && !added) fault = Formatted("is the same as {} in lower case", Excerpt(twin->second));
    if (fault.empty()) continue;
    faults.push_back(Excerpt(column.name) + ' ' + fault);
    std::string name = Mended(column.name);
    for (int number = 2; !taken.insert(name).second; ++number) name = Formatted("{}_{}", Mended(column.name), number);
    renames.push_back((IsPlainHiveName(column.name) ? column.name : Quote(column.name, '"')) + '=' + name);
  }
  if (faults.empty()) return;
  std::vector<std::string> hints;
  if (!renames.empty()) hints.push_back("add --rename " + ShellWord(Join(renames, ",")));
  if (fields) hints.emplace_back("--cast COLUMN=string keeps such fields, as JSON");
  throw Error(ErrorKind::kData, "Hive cannot take these column names: " + Join(faults, "; "))
      .WithHint(Join(hints, "; "));
}

}  // namespace penstock
