#include "db/mysql/reader.h"

#include "db/mysql/row_decoder.h"

namespace penstock {
namespace {

void ReadSplit(MysqlConnection& connection, const Split& split, BatchBuilder& out) {
  MysqlRowDecoder decoder(connection.Start(split.statement), out.columns());
  while (const std::optional<std::string_view> row = connection.NextRow()) {
    decoder.Decode(*row);
    if (out.EndRows(1, row->size())) decoder.ChooseCodecs();
  }
}

class MysqlReader final : public Reader {
 public:
  MysqlReader(MysqlConnection& connection, MysqlSharedConnection& shared)
      : connection_(&connection), shared_(&shared) {}

  void Read(const Split& split, BatchBuilder& out) override {
    if (!shared_->statements.contains(split.statement)) return ReadSplit(*connection_, split, out);
    const std::scoped_lock lock(shared_->mutex);
    if (shared_->failure) throw Error(*shared_->failure);
    try {
      ReadSplit(*shared_->connection, split, out);
    } catch (const Error& error) {
      shared_->failure = error;
      shared_->failure->AddContext("waiting for a connection that failed at another table");
      throw;
    }
  }

 private:
  MysqlConnection* connection_;
  MysqlSharedConnection* shared_;
};

}  // namespace

std::unique_ptr<Reader> MakeMysqlReader(MysqlConnection& connection, MysqlSharedConnection& shared) {
  return std::make_unique<MysqlReader>(connection, shared);
}

}  // namespace penstock
