#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock {

// A parser of ours. Whatever the bytes, `run` must return or throw Error, soon and in little memory.
struct FuzzTarget {
  std::string name;
  std::function<void(std::string_view)> run;
  std::vector<std::string> seeds;  // It takes each without an error.
};

std::vector<FuzzTarget> FuzzTargets();

}  // namespace penstock
