#include "migrate/view_move.h"

#include "catalog/hive_names.h"
#include "core/formatted.h"
#include "migrate/definitions.h"
#include "migrate/view_text.h"

namespace penstock {
namespace {

// A view has no directory for a ledger, so this parameter says where it came from and what it was then.
constexpr const char* kMigratedView = "penstock.migrated";

}  // namespace

ViewMove::ViewMove(const Migration& migration, const CatalogTable& source, MigratedTable& result)
    : migration_(&migration), result_(&result), origin_(source.display()), wanted_(CarriedTable(source)) {
  const NewNames names{source.database, migration.to.database, migration.renames};
  wanted_.database = names.to_database;
  wanted_.name = result.target;
  if (wanted_.parameters.contains("presto_view")) {
    if (names.from_database != names.to_database || !names.tables.empty())
      throw Error(ErrorKind::kSource, "it is Trino's own view, in which no table can be renamed")
          .WithHint("--exclude it, and create it again in Trino");
    return;
  }
  wanted_.view_text = RenameTablesIn(source.view_text, names).text;
  RewrittenQuery expanded = RenameTablesIn(source.expanded_view_text, names);
  wanted_.expanded_view_text = std::move(expanded.text);
  uses_ = std::move(expanded.uses);
  // Spark expands nothing, and keeps the database that was current.
  for (const char* key : {"view.default.database", "view.catalogAndNamespace.part.1"}) {
    if (ParameterOf(wanted_.parameters, key) == names.from_database) wanted_.parameters[key] = names.to_database;
  }
  if (!source.partition_keys.empty()) result.warnings.emplace_back("the partitions of a view are not moved");
}

void ViewMove::WarnIfMissing(const TableName& used) const {
  Catalog& target = *migration_->to.catalog;
  if (target.kind() == CatalogKind::kDump || !IsPlainHiveName(used.schema) || !IsPlainHiveName(used.name)) return;
  const bool beside = used.schema == migration_->from.place.database;
  const std::string& database = beside ? wanted_.database : used.schema;
  const std::string& name =
      beside && migration_->renames.contains(used.name) ? migration_->renames.at(used.name) : used.name;
  if (!target.FindTable(database, name))
    result_->warnings.push_back(Formatted("it uses {}.{}, which is not in the target", database, name));
}

void ViewMove::Run() const {
  Catalog& target = *migration_->to.catalog;
  CheckHiveName(wanted_.name, "view", Formatted("give --rename {}=", result_->source));
  const auto mark = [&](const CatalogTable& view) { return origin_ + ' ' + DigestOf(view); };
  CatalogTable view = wanted_;
  view.parameters[kMigratedView] = mark(wanted_);
  const std::optional<CatalogTable> present = target.FindTable(view.database, view.name);
  if (!present) {
    if (!migration_->dry_run()) target.CreateTable(view, {});
    result_->created = true;
    return;
  }
  if (!present->is_view())
    throw Error(ErrorKind::kDestination, "the target has a table of that name").WithHint("--rename the view");
  if (DigestOf(*present) == DigestOf(view)) return;
  if (ParameterOf(present->parameters, kMigratedView) != mark(*present) && !migration_->overwrites)
    throw Error(ErrorKind::kDestination, "the target has another view of that name")
        .WithHint("--overwrite replaces it");
  if (!migration_->dry_run()) target.AlterTable(AlteredTo(view, *present));
  result_->altered = true;
}

}  // namespace penstock
