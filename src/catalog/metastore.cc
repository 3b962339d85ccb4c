#include "catalog/metastore.h"

#include <atomic>

#include "catalog/location.h"
#include "catalog/metastore_connection.h"
#include "core/formatted.h"
#include "core/text.h"
#include "store/store.h"

namespace penstock {
namespace {

using Thrift = ThriftValue;

constexpr int16_t kResultId = 0;
constexpr int16_t kMessageId = 1;  // In any exception.

// What a call came to. Exceptions have no names on the wire, and their ids differ from call to call.
class Answer {
 public:
  explicit Answer(ThriftMessage reply) : method_(std::move(reply.method)) {
    Thrift& body = reply.body;
    if (reply.kind == ThriftMessageKind::kException) {
      constexpr int16_t kTypeId = 2;
      unknown_method_ = body.Take(kTypeId).number == 1;
      failure_ = body.Take(kMessageId).text;
    } else if (body.ids.empty() || body.Has(kResultId)) {
      result_ = body.Take(kResultId);
    } else {
      exception_ = body.ids.front();
      failure_ = body.items.front().Take(kMessageId).text;
    }
  }

  bool unknown_method() const { return unknown_method_; }
  bool Threw(int16_t id) const { return exception_ == id; }
  bool Mentions(std::string_view words) const { return failure_ && failure_->contains(words); }

  Thrift Result() {
    if (!failure_) return std::move(result_);
    // The rest is a stack trace. The server may quote the URL of its own database.
    const std::string reason = HidePasswords(failure_->substr(0, std::min<size_t>(failure_->find('\n'), 600)));
    throw Error(ErrorKind::kDestination, Formatted("the metastore refused {}: {}", method_, reason));
  }

 private:
  std::string method_;
  Thrift result_;
  std::optional<std::string> failure_;
  int16_t exception_ = kResultId;
  bool unknown_method_ = false;
};

class Metastore final : public Catalog {
 public:
  Metastore(const Url& url, const CancelToken& cancel) : connection_(MetastoreSettings::From(url), cancel) {}

  std::vector<std::string> DatabaseNames() override { return Ask("get_all_databases", {}).Result().ToTexts(); }

  std::optional<CatalogDatabase> FindDatabase(const std::string& name) override {
    constexpr int16_t kNoSuchObject = 1;
    Answer answer = Ask("get_database", {Thrift::Text(name)});
    return answer.Threw(kNoSuchObject) ? std::nullopt : std::optional(CatalogDatabase::FromThrift(answer.Result()));
  }

  std::string LocationForDatabase(const std::string& name) override {
    // From Hive 3, a site may keep external tables under a root of their own.
    std::string root =
        Ask("get_config_value", {Thrift::Text("hive.metastore.warehouse.external.dir"), Thrift::Text("")})
            .Result()
            .text;
    if (root.empty() || root.starts_with('/')) {
      const std::string usual = FindDatabase(kDefaultDatabase).value_or(CatalogDatabase()).location;
      if (usual.empty())
        throw Error(ErrorKind::kDestination, "the metastore names no warehouse").WithHint("add --location");
      root = root.empty() ? usual : usual.substr(0, usual.size() - PathOfLocation(usual).size()) + root;
    }
    return JoinPath(root, name + ".db");
  }

  void CreateDatabase(const CatalogDatabase& database) override {
    constexpr int16_t kAlreadyExists = 1;
    constexpr int16_t kOwnerId = 6;
    constexpr int16_t kOwnerTypeId = 7;
    Thrift value = database.ToThrift();
    if (Own(value, kOwnerId)) value.Set(kOwnerTypeId, Thrift::Integer(ThriftType::kI32, 1));
    if (Answer answer = Ask("create_database", {std::move(value)}); !answer.Threw(kAlreadyExists)) answer.Result();
  }

  std::vector<std::string> TableNames(const std::string& database) override {
    return Ask("get_all_tables", {Thrift::Text(database)}).Result().ToTexts();
  }

  // Hive 1.2 has only get_table, and 4.0.1 only get_table_req.
  std::optional<CatalogTable> FindTable(const std::string& database, const std::string& name) override {
    constexpr int16_t kNoSuchObject = 2;
    std::vector<Thrift> request = {Thrift::Text(database), Thrift::Text(name)};
    const bool old = old_;
    Answer answer = old ? Ask("get_table", request) : Ask("get_table_req", {Thrift::Struct(request)});
    if (answer.unknown_method() && !old) {
      old_ = true;
      return FindTable(database, name);
    }
    if (answer.Mentions("insert-only tables")) {
      // It is shown only to a client that claims to know them, and older servers do not know that claim.
      request.push_back(Thrift::Struct({Thrift::List(ThriftType::kI32, {Thrift::Integer(ThriftType::kI32, 2)})}));
      answer = Ask("get_table_req", {Thrift::Struct(request)});
    }
    if (answer.Threw(kNoSuchObject)) return std::nullopt;
    return CatalogTable::FromThrift(old ? answer.Result() : answer.Result().Take(1));
  }

  void CreateTable(const CatalogTable& table, std::span<const CatalogPartition> partitions) override {
    constexpr int16_t kOwnerId = 3;
    Thrift value = table.ToThrift();
    Own(value, kOwnerId);
    Ask("create_table", {std::move(value)}).Result();
    AddPartitions(table, partitions);
  }

  void AlterTable(const CatalogTable& table) override { Ask("alter_table", About(table, {table.ToThrift()})).Result(); }

  std::vector<std::string> PartitionNames(const CatalogTable& table) override {
    return Ask("get_partition_names", About(table, {Thrift::Integer(ThriftType::kI16, -1)})).Result().ToTexts();
  }

  void ReadPartitions(const CatalogTable& table, std::span<const std::string> names,
                      const std::function<void(CatalogPartition)>& take) override {
    InBatches(table, names, [&](Thrift batch) {
      Thrift found = Ask("get_partitions_by_names", About(table, {std::move(batch)})).Result();
      for (Thrift& item : found.items) take(CatalogPartition::FromThrift(std::move(item)));
    });
  }

  // Not "if not exists": the server's own database may take two values for one, and would then leave one out.
  void AddPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) override {
    InBatches(table, partitions, [&](Thrift batch) {
      const Thrift no = Thrift::Bool(false);
      Ask("add_partitions_req", {Thrift::Struct(About(table, {std::move(batch), no, no}))}).Result();
    });
  }

  void AlterPartitions(const CatalogTable& table, std::span<const CatalogPartition> partitions) override {
    InBatches(table, partitions,
              [&](Thrift batch) { Ask("alter_partitions", About(table, {std::move(batch)})).Result(); });
  }

  void DropPartitions(const CatalogTable& table, std::span<const std::string> names) override {
    constexpr int16_t kDeleteDataId = 4;
    constexpr int16_t kIfExistsId = 5;
    constexpr int16_t kNeedResultId = 8;
    InBatches(table, names, [&](Thrift batch) {
      Thrift request = Thrift::Struct(About(table, {Thrift::Struct({std::move(batch)})}));
      request.Set(kDeleteDataId, Thrift::Bool(false));
      request.Set(kIfExistsId, Thrift::Bool(true));
      request.Set(kNeedResultId, Thrift::Bool(false));
      Ask("drop_partitions_req", {std::move(request)}).Result();
    });
  }

  CatalogKind kind() const override { return CatalogKind::kMetastore; }

  // Hive's own client takes 300. Each partition repeats all the columns.
  size_t BatchSize(const CatalogTable& table) const override {
    return std::clamp<size_t>(30'000 / (table.storage.columns.size() + 1), 10, 300);
  }

 private:
  Answer Ask(const std::string& method, std::vector<Thrift> arguments) {
    return Answer(connection_.Call(method, std::move(arguments)));
  }

  static std::vector<Thrift> About(const CatalogTable& table, std::vector<Thrift> others) {
    others.insert(others.begin(), {Thrift::Text(table.database), Thrift::Text(table.name)});
    return others;
  }

  // Returns whether it had no owner.
  bool Own(Thrift& value, int16_t owner_id) const {
    if (value.Has(owner_id)) return false;
    value.Set(owner_id, Thrift::Text(connection_.user()));
    return true;
  }

  template <class Item>
  void InBatches(const CatalogTable& table, std::span<const Item> items, const std::function<void(Thrift)>& send) {
    constexpr bool kNames = std::is_same_v<Item, std::string>;
    while (!items.empty()) {
      Thrift batch = Thrift::List(kNames ? ThriftType::kString : ThriftType::kStruct, {});
      for (const Item& item : items.first(std::min(items.size(), BatchSize(table)))) {
        if constexpr (kNames) {
          batch.items.push_back(Thrift::Text(item));
        } else {
          batch.items.push_back(item.ToThrift(table));
        }
      }
      items = items.subspan(batch.items.size());
      send(std::move(batch));
    }
  }

  MetastoreConnection connection_;
  std::atomic<bool> old_ = false;
};

}  // namespace

std::unique_ptr<Catalog> OpenMetastore(const Url& url, const CancelToken& cancel) {
  return std::make_unique<Metastore>(url, cancel);
}

}  // namespace penstock
