#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

// The kind decides the exit status.
enum class ErrorKind : uint8_t {
  kUsage,        // The command asks for something that cannot be done as written.
  kConnection,   // A server could not be reached, refused the login, or went away.
  kBusy,         // A lock could not be had in time.
  kSource,       // The source refused a request or gave a malformed answer.
  kData,         // A value has no place in the target.
  kDestination,  // The destination is not in a state that allows the write.
  kIo,           // A file operation failed.
  kCancelled,
};

// Where a row is, counting from 0.
struct RowPlace {
  size_t split = 0;
  int64_t row = 0;
};

// The one exception that penstock throws. No part of it may hold a password.
class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string message) : kind_(kind), message_(std::move(message)) {}

  // Says what was being done. Inner layers add theirs first.
  Error&& WithContext(std::string context) && {
    AddContext(std::move(context));
    return std::move(*this);
  }
  void AddContext(std::string context) { context_.push_back(std::move(context)); }

  // Says what the user can do about it.
  Error&& WithHint(std::string hint) && {
    hint_ = std::move(hint);
    return std::move(*this);
  }

  // The row at fault, for the engine to put into words.
  void set_row(RowPlace row) { row_ = row; }
  const std::optional<RowPlace>& row() const { return row_; }

  const char* what() const noexcept override { return message_.c_str(); }
  ErrorKind kind() const { return kind_; }
  const std::vector<std::string>& context() const { return context_; }
  const std::string& hint() const { return hint_; }

 private:
  ErrorKind kind_;
  std::string message_;
  std::vector<std::string> context_;
  std::string hint_;
  std::optional<RowPlace> row_;
};

}  // namespace penstock
