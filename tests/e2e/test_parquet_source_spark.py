"""What Spark wrote reads as the values that Spark was given."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from readers import assert_rows

VALUES = {
    "-1.5BD": Decimal("-1.5"),
    "CAST(-1.5 AS DECIMAL(30,2))": Decimal("-1.5"),
    "array(array('a', NULL), array())": [["a", None], []],
    "array(1, 2)": [1, 2],
    "DATE '0001-01-01'": date(1, 1, 1),
    "array(DATE '1500-03-01', DATE '1582-10-04', DATE '1582-10-15')": [
        date(1500, 3, 1),
        date(1582, 10, 4),
        date(1582, 10, 15),
    ],
    "TIMESTAMP_NTZ '1000-01-02 03:04:05'": datetime(1000, 1, 2, 3, 4, 5),
    "TIMESTAMP '9999-12-31 23:59:59.999'": datetime(9999, 12, 31, 23, 59, 59, 999000, UTC),
    "TIMESTAMP '1000-01-02 03:04:05'": datetime(1000, 1, 2, 3, 4, 5, tzinfo=UTC),
    "'007/a b'": "007/a b",
}


@pytest.mark.parametrize("legacy", [False, True], ids=["current", "legacy"])
@pytest.mark.parametrize("timestamps", ["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"])
def test_a_partitioned_table(penstock, spark, tmp_path, timestamps, legacy):
    mode = "LEGACY" if legacy else "CORRECTED"
    settings = {"outputTimestampType": timestamps, "writeLegacyFormat": str(legacy).lower()}
    settings |= {"datetimeRebaseModeInWrite": mode, "int96RebaseModeInWrite": mode}
    select = ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(VALUES))
    try:
        for name, value in settings.items():
            spark.query(f"SET spark.sql.parquet.{name} = {value}")
        spark.query(f"CREATE TABLE made USING parquet PARTITIONED BY (c9) LOCATION '{tmp_path}/in' AS SELECT {select}")
        spark.query("DROP TABLE made")
    finally:
        for name in settings:
            spark.query(f"RESET spark.sql.parquet.{name}")
    penstock.ok("copy", "in", "out.parquet", *(("--cast", "type:int96=timestamptz") if timestamps == "INT96" else ()))
    assert_rows(tmp_path / "out.parquet", [tuple(VALUES.values())])
