#include "catalog/model.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/formatted.h"
#include "core/text.h"
#include "lake/partition_name.h"

// The field ids are those of hive_metastore.thrift.
namespace penstock {
namespace {

struct DatabaseId {
  static constexpr int16_t kName = 1, kComment = 2, kLocation = 3, kParameters = 4, kOwner = 6, kOwnerType = 7,
                           kCatalog = 8;
};
struct ColumnId {
  static constexpr int16_t kName = 1, kType = 2, kComment = 3;
};
struct SerdeId {
  static constexpr int16_t kClass = 2, kParameters = 3;
};
struct StorageId {
  static constexpr int16_t kColumns = 1, kLocation = 2, kInput = 3, kOutput = 4, kBuckets = 6, kSerde = 7,
                           kBucketColumns = 8, kSortColumns = 9, kSkew = 11;
};
struct TableId {
  static constexpr int16_t kName = 1, kDatabase = 2, kOwner = 3, kCreated = 4, kAccessed = 5, kRetention = 6,
                           kStorage = 7, kKeys = 8, kParameters = 9, kViewText = 10, kExpandedViewText = 11, kKind = 12,
                           kOwnerType = 18;
};
struct PartitionId {
  static constexpr int16_t kValues = 1, kDatabase = 2, kTable = 3, kCreated = 4, kAccessed = 5, kStorage = 6,
                           kParameters = 7;
};

// The server tells an empty string from none.
void SetText(ThriftValue& value, int16_t id, const std::string& text) {
  if (!text.empty()) value.Set(id, ThriftValue::Text(text));
}

ThriftValue OnlyFields(ThriftValue value, std::initializer_list<int16_t> ids) {
  ThriftValue kept;
  for (const int16_t id : ids) {
    if (value.Has(id)) kept.Set(id, value.Take(id));
  }
  return kept;
}

std::vector<CatalogColumn> ColumnsFrom(ThriftValue list) {
  std::vector<CatalogColumn> columns;
  columns.reserve(list.items.size());
  for (ThriftValue& item : list.items) {
    columns.push_back(
        {item.Take(ColumnId::kName).text, item.Take(ColumnId::kType).text, item.Take(ColumnId::kComment).text});
  }
  return columns;
}

ThriftValue ColumnsToThrift(const std::vector<CatalogColumn>& columns) {
  ThriftValue list = ThriftValue::List(ThriftType::kStruct, {});
  for (const CatalogColumn& column : columns) {
    ThriftValue& item = list.items.emplace_back();
    SetText(item, ColumnId::kName, column.name);
    SetText(item, ColumnId::kType, column.type);
    SetText(item, ColumnId::kComment, column.comment);
  }
  return list;
}

}  // namespace

std::string ParameterOf(const Parameters& parameters, const std::string& key) {
  const auto found = parameters.find(key);
  return found == parameters.end() ? "" : found->second;
}

bool SameColumns(const std::vector<CatalogColumn>& a, const std::vector<CatalogColumn>& b) {
  const auto essence = [](const CatalogColumn& column) { return std::tie(column.name, column.type); };
  return std::ranges::equal(a, b, {}, essence, essence);
}

bool CatalogDatabase::has_catalog_name() const { return rest.Has(DatabaseId::kCatalog); }

CatalogDatabase CatalogDatabase::Portable() const {
  using Id = DatabaseId;
  return {name, location, OnlyFields(rest, {Id::kComment, Id::kParameters, Id::kOwner, Id::kOwnerType})};
}

CatalogDatabase CatalogDatabase::FromThrift(ThriftValue value) {
  return {value.Take(DatabaseId::kName).text, value.Take(DatabaseId::kLocation).text, std::move(value)};
}

ThriftValue CatalogDatabase::ToThrift() const {
  ThriftValue value = rest;
  SetText(value, DatabaseId::kName, name);
  SetText(value, DatabaseId::kLocation, location);
  return value;
}

std::string CatalogStorage::DescribeBuckets() const {
  constexpr int16_t kOrderId = 2;
  if (buckets <= 0) return "";
  ThriftValue fields = rest;
  std::vector<std::string> order;
  for (ThriftValue& column : fields.Take(StorageId::kSortColumns).items)
    order.push_back(column.Take(ColumnId::kName).text + (column.Take(kOrderId).number == 0 ? " DESC" : ""));
  return Formatted("{} by {}{}{}", FormatCount(buckets, "bucket"),
                   Join(fields.Take(StorageId::kBucketColumns).ToTexts(), ", "), order.empty() ? "" : ", sorted by ",
                   Join(order, ", "));
}

std::string CatalogStorage::DescribeSkew() const {
  constexpr int16_t kColumnsId = 1;
  constexpr int16_t kValuesId = 2;
  ThriftValue skew = ThriftValue(rest).Take(StorageId::kSkew);
  std::set<std::string> values;
  for (const ThriftValue& row : skew.Take(kValuesId).items) values.insert(Join(row.ToTexts(), ", "));
  return Join(skew.Take(kColumnsId).ToTexts(), ", ") +
         (values.empty() ? "" : " on " + Join({std::from_range, values}, "; "));
}

void CatalogStorage::DropBuckets() {
  buckets = -1;
  rest.Take(StorageId::kBucketColumns);
  rest.Take(StorageId::kSortColumns);
}

void CatalogStorage::MoveTo(const std::string& place) {
  constexpr int16_t kSkewedLocationsId = 3;
  if (serde_parameters.contains("path")) serde_parameters["path"] = place;
  if (ThriftValue skew = rest.Take(StorageId::kSkew); skew.Has(kSkewedLocationsId)) {
    const std::string inside = (dumped ? dumped->origin : location) + '/';
    ThriftValue directories = skew.Take(kSkewedLocationsId);
    for (size_t i = 1; i < directories.items.size(); i += 2) {
      std::string& directory = directories.items[i].text;
      if (!directory.starts_with(inside) || directory.contains("/.."))
        throw Error(ErrorKind::kSource, "some of its skewed values lie outside it, at " + Excerpt(directory));
      directory.replace(0, inside.size() - 1, place);
    }
    skew.Set(kSkewedLocationsId, std::move(directories));
    rest.Set(StorageId::kSkew, std::move(skew));
  }
  location = place;
}

CatalogStorage CatalogStorage::FromThrift(ThriftValue value) {
  ThriftValue serde = value.Take(StorageId::kSerde);
  CatalogStorage storage{.columns = ColumnsFrom(value.Take(StorageId::kColumns)),
                         .location = value.Take(StorageId::kLocation).text,
                         .input_format = value.Take(StorageId::kInput).text,
                         .output_format = value.Take(StorageId::kOutput).text,
                         .serde = serde.Take(SerdeId::kClass).text,
                         .serde_parameters = serde.Take(SerdeId::kParameters).ToMap(),
                         .buckets = value.Take(StorageId::kBuckets).number,
                         .rest = std::move(value)};
  storage.rest.Set(StorageId::kSerde, std::move(serde));
  return storage;
}

ThriftValue CatalogStorage::ToThrift() const {
  ThriftValue value = rest;
  ThriftValue serde_info = value.Take(StorageId::kSerde);
  SetText(serde_info, SerdeId::kClass, serde);
  serde_info.Set(SerdeId::kParameters, ThriftValue::Map(serde_parameters));
  value.Set(StorageId::kSerde, std::move(serde_info));
  value.Set(StorageId::kColumns, ColumnsToThrift(columns));
  SetText(value, StorageId::kLocation, location);
  SetText(value, StorageId::kInput, input_format);
  SetText(value, StorageId::kOutput, output_format);
  value.Set(StorageId::kBuckets, ThriftValue::Integer(ThriftType::kI32, buckets));
  // Hive fails where these are absent rather than empty.
  if (!value.Has(StorageId::kBucketColumns)) value.Set(StorageId::kBucketColumns, ThriftValue::Texts({}));
  if (!value.Has(StorageId::kSortColumns))
    value.Set(StorageId::kSortColumns, ThriftValue::List(ThriftType::kStruct, {}));
  return value;
}

CatalogTable CatalogTable::Portable() const {
  using Id = TableId;
  CatalogTable portable = *this;
  portable.rest = OnlyFields(rest, {Id::kOwner, Id::kCreated, Id::kAccessed, Id::kRetention, Id::kOwnerType});
  return portable;
}

CatalogTable CatalogTable::FromThrift(ThriftValue value) {
  return {.database = value.Take(TableId::kDatabase).text,
          .name = value.Take(TableId::kName).text,
          .kind = value.Take(TableId::kKind).text,
          .storage = CatalogStorage::FromThrift(value.Take(TableId::kStorage)),
          .partition_keys = ColumnsFrom(value.Take(TableId::kKeys)),
          .parameters = value.Take(TableId::kParameters).ToMap(),
          .view_text = value.Take(TableId::kViewText).text,
          .expanded_view_text = value.Take(TableId::kExpandedViewText).text,
          .rest = std::move(value)};
}

ThriftValue CatalogTable::ToThrift() const {
  ThriftValue value = rest;
  SetText(value, TableId::kName, name);
  SetText(value, TableId::kDatabase, database);
  value.Set(TableId::kStorage, storage.ToThrift());
  value.Set(TableId::kKeys, ColumnsToThrift(partition_keys));
  value.Set(TableId::kParameters, ThriftValue::Map(parameters));
  SetText(value, TableId::kViewText, view_text);
  SetText(value, TableId::kExpandedViewText, expanded_view_text);
  SetText(value, TableId::kKind, kind);
  return value;
}

std::string CatalogPartition::NameIn(const CatalogTable& table) const {
  if (values.size() != table.partition_keys.size()) {
    throw Error(ErrorKind::kSource,
                Formatted("a partition of {} has {} for {}", table.display(), FormatCount(std::ssize(values), "value"),
                          FormatCount(std::ssize(table.partition_keys), "key")));
  }
  std::vector<std::string> levels;
  levels.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    levels.push_back(EscapePathName(table.partition_keys[i].name) + '=' +
                     EscapePathName(values[i].empty() ? kNullPartition : values[i]));
  }
  return Join(levels, "/");
}

CatalogPartition CatalogPartition::Portable() const {
  return {values, storage, parameters, OnlyFields(rest, {PartitionId::kCreated, PartitionId::kAccessed})};
}

CatalogPartition CatalogPartition::FromThrift(ThriftValue value) {
  return {.values = value.Take(PartitionId::kValues).ToTexts(),
          .storage = CatalogStorage::FromThrift(value.Take(PartitionId::kStorage)),
          .parameters = value.Take(PartitionId::kParameters).ToMap(),
          .rest = std::move(value)};
}

ThriftValue CatalogPartition::ToThrift(const CatalogTable& table) const {
  ThriftValue value = rest;
  value.Set(PartitionId::kValues, ThriftValue::Texts(values));
  SetText(value, PartitionId::kDatabase, table.database);
  SetText(value, PartitionId::kTable, table.name);
  value.Set(PartitionId::kStorage, storage.ToThrift());
  value.Set(PartitionId::kParameters, ThriftValue::Map(parameters));
  return value;
}

}  // namespace penstock
