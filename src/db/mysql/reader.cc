#include "db/mysql/reader.h"

#include "db/mysql/row_decoder.h"

namespace penstock {
namespace {

class MysqlReader final : public Reader {
 public:
  explicit MysqlReader(MysqlConnection& connection) : connection_(&connection) {}

  void Read(const Split& split, BatchBuilder& out) override {
    MysqlRowDecoder decoder(connection_->Start(split.statement), out.columns());
    while (const std::optional<std::string_view> row = connection_->NextRow()) {
      decoder.Decode(*row);
      if (out.EndRows(1, row->size())) decoder.ChooseCodecs();
    }
  }

 private:
  MysqlConnection* connection_;
};

}  // namespace

std::unique_ptr<Reader> MakeMysqlReader(MysqlConnection& connection) {
  return std::make_unique<MysqlReader>(connection);
}

}  // namespace penstock
