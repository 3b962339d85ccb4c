#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace penstock {

// The settings of core-site.xml and hdfs-site.xml in HADOOP_CONF_DIR, or else in HADOOP_HOME's etc/hadoop. Hadoop's own
// defaults are not among them. Whatever is malformed is a usage error.
class HadoopConfig {
 public:
  static HadoopConfig Load();

  // With each ${name} and ${env.NAME} filled in. Empty if it is not set.
  std::string Get(const std::string& name) const;
  std::vector<std::string> GetList(const std::string& name) const;
  // A number, which may end in k, m, g or t.
  std::optional<int64_t> GetNumber(const std::string& name, int base = 10) const;

 private:
  void Read(const std::string& path, int depth);

  std::map<std::string, std::string> values_;
  std::set<std::string> final_;
};

}  // namespace penstock
