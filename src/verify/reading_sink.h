#pragma once

#include <functional>

#include "core/sink.h"

namespace penstock {

// A sink that stores nothing, and leaves each step to a function.
class ReadingSink final : public Sink {
 public:
  struct Steps {
    std::function<std::vector<std::optional<Type>>(const Schema&)> accept;
    std::function<std::unique_ptr<Writer>(const Schema&)> open;
    std::function<void(const TableName&)> name = [](const TableName&) {};
    bool skipped = false;
  };

  explicit ReadingSink(Steps steps) : steps_(std::move(steps)) {}

  void SuggestName(const TableName& name) override { steps_.name(name); }
  bool already_done() const override { return steps_.skipped; }
  std::vector<std::optional<Type>> Accept(const Schema& schema) override { return steps_.accept(schema); }
  BatchLimits batch_limits(int /*lanes*/) const override { return {}; }
  std::unique_ptr<Writer> OpenWriter(const Schema& schema, int /*lanes*/, const CancelToken& /*cancel*/) override {
    return steps_.open(schema);
  }
  Published Commit(Receipt /*receipt*/) override { return {}; }

 private:
  Steps steps_;
};

}  // namespace penstock
