#include "lake/merged_schema.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/column_choice.h"
#include "core/formatted.h"
#include "core/text.h"
#include "core/type_shape.h"
#include "lake/common_type.h"

namespace penstock {
namespace {

using Places = std::vector<std::optional<size_t>>;

// Where each of `names` is among the shape's columns. Those that it adds are added to `names`.
Places MatchNames(const FileSet::Shape& shape, std::vector<std::string>& names) {
  const std::vector<std::string> own = shape.schema.names();
  Places places(names.size());
  std::set<std::string_view> seen;
  for (size_t i = 0; i < own.size(); ++i) {
    if (!seen.insert(own[i]).second) {
      throw Error(ErrorKind::kSource, Formatted("{} has two columns named {}", shape.path, Excerpt(own[i])));
    }
    // Case is ignored only where each is the other's one match.
    const std::optional<size_t> known = FindName(own[i], names);
    if (known && FindName(names[*known], own) == i) {
      places[*known] = i;
    } else {
      names.push_back(own[i]);
      places.emplace_back(i);
    }
  }
  return places;
}

// The first type in which every value is spelled as its directory spells it, so that 007 stays text.
Column InferPartitionColumn(const std::string& name, const FoundFiles& found) {
  std::set<std::string_view> values;
  for (const FoundFile& file : found.files) {
    if (const PartitionName* partition = file.FindPartition(name); partition != nullptr && partition->value) {
      values.insert(*partition->value);
    }
  }
  if (values.empty()) return {name, {}, Typing::kUnknown};
  for (const TypeId id :
       {TypeId::kInt64, TypeId::kBoolean, TypeId::kDate, TypeId::kTimestamp, TypeId::kTimestampNanos}) {
    const auto comes_back = [&](std::string_view value) {
      const std::optional<Vector> parsed = ParsePartitionValue(value, {id}, {});
      return parsed && parsed->Format(0) == value;
    };
    if (std::ranges::all_of(values, comes_back)) return {name, {id}};
  }
  return {name, {}};
}

// Whether `column` takes the other's type: it has only NULLs, or timestamps that may as well be in UTC.
bool Yields(const Column& column, bool zoneless, const Type& other) {
  if (column.typing == Typing::kUnknown) return column.type.list_depth() <= other.list_depth();
  return zoneless && other.Holds(TypeId::kTimestampTz) && SameButForClocks(column.type, other);
}

[[noreturn]] void RefuseUnreadable(const Column& column, const std::string& place) {
  throw Error(ErrorKind::kSource, Formatted("column {} of {} holds a {}, which penstock cannot read", column.name,
                                            place, column.source_type))
      .WithHint("leave it out by naming the others with --columns");
}

// One column, as the files that have been seen so far have it.
struct Merger {
  std::optional<Column> column{};
  bool zoneless = false;
  std::string path{};
  bool guessed = false;

  void Add(const FileSet::Shape& shape, Column next) {
    if (std::ranges::contains(shape.unreadable, next.name)) RefuseUnreadable(next, shape.path);
    const bool next_zoneless = std::ranges::contains(shape.zoneless, next.name);
    if (!column) {
      *this = {std::move(next), next_zoneless, shape.path, shape.guessed};
      return;
    }
    const bool hinted = column->typing == Typing::kHinted || next.typing == Typing::kHinted;
    next.not_null = column->not_null &= next.not_null;
    if (Yields(next, next_zoneless, column->type)) {
      if (hinted && column->source_type.empty()) column->source_type = next.source_type;
    } else if (Yields(*column, zoneless, next.type)) {
      *this = {std::move(next), next_zoneless, shape.path, shape.guessed};
    } else {
      Widen(*column, next, shape.path);
      zoneless &= next_zoneless;
    }
    if (hinted) column->typing = Typing::kHinted;
  }

  void Widen(Column& so_far, const Column& next, const std::string& next_path) {
    std::optional<Type> type = CommonType(so_far.type, next.type);
    if (!type && guessed) type = Type();
    if (!type) {
      throw Error(ErrorKind::kData, Formatted("column {} is {} in {} but {} in {}, and no type holds both exactly",
                                              next.name, so_far.type.ToString(), path, next.type.ToString(), next_path))
          .WithHint("copy those files apart, with a glob and --cast, or leave the column out with --columns");
    }
    // A column that may widen keeps the name of the type that makes it so, for the warning.
    if (next.typing == Typing::kHinted) {
      so_far.source_type = next.source_type;
    } else if (so_far.typing != Typing::kHinted &&
               (so_far.type != next.type || so_far.source_type != next.source_type)) {
      so_far.source_type.clear();
    }
    if (*type != so_far.type) path = next_path;
    so_far.type = *type;
  }
};

class SchemaMerger {
 public:
  SchemaMerger(const FileSet& set, const FoundFiles& found)
      : set_(&set),
        found_(&found),
        stored_(found.state ? &found.state->schema : nullptr),
        all_own_(std::ranges::all_of(set.shapes, &FileColumns::own)),
        dialect_(stored_ != nullptr ? stored_->dialect : set.shapes.front().schema.dialect) {
    if (stored_ != nullptr) names_ = stored_->names();
    for (const FileSet::Shape& shape : set.shapes) {
      places_.push_back(MatchNames(shape, names_));
      if (stored_ == nullptr && shape.schema.dialect != dialect_) mixed_dialects_ = true;
    }
    for (const FileSet::File& file : set.files) AddPartitionKeys(file);
    for (Places& places : places_) places.resize(names_.size());
    for (const auto& [position, example] : partitioned_) RequireInEveryFile(position, example);
    if (all_own_ && found.one_table) key_ = CommonKey();
  }

  MergedSchema Merge(const std::vector<std::string>& chosen) const {
    MergedSchema merged{Schema{.columns = {}, .dialect = mixed_dialects_ ? "" : dialect_},
                        std::vector<Places>(places_.size())};
    for (const size_t position : ChooseColumns(names_, chosen)) {
      merged.schema.columns.push_back(MergeColumn(position));
      for (size_t shape = 0; shape < places_.size(); ++shape) merged.places[shape].push_back(places_[shape][position]);
    }
    SetKey(merged.schema, key_);
    merged.schema.by_position = chosen.empty() && std::ranges::all_of(set_->shapes, [](const FileColumns& shape) {
                                  return shape.schema.by_position;
                                });
    return merged;
  }

 private:
  void AddPartitionKeys(const FileSet::File& file) {
    for (const PartitionName& partition : file.partition) {
      if (file.FindPartition(partition.key) != &partition) {
        throw Error(ErrorKind::kSource, Formatted("{} lies in two partitions by {}", file.path, partition.key));
      }
      const size_t position = FindName(partition.key, names_).value_or(names_.size());
      if (position == names_.size()) names_.push_back(partition.key);
      partitioned_.try_emplace(position, file.path);
    }
  }

  void RequireInEveryFile(size_t position, const std::string& example) const {
    for (const FileSet::File& file : set_->files) {
      if (places_[file.shape][position] || file.FindPartition(names_[position]) != nullptr) continue;
      throw Error(ErrorKind::kSource,
                  Formatted("{} lies in a partition by {}, but {} does not", example, names_[position], file.path))
          .WithHint("move it away, or name the files with a glob");
    }
  }

  std::vector<std::string> CommonKey() const {
    if (stored_ != nullptr) return stored_->key;
    const std::vector<std::string>& key = set_->shapes.front().schema.key;
    const bool shared =
        std::ranges::all_of(set_->shapes, [&](const FileColumns& shape) { return shape.schema.key == key; });
    return shared ? key : std::vector<std::string>();
  }

  Column MergeColumn(size_t position) const {
    const std::string& name = names_[position];
    const Column* stored =
        stored_ != nullptr && position < stored_->columns.size() ? &stored_->columns[position] : nullptr;
    Merger merger;
    bool foreign_dialect = mixed_dialects_;
    for (size_t i = 0; const FileSet::Shape& shape : set_->shapes) {
      const std::optional<size_t>& place = places_[i++][position];
      if (!place) continue;
      merger.Add(shape, shape.schema.columns[*place]);
      foreign_dialect |= shape.schema.dialect != dialect_;
    }
    if (!merger.column && stored == nullptr) return InferPartitionColumn(name, *found_);
    Column column = merger.column ? *merger.column : *stored;
    column.name = name;
    if (stored != nullptr && Yields(column, merger.zoneless, stored->type)) {
      column.type = stored->type;
      if (column.typing == Typing::kUnknown) column.typing = Typing::kFirm;
    }
    if (stored != nullptr && stored->type == column.type) {
      column.source_type = stored->source_type;
    } else if (foreign_dialect && column.typing != Typing::kHinted) {
      column.source_type.clear();
    }
    column.not_null &= all_own_ && (stored == nullptr || stored->not_null) && NoFileLacks(position);
    return column;
  }

  bool NoFileLacks(size_t position) const {
    return std::ranges::all_of(set_->files, [&](const FileSet::File& file) {
      if (places_[file.shape][position]) return true;
      const PartitionName* partition = file.FindPartition(names_[position]);
      return partition != nullptr && partition->value;
    });
  }

  const FileSet* set_;
  const FoundFiles* found_;
  const Schema* stored_;
  bool all_own_;
  std::string dialect_;
  bool mixed_dialects_ = false;
  std::vector<std::string> names_;
  std::vector<Places> places_;                 // For each shape.
  std::map<size_t, std::string> partitioned_;  // The columns that directories name, each with a file in one.
  std::vector<std::string> key_;
};

// The files' values must come to the defined types. But a catalog has one type for timestamps, with a zone or without,
// so they are instants if every file says so.
MergedSchema AsDefined(const FileSet& set, const FileColumns& defined, const std::vector<std::string>& chosen) {
  MergedSchema merged{Schema{.columns = {}, .dialect = defined.schema.dialect}, std::vector<Places>(set.shapes.size())};
  for (const size_t position : ChooseColumns(defined.schema.names(), chosen)) {
    Column& column = merged.schema.columns.emplace_back(defined.schema.columns[position]);
    if (std::ranges::contains(defined.unreadable, column.name)) RefuseUnreadable(column, "the table");
    std::set<TypeId> stored;
    for (size_t i = 0; const FileSet::Shape& shape : set.shapes) {
      const std::vector<Column>& own = shape.schema.columns;
      const auto found = std::ranges::find(own, column.name, &Column::name);
      merged.places[i++].push_back(found == own.end() ? std::nullopt : std::optional<size_t>(found - own.begin()));
      if (found == own.end()) continue;
      if (std::ranges::contains(shape.unreadable, column.name)) RefuseUnreadable(*found, shape.path);
      stored.insert(found->type.id);
    }
    if (column.type.id == TypeId::kTimestamp && stored == std::set{TypeId::kTimestampTz})
      column.type = {TypeId::kTimestampTz};
  }
  merged.defined = true;
  SetKey(merged.schema, defined.schema.key);
  return merged;
}

}  // namespace

Column PartitionColumnOf(const FoundFiles& found, const std::string& key) {
  const Schema* const known = found.defined ? &found.defined->schema : (found.state ? &found.state->schema : nullptr);
  const std::optional<size_t> position = known != nullptr ? FindName(key, known->names()) : std::nullopt;
  return position ? known->columns[*position] : InferPartitionColumn(key, found);
}

std::vector<std::string> ColumnNames(const FileSet& set, const FoundFiles& found) {
  if (found.defined) return found.defined->schema.names();
  std::vector<std::string> names = found.state ? found.state->schema.names() : found.PartitionKeys();
  for (const FileSet::Shape& shape : set.shapes) MatchNames(shape, names);
  return names;
}

MergedSchema MergeSchemas(const FileSet& set, const FoundFiles& found, const std::vector<std::string>& chosen) {
  return found.defined ? AsDefined(set, *found.defined, chosen) : SchemaMerger(set, found).Merge(chosen);
}

}  // namespace penstock
