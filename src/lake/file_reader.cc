#include "lake/file_reader.h"

#include <algorithm>

#include "lake/constant_column.h"
#include "lake/table_listing.h"
#include "lake/typed_column.h"

namespace penstock {
namespace {

class FileReader final : public Reader {
 public:
  FileReader(const std::deque<FileScan>& scans, const CancelToken& cancel)
      : scans_(&scans), scan_(&scans.front()), cancel_(&cancel) {}

  void Read(const Split& split, BatchBuilder& out) override {
    const auto has_split = [&](const FileScan& scan) { return scan.part_of.contains(split.statement); };
    if (!has_split(*scan_)) {
      scan_ = &*std::ranges::find_if(*scans_, has_split);
      filtered_.reset();
    }
    const FileScan::Part& part = scan_->parts[scan_->part_of.at(split.statement)];
    const std::vector<size_t> all{std::from_range, std::views::iota(size_t{0}, scan_->merged.schema.columns.size())};
    if (!scan_->filter) return ReadPart(part, all, out);
    const auto read_ahead = [&](size_t piece, const std::vector<size_t>& columns, BatchBuilder& rows) {
      FileReader other(*scans_, *cancel_);
      other.scan_ = scan_;
      other.ReadPart(scan_->parts[piece], columns, rows);
    };
    const RowFilter::Typed& typed = scan_->filter->Settle(out, scan_->parts.size(), read_ahead);
    if (!filtered_) filtered_ = MakeFilteredRows(*scan_->filter);
    filtered_->Read(typed, [&](BatchBuilder& rows) { ReadPart(part, all, rows); }, out);
    // A limit may have stopped the decoder anywhere.
    if (scan_->filter->selection().limit) open_ = nullptr;
  }

 private:
  // `columns` says which of the scan's each of the builder's is.
  void ReadPart(const FileScan::Part& part, const std::vector<size_t>& columns, BatchBuilder& out) {
    const FileSet& set = scan_->set;
    int64_t left = part.rows;
    int64_t to_skip = part.skipped_rows;
    for (size_t number = part.file; number < (part.to_the_end ? set.files.size() : part.file + 1) && left > 0;
         ++number) {
      const FileSet::File& file = set.files[number];
      NamingFile(file.path, [&] {
        if (&file != open_) Open(file);
        Bind(file, columns, out);
      });
      const size_t end = set.counted || part.to_the_end ? file.blocks.size() : part.first_block + 1;
      for (size_t block = part.first_block; block < end && left > 0; ++block) {
        const int64_t block_rows = file.counted ? file.blocks[block].rows : left;
        const int64_t first_row = std::min(to_skip, block_rows);
        const int64_t rows = std::min(left, block_rows - first_row);
        if (rows > 0) left -= ReadBlock(block, first_row, rows, out);
        to_skip -= first_row;
      }
    }
  }

  void Open(const FileSet::File& file) {
    decoder_.reset();
    std::unique_ptr<InputFile> input;
    try {
      input = file.store->Open(file.path);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kIo && !file.store->Stat(file.path)) ThrowChanged("has gone");
      throw;
    }
    decoder_ = file.format->MakeDecoder(std::move(input), file.notes);
    if (decoder_->summary().fingerprint != file.fingerprint) ThrowChanged("has changed");
    open_ = &file;
  }

  [[noreturn]] static void ThrowChanged(const std::string& how) {
    throw Error(ErrorKind::kSource, "it " + how + " since the copy began")
        .WithHint("copy again when its writer has finished");
  }

  void Bind(const FileSet::File& file, const std::vector<size_t>& columns, BatchBuilder& out) {
    routes_.clear();
    constants_.clear();
    typed_.clear();
    const FileSet::Shape& shape = scan_->set.shapes[file.shape];
    for (size_t i = 0; i < out.columns().size(); ++i) {
      if (const std::optional<size_t>& place = scan_->merged.places[file.shape][columns[i]]) {
        const Column& own = shape.schema.columns[*place];
        ColumnBuilder& to = out.columns()[i];
        const bool typed = shape.own && file.format->types() != FileTypes::kStated && TypedColumn::IsNeeded(own, to);
        const bool zoned = scan_->merged.defined && own.type.Holds(TypeId::kTimestampTz) &&
                           !scan_->merged.schema.columns[columns[i]].type.Holds(TypeId::kTimestampTz);
        if (zoned) {
          typed_.emplace_back(own, to, TypedColumn::InUtc());
        } else if (typed) {
          typed_.emplace_back(own, to);
        }
        routes_.push_back({*place, zoned || typed ? &typed_.back().builder() : &to});
      } else {
        const PartitionName* partition = file.FindPartition(scan_->merged.schema.columns[columns[i]].name);
        constants_.emplace_back(partition != nullptr ? partition->value : std::nullopt, out.columns()[i]);
      }
    }
  }

  // Returns the rows that it had, up to `wanted`.
  int64_t ReadBlock(size_t block, int64_t first_row, int64_t wanted, BatchBuilder& out) {
    constexpr size_t kSlotBytes = 16;
    size_t constant_bytes = 0;
    for (const ConstantColumn& constant : constants_) constant_bytes += constant.bytes();
    const size_t row_bytes = out.columns().size() * kSlotBytes + constant_bytes;
    NamingFile(open_->path, [&] { decoder_->Start(block, first_row, routes_); });
    int64_t rows = wanted;
    while (rows > 0) {
      cancel_->ThrowIfCancelled();
      const size_t most = std::min<size_t>(rows, std::clamp<size_t>(out.max_bytes() / row_bytes, 32, 2048));
      const FileDecoder::Step step = NamingFile(open_->path, [&] { return decoder_->Decode({most, out.max_bytes()}); });
      if (step.rows == 0) break;
      for (TypedColumn& column : typed_) NamingFile(open_->path, [&] { column.Convert(); });
      for (ConstantColumn& constant : constants_) constant.Append(step.rows);
      rows -= static_cast<int64_t>(step.rows);
      out.EndRows(step.rows, step.bytes + step.rows * constant_bytes);
    }
    return wanted - rows;
  }

  const std::deque<FileScan>* scans_;
  const FileScan* scan_;
  const CancelToken* cancel_;
  const FileSet::File* open_ = nullptr;
  std::unique_ptr<FileDecoder> decoder_;
  std::vector<FileDecoder::Route> routes_;
  std::vector<ConstantColumn> constants_;
  std::deque<TypedColumn> typed_;
  std::unique_ptr<FilteredRows> filtered_;
};

}  // namespace

std::unique_ptr<Reader> MakeFileReader(const std::deque<FileScan>& scans, const CancelToken& cancel) {
  return std::make_unique<FileReader>(scans, cancel);
}

}  // namespace penstock
