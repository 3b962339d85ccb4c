#include "cli/demo.h"

#include <unistd.h>

#include <filesystem>
#include <print>

#include "cli/commands.h"
#include "core/formatted.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "db/sqlite/database.h"
#include "store/descriptor.h"
#include "store/local_store.h"

namespace penstock {
namespace {

constexpr const char* kDatabase = "shop.db";
// In the database's header, so that a second demo replaces only what the first one made.
constexpr int64_t kDemoApplicationId = 0x70656e73;

// The "random" numbers are hashes of the row's number, so every demo has the same rows.
constexpr const char* kShop = R"(
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price DECIMAL(8,2) NOT NULL);
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT NOT NULL, country TEXT NOT NULL, joined DATE NOT NULL);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, product_id INTEGER NOT NULL REFERENCES products,
  placed_at DATETIME NOT NULL, country TEXT NOT NULL, quantity INTEGER NOT NULL, total DECIMAL(10,2) NOT NULL,
  gift BOOLEAN NOT NULL, note TEXT);
CREATE TEMP VIEW numbers AS
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, (i * i % 1000003 * 48271 + i) % 2147483647 AS r FROM n;
INSERT INTO products SELECT i, 'Product ' || i, (199 + r % 20000) / 100.0 FROM numbers LIMIT 2000;
INSERT INTO customers
  SELECT i, 'customer' || i || '@example.com', substr('BRDEJPUS', 1 + r % 4 * 2, 2), date('2020-01-01', (r % 1000) || ' days')
  FROM numbers LIMIT 50000;
INSERT INTO orders
  SELECT i, c.id, p.id, datetime(1672531200 + i * 94, 'unixepoch'), c.country, 1 + r % 7 / 2, round(p.price * (1 + r % 7 / 2), 2),
         r % 11 = 0, CASE r % 53 WHEN 0 THEN 'Leave at the door' WHEN 1 THEN 'Bitte klingeln, Hinterhaus' WHEN 2 THEN '午前中に配達' END
  FROM (SELECT * FROM numbers LIMIT 1000000) CROSS JOIN customers c ON c.id = 1 + r % 50000 CROSS JOIN products p ON p.id = 1 + r / 7 % 2000;
COMMIT)";

void GenerateShop(Store& store, const CancelToken& cancel) {
  using Access = SqliteDatabase::Access;
  const bool own =
      store.Stat(kDatabase) &&
      SqliteDatabase(kDatabase, Access::kRead, cancel).QueryInteger("PRAGMA application_id") == kDemoApplicationId;
  if (!own && (store.Stat(kDatabase) || store.Stat("lake"))) {
    throw Error(ErrorKind::kDestination, "that directory has a shop.db or a lake that the demo did not make")
        .WithHint("name an empty or new directory");
  }
  store.Remove(kDatabase);
  const Stopwatch generating;
  std::println("Generating shop.db, a SQLite database with a million orders...");
  std::fflush(stdout);
  SqliteDatabase(kDatabase, Access::kCreate, cancel)
      .Execute(Formatted("PRAGMA application_id = {};{}", kDemoApplicationId, kShop));
  std::println("Made {} in {:.1f} s.", FormatBytes(static_cast<double>(store.Open(kDatabase)->size())),
               generating.seconds());
}

void ShowAndRun(const std::vector<std::string>& words, const CancelToken& cancel) {
  std::string line = "penstock";
  for (const std::string& word : words) line += ' ' + (word.contains('(') ? Quote(word, '"') : word);
  std::println("\n$ {}", line);
  std::fflush(stdout);
  if (RunCommand(words, cancel) != 0) throw Error(ErrorKind::kData, "the copy differs from its source");
}

void RunDemoIn(Store& store, const std::string& directory, const CancelToken& cancel) {
  MakeDirectories(store, directory);
  if (chdir(directory.c_str()) != 0) throw SystemError("enter", directory);
  GenerateShop(store, cancel);
  ShowAndRun({"ls", "sqlite:shop.db"}, cancel);
  const std::string partitions = "year=substr(placed_at, 1, 4),country";
  ShowAndRun(
      {"copy", "sqlite:shop.db", "lake/orders", "--table", "orders", "--partition-by", partitions, "--mode", "replace"},
      cancel);
  ShowAndRun({"ls", "lake/orders"}, cancel);
  ShowAndRun({"schema", "lake/orders"}, cancel);
  ShowAndRun({"verify", "sqlite:shop.db", "lake/orders", "--table", "orders", "--partition-by", partitions}, cancel);
}

}  // namespace

void RunDemo(const std::string& directory, const CancelToken& cancel) {
  const std::unique_ptr<Store> store = MakeLocalStore();
  if (!directory.empty()) {
    const std::string path = store->Resolve(directory);
    RunDemoIn(*store, path, cancel);
    std::println("\nThe files are in {}. Spark, Trino, DuckDB and pyarrow read lake/orders as it is.", path);
    return;
  }
  const std::string temporary =
      store->Resolve(std::filesystem::temp_directory_path() / ("penstock-demo-" + RandomHex(12)));
  try {
    RunDemoIn(*store, temporary, cancel);
  } catch (...) {
    RemoveTree(*store, temporary);
    throw;
  }
  RemoveTree(*store, temporary);
  std::println("\nThe demo has removed its files. `penstock demo DIR` leaves them in DIR.");
}

}  // namespace penstock
