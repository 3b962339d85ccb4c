#include "db/postgres/reader.h"

#include <algorithm>

#include "db/postgres/catalog.h"
#include "db/postgres/channel.h"
#include "db/postgres/column_decoder.h"
#include "db/postgres/messages.h"

namespace penstock {
namespace {

class PostgresReader final : public Reader {
 public:
  PostgresReader(std::shared_ptr<PgConnection> connection, Infinities infinities)
      : connection_(std::move(connection)), infinities_(infinities) {}

  void Read(const Split& split, BatchBuilder& out) override {
    const bool borrow = PgChannel::CanBorrow(*connection_);
    binary_.clear();
    for (ColumnBuilder& column : out.columns()) binary_.push_back(borrow && PrefersBinary(column));
    CellTable cells(binary_.size());
    if (borrow) {
      ReadFromSocket(split.statement, cells, out);
    } else {
      ReadThroughLibpq(split.statement, cells, out);
    }
  }

  void Finish() override {
    if (!LockedSchemasRenamed(*connection_)) return;
    throw Error(ErrorKind::kSource, "a table's schema was renamed while it was being read").WithHint("run this again");
  }

 private:
  void ReadFromSocket(const std::string& statement, CellTable& cells, BatchBuilder& out) {
    const size_t read_bytes = std::min(size_t{256} << 10, out.max_bytes());
    PgChannel channel(*connection_);
    connection_->set_busy(true);
    channel.Send(EncodeStatement(statement, binary_));
    AnswerParser parser;
    received_.Clear();
    while (!parser.done()) {
      const size_t room =
          std::max(read_bytes, parser.wanted_bytes() - std::min(parser.wanted_bytes(), received_.size()));
      char* const end = received_.Room(room);
      received_.EndAt(end + channel.Receive({end, room}));
      size_t start = 0;
      for (bool more = true; more;) {
        const size_t stop = parser.Parse(received_.view(), start, cells);
        more = cells.full();
        Decode(cells, stop - start, out);
        start = stop;
      }
      if (start == 0) continue;
      std::memmove(received_.data(), received_.data() + start, received_.size() - start);
      received_.Resize(received_.size() - start);
    }
    connection_->set_busy(false);
  }

  // Lays each row out as it was on the wire, for the same decoders.
  void ReadThroughLibpq(const std::string& statement, CellTable& cells, BatchBuilder& out) {
    PGconn* const libpq = connection_->get();
    const int sent = PQsendQueryParams(libpq, statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0);
    PQsetChunkedRowsMode(libpq, 32);
    connection_->Await(sent, [&](const PgResult& chunk) {
      connection_->cancel().ThrowIfCancelled();
      received_.Clear();
      for (int row = 0; row < chunk.rows(); ++row) {
        const size_t start = received_.size();
        received_.AppendValue(std::byteswap(static_cast<uint16_t>(PQnfields(chunk.get()))));
        for (int column = 0; column < PQnfields(chunk.get()); ++column) {
          const int size = PQgetlength(chunk.get(), row, column);
          received_.AppendValue(std::byteswap(chunk.IsNull(row, column) ? -1 : size));
          received_.Append(PQgetvalue(chunk.get(), row, column), size);
        }
        cells.AddRow(received_.data(), start, received_.size());
        if (row + 1 < chunk.rows() && received_.size() < out.max_bytes()) continue;
        Decode(cells, received_.size(), out);
        received_.Clear();
      }
    });
  }

  void Decode(CellTable& cells, size_t wire_bytes, BatchBuilder& out) {
    if (cells.rows() == 0) return;
    for (size_t i = 0; i < cells.columns(); ++i) {
      if (binary_[i]) {
        DecodeBinary(received_.data(), cells.column(i), out.columns()[i], infinities_);
      } else {
        DecodeText(received_.data(), cells.column(i), out.columns()[i], text_reader_, infinities_);
      }
    }
    const size_t rows = cells.rows();
    cells.Clear();
    out.EndRows(rows, wire_bytes - rows * cells.columns() * sizeof(int32_t));
  }

  std::shared_ptr<PgConnection> connection_;
  Infinities infinities_;
  std::vector<bool> binary_;
  Buffer received_;
  PgTextReader text_reader_;
};

}  // namespace

std::unique_ptr<Reader> MakePostgresReader(std::shared_ptr<PgConnection> connection, Infinities infinities) {
  return std::make_unique<PostgresReader>(std::move(connection), infinities);
}

}  // namespace penstock
