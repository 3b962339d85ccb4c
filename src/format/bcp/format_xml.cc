// The XML form of format file: a RECORD of FIELDs, and a ROW of the COLUMNs that they go into.

#include <algorithm>
#include <array>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "core/formatted.h"
#include "core/text.h"
#include "format/bcp/format_terms.h"

namespace penstock {
namespace {

// A field's xsi:type is one of these, in the order of FieldForm, and then Fixed, Prefix or Term.
constexpr std::array<std::string_view, 3> kFormNames = {"Native", "Char", "NChar"};

std::string_view LocalName(std::string_view name) { return name.substr(name.find(':') + 1); }

class Attributes {
 public:
  // One that is misspelled must not pass for one that is left out.
  Attributes(const pugi::xml_node& element, const std::vector<std::string>& known) : element_(element.name()) {
    for (const pugi::xml_attribute& attribute : element.attributes()) {
      if (std::string_view(attribute.name()).starts_with("xmlns")) continue;
      values_[known[RequireName(LocalName(attribute.name()), known, "attribute", ErrorKind::kSource)]] =
          attribute.value();
    }
  }

  std::string Text(const std::string& name) const { return values_.contains(name) ? values_.at(name) : ""; }
  std::string Require(const std::string& name) const {
    if (Text(name).empty()) throw Error(ErrorKind::kSource, Formatted("the {} needs a {}", element_, name));
    return Text(name);
  }
  std::optional<size_t> Figure(const std::string& name) const {
    return values_.contains(name) ? std::optional(ReadFigure(Text(name), name, UINT32_MAX)) : std::nullopt;
  }

 private:
  std::string element_;
  std::map<std::string, std::string> values_;
};

class XmlParser {
 public:
  explicit XmlParser(std::string_view text) : text_(text) {}

  BcpRecord Parse() && {
    pugi::xml_document document;
    // A tab that is typed into a terminator stays one.
    const pugi::xml_parse_result parsed = document.load_buffer(
        text_.data(), text_.size(), pugi::parse_default & ~pugi::parse_wconv_attribute, pugi::encoding_utf8);
    if (!parsed) {
      throw Error(ErrorKind::kSource, Formatted("it is not XML: {}", Lower(parsed.description())))
          .WithContext(LineAt(parsed.offset));
    }
    const pugi::xml_node root = document.document_element();
    if (LocalName(root.name()) != "BCPFORMAT")
      throw Error(ErrorKind::kSource, "a format file's root is BCPFORMAT, not " + Excerpt(root.name()));
    TakeEach(root, "RECORD", "FIELD", &XmlParser::TakeField);
    TakeEach(root, "ROW", "COLUMN", &XmlParser::TakeColumn);
    return std::move(record_);
  }

 private:
  std::string LineAt(ptrdiff_t offset) const {
    return Formatted("line {}", std::ranges::count(text_.substr(0, std::max<ptrdiff_t>(offset, 0)), '\n') + 1);
  }

  void TakeEach(const pugi::xml_node& root, std::string_view parent, std::string_view name,
                void (XmlParser::*take)(const pugi::xml_node&)) {
    const pugi::xml_node list =
        root.find_child([&](const pugi::xml_node& child) { return LocalName(child.name()) == parent; });
    if (!list) throw Error(ErrorKind::kSource, Formatted("it has no {}", parent));
    for (const pugi::xml_node& element : list.children()) {
      if (element.type() != pugi::node_element) continue;
      try {
        if (LocalName(element.name()) != name)
          throw Error(ErrorKind::kSource, Formatted("expected a {}, not {}", name, Excerpt(element.name())));
        (this->*take)(element);
      } catch (Error& error) {
        error.AddContext(LineAt(element.offset_debug()));
        throw;
      }
    }
  }

  void TakeField(const pugi::xml_node& element) {
    const Attributes given(element, {"ID", "type", "LENGTH", "PREFIX_LENGTH", "MAX_LENGTH", "COLLATION", "TERMINATOR"});
    if (record_.fields.size() == kMostBcpFields)
      throw Error(ErrorKind::kSource, "it has more than " + FormatCount(kMostBcpFields, "field"));
    if (!ids_.emplace(given.Require("ID"), record_.fields.size()).second)
      throw Error(ErrorKind::kSource, "two fields have the ID " + Excerpt(given.Text("ID")));
    const std::vector<std::string> kinds = {"NativeFixed", "NativePrefix", "CharFixed",   "CharPrefix",
                                            "CharTerm",    "NCharFixed",   "NCharPrefix", "NCharTerm"};
    const std::string& kind = kinds[RequireName(LocalName(given.Require("type")), kinds, "type", ErrorKind::kSource)];
    BcpField& field = record_.fields.emplace_back();
    field.form = static_cast<FieldForm>(
        std::ranges::find_if(kFormNames, [&](std::string_view form) { return kind.starts_with(form); }) -
        kFormNames.begin());
    field.name = given.Text("ID");
    field.collation = given.Text("COLLATION");
    field.length = given.Figure("MAX_LENGTH").value_or(0);
    if (kind.ends_with("Fixed")) field.length = ReadFigure(given.Require("LENGTH"), "LENGTH", UINT32_MAX);
    if (kind.ends_with("Prefix")) field.prefix_bytes = ReadPrefixBytes(given.Require("PREFIX_LENGTH"));
    field.terminator = UnescapeTerm(kind.ends_with("Term") ? given.Require("TERMINATOR") : given.Text("TERMINATOR"));
    if (kind.ends_with("Fixed") && !field.terminator.empty())
      throw Error(ErrorKind::kSource, Formatted("a field that is {} has no TERMINATOR", kind));
  }

  void TakeColumn(const pugi::xml_node& element) {
    const Attributes given(element, {"SOURCE", "NAME", "type", "LENGTH", "PRECISION", "SCALE", "NULLABLE"});
    const auto source = ids_.find(given.Require("SOURCE"));
    if (source == ids_.end()) throw Error(ErrorKind::kSource, "no field has the ID " + Excerpt(given.Text("SOURCE")));
    if (std::ranges::contains(record_.sources, source->second))
      throw Error(ErrorKind::kSource, "two columns come from the field " + Excerpt(source->first));
    BcpField& field = record_.fields[source->second];
    field.name = given.Text("NAME");
    const std::string type(LocalName(given.Text("type")));
    SetFieldType({type, given.Figure("LENGTH"), given.Figure("PRECISION"), given.Figure("SCALE")}, field);
    const std::string nullable = given.Text("NULLABLE");
    const bool not_null = !nullable.empty() && RequireName(nullable, {"YES", "NO"}, "answer", ErrorKind::kSource) == 1;
    AddColumnOf(source->second, not_null, record_);
  }

  std::string_view text_;
  BcpRecord record_;
  std::map<std::string, size_t> ids_;
};

void SetAttribute(pugi::xml_node element, const char* name, const auto& value) {
  element.append_attribute(name).set_value(Formatted("{}", value).c_str());
}

void DescribeField(const BcpField& field, pugi::xml_node element) {
  const char* const bounds = field.has_fixed_width() ? "Fixed" : (field.prefix_bytes > 0 ? "Prefix" : "Term");
  SetAttribute(element, "xsi:type", Formatted("{}{}", kFormNames.at(static_cast<size_t>(field.form)), bounds));
  if (field.prefix_bytes > 0) SetAttribute(element, "PREFIX_LENGTH", field.prefix_bytes);
  if (!field.terminator.empty()) {
    // Here a quote is an entity, and takes no backslash.
    std::vector<std::string> parts = SplitAt(field.terminator, '"');
    for (std::string& part : parts) part = EscapeTerm(part);
    SetAttribute(element, "TERMINATOR", Join(parts, "\""));
  }
  if (field.has_fixed_width()) {
    SetAttribute(element, "LENGTH", field.length);
  } else if (field.length > 0 && field.native_bytes() == 0) {
    SetAttribute(element, "MAX_LENGTH", field.length);
  }
  if (!field.collation.empty()) SetAttribute(element, "COLLATION", field.collation);
}

void DescribeColumn(const TsqlType& type, const Column& column, pugi::xml_node element) {
  SetAttribute(element, "NAME", column.name);
  SetAttribute(element, "xsi:type", TermFor(type));
  if (type.length != TsqlType::kMax) SetAttribute(element, "LENGTH", type.length);
  if (type.wire == TdsType::kDecimal) SetAttribute(element, "PRECISION", type.precision);
  if (type.wire == TdsType::kDecimal || (type.wire >= TdsType::kTime && type.wire <= TdsType::kDatetimeoffset))
    SetAttribute(element, "SCALE", type.scale);
  if (column.not_null) SetAttribute(element, "NULLABLE", "NO");
}

}  // namespace

BcpRecord ParseFormatXml(std::string_view text) { return XmlParser(text).Parse(); }

std::string PrintFormatXml(const BcpRecord& record) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("BCPFORMAT");
  SetAttribute(root, "xmlns", "http://schemas.microsoft.com/sqlserver/2004/bulkload/format");
  SetAttribute(root, "xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance");
  pugi::xml_node fields = root.append_child("RECORD");
  for (size_t id = 1; const BcpField& field : record.fields) {
    const pugi::xml_node element = fields.append_child("FIELD");
    SetAttribute(element, "ID", id++);
    DescribeField(field, element);
  }
  pugi::xml_node columns = root.append_child("ROW");
  for (size_t i = 0; i < record.sources.size(); ++i) {
    const pugi::xml_node element = columns.append_child("COLUMN");
    SetAttribute(element, "SOURCE", record.sources[i] + 1);
    DescribeColumn(record.fields[record.sources[i]].type, record.schema.columns[i], element);
  }
  std::ostringstream text;
  document.save(text, " ");
  return std::move(text).str();
}

}  // namespace penstock
