#include "store/hdfs/hadoop_config.h"

#include <charconv>
#include <filesystem>
#include <pugixml.hpp>

#include "core/environment.h"
#include "core/formatted.h"
#include "core/text.h"

namespace penstock {

HadoopConfig HadoopConfig::Load() {
  HadoopConfig config;
  std::optional<std::string> directory = Environment("HADOOP_CONF_DIR");
  std::error_code ignored;
  if (directory && !std::filesystem::is_directory(*directory, ignored)) {
    throw Error(ErrorKind::kUsage, Formatted("HADOOP_CONF_DIR is {}, which is no directory", Excerpt(*directory)))
        .WithHint("set it to the one that holds hdfs-site.xml, or unset it");
  }
  if (!directory)
    directory = Environment("HADOOP_HOME").transform([](const auto& home) { return home + "/etc/hadoop"; });
  if (!directory) return config;
  for (const char* name : {"/core-site.xml", "/hdfs-site.xml"}) {
    if (std::filesystem::exists(*directory + name, ignored)) config.Read(*directory + name, 0);
  }
  return config;
}

void HadoopConfig::Read(const std::string& path, int depth) {
  constexpr int kMaxDepth = 4;
  if (depth > kMaxDepth) throw Error(ErrorKind::kUsage, Formatted("{} is included too deeply", path));
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_file(path.c_str()); !result) {
    throw Error(ErrorKind::kUsage,
                Formatted("cannot read {}: {} (at byte {})", path, result.description(), result.offset));
  }
  for (const pugi::xml_node node : document.document_element()) {
    if (std::string_view(node.name()).ends_with(":include")) {
      const auto included = std::filesystem::path(path).parent_path() / node.attribute("href").value();
      std::error_code ignored;
      // What it holds is a fallback, which says that the file may be missing.
      if (node.first_child().empty() || std::filesystem::exists(included, ignored)) Read(included, depth + 1);
    }
    const auto field = [&](const char* name) {
      return std::string(Trim(node.child(name).empty() ? node.attribute(name).value() : node.child_value(name)));
    };
    if (std::string_view(node.name()) != "property" || final_.contains(field("name"))) continue;
    values_[field("name")] = field("value");
    if (field("final") == "true") final_.insert(field("name"));
  }
}

std::string HadoopConfig::Get(const std::string& name) const {
  constexpr int kMaxSubstitutions = 20;
  const auto raw = [&](const std::string& key) {
    if (key.starts_with("env.")) return Environment(key.c_str() + 4).value_or("");
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
  };
  std::string value = raw(name);
  for (int done = 0; done < kMaxSubstitutions; ++done) {
    const size_t start = value.rfind("${");
    const size_t end = value.find('}', start);
    if (end == std::string::npos) return value;
    const std::string inner = value.substr(start + 2, end - start - 2);
    if (raw(inner).empty())
      throw Error(ErrorKind::kUsage, Formatted("Hadoop's {} needs {}, which is not set", name, Excerpt(inner)));
    value.replace(start, end + 1 - start, raw(inner));
  }
  throw Error(ErrorKind::kUsage, Formatted("Hadoop's {} is defined by itself", name));
}

std::vector<std::string> HadoopConfig::GetList(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::string& item : SplitAt(Get(name), ',')) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return items;
}

std::optional<int64_t> HadoopConfig::GetNumber(const std::string& name, int base) const {
  const std::string text = Lower(Get(name));
  if (text.empty()) return std::nullopt;
  const size_t unit = std::string_view("kmgt").find(text.back()) + 1;
  const char* const end = text.data() + text.size() - (unit > 0 ? 1 : 0);
  int64_t number = -1;
  if (std::from_chars(text.data(), end, number, base).ptr != end || number < 0 || number > (INT64_MAX >> (10 * unit)))
    throw Error(ErrorKind::kUsage, Formatted("Hadoop's {} must be a number, not {}", name, Excerpt(text)));
  return number << (10 * unit);
}

}  // namespace penstock
