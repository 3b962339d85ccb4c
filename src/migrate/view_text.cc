#include "migrate/view_text.h"

#include <algorithm>
#include <array>
#include <set>

#include "catalog/hive_names.h"
#include "core/text.h"

namespace penstock {
namespace {

struct QueryToken {
  std::string_view text;
  std::string name{};  // In lower case, if it is a word or a quoted name.
  bool quoted = false;

  bool Is(std::string_view word) const { return !quoted && (name.empty() ? text : name) == word; }
  bool IsAny(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
  }
};

size_t EndOfQuoted(std::string_view query, size_t start) {
  const char quote = query[start];
  for (size_t at = start + 1; at < query.size(); ++at) {
    if (query[at] == '\\' && quote != '`') {
      ++at;
    } else if (query[at] == quote) {
      if (quote != '`' || !query.substr(at + 1).starts_with('`')) return at + 1;
      ++at;
    }
  }
  return query.size();
}

// Leaves out blanks and comments.
std::vector<QueryToken> SplitQuery(std::string_view query) {
  const auto is_letter = [&](size_t at) {
    return at < query.size() && ((query[at] & 0x80) != 0 || IsPlainHiveName(query.substr(at, 1)));
  };
  const auto after = [&](std::string_view mark, size_t at) {
    return std::min(query.find(mark, at + 2), query.size()) + mark.size();
  };
  std::vector<QueryToken> tokens;
  for (size_t at = 0, end = 0; at < query.size(); at = end) {
    const std::string_view rest = query.substr(at);
    end = at + 1;
    if (rest.starts_with("--") || rest.starts_with("/*")) {
      end = after(rest.front() == '-' ? "\n" : "*/", at);
    } else if (std::string_view("'\"`").contains(rest.front())) {
      end = EndOfQuoted(query, at);
      const std::string_view text = query.substr(at, end - at);
      tokens.push_back({text, rest.front() == '`' ? HiveName(Unquote(text, '`')) : "", true});
    } else if (is_letter(at)) {
      while (is_letter(end)) ++end;
      tokens.push_back({rest.substr(0, end - at), HiveName(rest.substr(0, end - at))});
    } else if (!Trim(rest.substr(0, 1)).empty()) {
      tokens.push_back({rest.substr(0, 1)});
    }
  }
  return tokens;
}

class TableRenamer {
 public:
  TableRenamer(std::string_view query, const NewNames& names)
      : query_(query), names_(names), tokens_(SplitQuery(query)) {}

  RewrittenQuery Run() {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (At(at + 1).Is("as") && At(at + 2).Is("(")) subqueries_.insert(tokens_[at].name);
    }
    std::vector<Level> levels(1);
    bool table_next = false;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const QueryToken& token = tokens_[at];
      if (std::exchange(table_next, false) && !token.IsAny({"select", "with", "from", "lateral"})) {
        if (!token.name.empty() && !At(at + 1).Is("(")) {
          at = TakeTable(at);
          continue;
        }
        table_next = token.Is("(");
      }
      Level& level = levels.back();
      if (token.Is("(")) {
        levels.push_back({table_next, table_next});
      } else if (token.Is(")")) {
        if (levels.size() > 1) levels.pop_back();
      } else if (token.Is("select")) {
        level = {true, false};
      } else if (token.IsAny({"from", "join"})) {
        // EXTRACT(year FROM day) and IS DISTINCT FROM name no table.
        table_next = level.query && (at == 0 || !At(at - 1).Is("distinct"));
        level.in_from |= table_next;
      } else if (EndsFrom(token)) {
        level.in_from = false;
      } else if (token.Is(",")) {
        table_next = level.in_from;
      }
    }
    result_.text += query_.substr(copied_);
    return std::move(result_);
  }

 private:
  // Of parentheses.
  struct Level {
    bool query = true;
    bool in_from = false;
  };

  static bool EndsFrom(const QueryToken& token) {
    return token.IsAny({"where", "group", "having", "order", "sort", "cluster", "distribute", "limit", "window",
                        "union", "intersect", "except", "minus", "lateral", "qualify"});
  }

  const QueryToken& At(size_t at) const { return at < tokens_.size() ? tokens_[at] : end_; }

  void Replace(const QueryToken& token, const std::string& text) {
    const size_t start = token.text.data() - query_.data();
    result_.text.append(query_.substr(copied_, start - copied_)).append(text);
    copied_ = start + token.text.size();
  }

  // Returns its last token.
  size_t TakeTable(size_t first) {
    const bool qualified = At(first + 1).Is(".");
    const size_t last = qualified ? first + 2 : first;
    const TableName table{qualified ? At(first).name : names_.from_database, At(last).name};
    if (table.name.empty() || (!qualified && subqueries_.contains(table.name))) return first;
    if (!std::ranges::contains(result_.uses, table)) result_.uses.push_back(table);
    if (table.schema != names_.from_database) return last;
    if (qualified && names_.to_database != table.schema) Replace(At(first), Quote(names_.to_database, '`'));
    if (!names_.tables.contains(table.name)) return last;
    Replace(At(last), Quote(names_.tables.at(table.name), '`'));
    size_t end = last;
    for (int depth = 0;
         At(last + 1).Is("tablesample") && end + 1 < tokens_.size() && (depth > 0 || !At(end).Is(")"));) {
      ++end;
      depth += At(end).Is("(") ? 1 : (At(end).Is(")") ? -1 : 0);
    }
    // Its columns are named after it, so its old name stays as an alias.
    const QueryToken& next = At(end + 1);
    const bool aliased =
        !next.name.empty() && !EndsFrom(next) &&
        !next.IsAny({"join", "inner", "left", "right", "full", "cross", "natural", "on", "using", "select"});
    if (!aliased) Replace({At(end).text.substr(At(end).text.size())}, ' ' + Quote(table.name, '`'));
    return end;
  }

  std::string_view query_;
  const NewNames& names_;
  std::vector<QueryToken> tokens_;
  QueryToken end_{""};
  std::set<std::string> subqueries_;
  size_t copied_ = 0;
  RewrittenQuery result_{""};
};

}  // namespace

RewrittenQuery RenameTablesIn(std::string_view query, const NewNames& names) {
  return TableRenamer(query, names).Run();
}

}  // namespace penstock
