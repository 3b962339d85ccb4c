#include "db/mysql/loader.h"

#include <numeric>

#include "core/formatted.h"
#include "core/text.h"

namespace penstock {
namespace {

// Well under the smallest default of max_allowed_packet, which bounds an INSERT.
constexpr size_t kStatementBytes = size_t{1} << 20;

class MysqlLoader final : public RowLoader {
 public:
  MysqlLoader(MysqlConnection& connection, MysqlRowEncoder encoder, MysqlCommits commits, size_t max_packet_bytes)
      : connection_(&connection),
        encoder_(std::move(encoder)),
        commits_(commits),
        max_packet_bytes_(max_packet_bytes) {}

  size_t Write(const Batch& batch) override {
    size_t bytes = 0;
    for (size_t row = 0; row < batch.rows(); ++row) {
      try {
        encoder_.Append(batch, row, text_);
      } catch (Error& error) {
        error.set_row({.row = stored_ + std::ssize(starts_) - 1});
        throw;
      }
      bytes += text_.size() - starts_.back();
      if (!FitsPacket()) KeepOnlyLastRow();
      starts_.push_back(text_.size());
      if (text_.size() >= kStatementBytes) Flush();
    }
    return bytes;
  }

  int64_t Finish() override {
    Flush();
    return stored_;
  }

 private:
  // The server hangs up on a longer statement. The rows of LOAD DATA are no part of its statement.
  bool FitsPacket() const {
    return encoder_.route() == MysqlRoute::kLoadData || encoder_.statement().size() + text_.size() < max_packet_bytes_;
  }

  void KeepOnlyLastRow() {
    std::string last = text_.substr(starts_.back());
    Flush();
    text_ = std::move(last);
    if (FitsPacket()) return;
    Error error(ErrorKind::kDestination,
                Formatted("the row takes {} in an INSERT, which is more than the server's max_allowed_packet",
                          FormatBytes(static_cast<double>(text_.size()))));
    error.set_row({.row = stored_});
    throw std::move(error).WithHint("have max_allowed_packet raised, or local_infile turned on");
  }

  // Stores the waiting rows from `first` up to `last`, or none of them and says why.
  std::optional<std::string> TryRows(size_t first, size_t last) {
    const std::string_view rows = std::string_view(text_).substr(starts_[first], starts_[last] - starts_[first]);
    // Under the name of the sink's savepoint, this one would take its place.
    connection_->Query("SAVEPOINT penstock_statement");
    std::string reason;
    try {
      const MysqlChange change =
          encoder_.route() == MysqlRoute::kLoadData
              ? connection_->Change(encoder_.statement(), rows)
              : connection_->Change(encoder_.statement() + std::string(rows.substr(0, rows.size() - 1)));
      if (change.warnings == 0 && change.rows == static_cast<int64_t>(last - first)) return std::nullopt;
      // LOAD DATA LOCAL turns errors into warnings, and skips or alters the row.
      const std::vector<std::string> warnings = connection_->Query("SHOW WARNINGS LIMIT 1").Column(2);
      reason = warnings.empty() ? "MySQL left a row out" : "MySQL says: " + warnings.front();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      reason = error.what();
    }
    if (connection_->Change("ROLLBACK TO SAVEPOINT penstock_statement").warnings > 0) {
      // Trying rows again would run the trigger again.
      throw Error(ErrorKind::kData,
                  reason + "; and a trigger has written to a table without transactions, where its rows stay")
          .WithHint("clear those rows, mend the row or the table, and run this again");
    }
    return reason;
  }

  // Many of the server's messages name no row, so halving finds the first that it refuses.
  [[noreturn]] void Refuse(size_t rows, std::string reason) {
    size_t first = 0;
    for (size_t last = rows; last - first > 1;) {
      const size_t middle = std::midpoint(first, last);
      (TryRows(first, middle) ? last : first) = middle;
    }
    const std::optional<std::string> own_reason = TryRows(first, first + 1);
    // Its number is within our statement.
    if (own_reason)
      reason = own_reason->substr(0, own_reason->ends_with(" at row 1") ? own_reason->size() - 9 : std::string::npos);
    Error error(ErrorKind::kData, std::move(reason));
    if (own_reason) error.set_row({.row = stored_ + static_cast<int64_t>(first)});
    throw std::move(error).WithHint("mend the row or the table, and run this again");
  }

  void Flush() {
    const size_t rows = starts_.size() - 1;
    if (rows == 0) return;
    if (commits_ == MysqlCommits::kEachStatement) connection_->Query("START TRANSACTION");
    if (std::optional<std::string> reason = TryRows(0, rows)) Refuse(rows, std::move(*reason));
    if (commits_ == MysqlCommits::kEachStatement) connection_->Query("COMMIT");
    stored_ += static_cast<int64_t>(rows);
    text_.clear();
    starts_.resize(1);
  }

  MysqlConnection* connection_;
  MysqlRowEncoder encoder_;
  MysqlCommits commits_;
  size_t max_packet_bytes_;
  std::string text_;                  // The rows that wait to be sent.
  std::vector<size_t> starts_ = {0};  // Of each of them, and of the next.
  int64_t stored_ = 0;
};

}  // namespace

std::unique_ptr<RowLoader> StartMysqlLoad(MysqlConnection& connection, MysqlRowEncoder encoder, MysqlCommits commits,
                                          size_t max_packet_bytes) {
  return std::make_unique<MysqlLoader>(connection, std::move(encoder), commits, max_packet_bytes);
}

}  // namespace penstock
