#pragma once

#include <string>
#include <vector>

namespace penstock {

// KEY=value;KEY={value with ; and }}};... The driver gets it as it was typed.
class OdbcConnectionString {
 public:
  // Throws a usage error that quotes nothing, since a mistyped password may be anywhere in the text.
  explicit OdbcConnectionString(std::string text);

  const std::string& text() const { return text_; }

  // Takes the passwords, tokens and secrets out of a driver's message.
  std::string Hide(std::string message) const;

 private:
  std::string text_;
  std::vector<std::string> secrets_;
};

}  // namespace penstock
