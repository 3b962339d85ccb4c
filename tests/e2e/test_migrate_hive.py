"""Real Hive makes the tables and dumps that penstock moves, and judges those that penstock leaves."""

import getpass
from contextlib import ExitStack

import pytest
from catalogs import MetastoreCatalog
from conftest import start_service
from migrations import data, outcomes

from tools.services.hdfs import mini_hdfs
from tools.services.metastore import hive_engine, metastore_2
from tools.services.metastore_front import answering_get_table
from tools.services.process import HOST

pytestmark = pytest.mark.cluster

STATEMENTS = """
    CREATE TABLE DB.days(id int, tags array<string>, `at` timestamp) COMMENT 'by day' PARTITIONED BY (dt string)
      ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' COLLECTION ITEMS TERMINATED BY '~' NULL DEFINED AS 'nil';
    INSERT INTO DB.days PARTITION (dt) SELECT stack(3, 1, array('a', 'b'), timestamp '2015-10-01 01:02:03.123456789',
      '2015-10-01', 2, array(repeat('x', 5000)), cast(NULL AS timestamp), 'EU/West 9%+é', 3, array(''),
      cast(NULL AS timestamp), '2015-10-02');
    ALTER TABLE DB.days ADD PARTITION (dt = 'empty');
    CREATE TABLE DB.buckets(id int) CLUSTERED BY (id) SORTED BY (id) INTO 2 BUCKETS STORED AS RCFILE;
    INSERT INTO DB.buckets SELECT id FROM DB.days;
    CREATE TABLE DB.nothing(id int) STORED AS ORC"""
QUERIES = {
    "days": "SELECT * FROM DB.days",
    "buckets": "SELECT id, regexp_extract(INPUT__FILE__NAME, '[^/]*$', 0) FROM DB.buckets",
    "nothing": "SELECT count(*) FROM DB.nothing",
}


def run_all(hive, database, statements):
    return [sorted(hive.query(each.replace("DB.", f"{database}."))) for each in statements]


def answers(hive, database):
    return run_all(hive, database, QUERIES.values())


@pytest.fixture(scope="module")
def made(hive, hive2_metastore):
    catalog = MetastoreCatalog(hive2_metastore)
    hive.query(f"CREATE DATABASE {catalog.database}")
    run_all(hive, catalog.database, STATEMENTS.split(";"))
    catalog.answers = answers(hive, catalog.database)
    assert [len(rows) for rows in catalog.answers] == [3, 3, 1]
    return catalog


@pytest.fixture
def new(hive2_metastore):
    return MetastoreCatalog(hive2_metastore)


def test_hive_imports_our_dumps(penstock, hive, made, new, tmp_path):
    penstock.ok("migrate", made.place, "dump:dump")
    hive.query(f"CREATE DATABASE {new.database}")
    run_all(hive, new.database, [f"IMPORT TABLE DB.{name} FROM 'file:{tmp_path}/dump/{name}'" for name in QUERIES])
    assert answers(hive, new.database) == made.answers
    assert new.table("days").parameters["comment"] == "by day"


def test_we_import_hives_dumps(penstock, hive, made, new, tmp_path):
    run_all(hive, made.database, [f"EXPORT TABLE DB.{name} TO 'file:{tmp_path}/dump/{name}'" for name in QUERIES])
    penstock.ok("migrate", "dump:dump", new.place)
    assert answers(hive, new.database) == made.answers
    assert set(outcomes(penstock.json("migrate", made.place, new.place)).values()) == {"unchanged"}


@pytest.mark.parametrize("name", ["parquet", "orc"])
def test_hive_reads_what_was_converted(penstock, hive, made, new, name):
    penstock.ok("migrate", made.place, new.place, "--format", name)
    assert name in new.partitions("days")["2015-10-01",].storage[3].lower()
    assert answers(hive, new.database) == made.answers


def test_dumps_of_skewed_values_in_directories(penstock, hive, new, tmp_path):
    hive.query(f"CREATE DATABASE {new.database}")
    statements = f"""CREATE TABLE DB.t(id int) PARTITIONED BY (p int) SKEWED BY (id) ON (1, 2) STORED AS DIRECTORIES;
        INSERT OVERWRITE TABLE DB.t PARTITION (p = 0) SELECT stack(3, 1, 2, 3);
        EXPORT TABLE DB.t TO 'file:{tmp_path}/theirs'"""
    run_all(hive, new.database, statements.split(";"))
    penstock.ok("migrate", "dump:theirs", f"{new.place}/back")
    penstock.ok("migrate", f"{new.place}/t", "dump:ours")
    hive.query(f"IMPORT TABLE {new.database}.imported FROM 'file:{tmp_path}/ours/t'")
    assert data(new.home / "back") == data(new.home / "t") != {}
    described = hive.query(f"DESCRIBE EXTENDED {new.database}.back PARTITION (p = 0)")
    assert f"{new.home}/back/p=0/id=1" in "".join(described)


def test_by_way_of_a_bucket(penstock, hive, made, new, s3):
    penstock.env |= s3.env
    penstock.ok("migrate", made.place, f"catalog:{s3.url}")
    penstock.ok("migrate", f"catalog:{s3.url}", new.place)
    assert answers(hive, new.database) == made.answers


def test_from_hive_2_to_hive_4_with_another_block_size(penstock, hive4_metastore, tmp_path):
    with ExitStack() as running:
        clusters = [start_service(running, mini_hdfs(settings={"dfs.blocksize": size})) for size in ("1048576", "1024")]
        roots = [f"hdfs://{HOST}:{cluster.ports[0][0]}" for cluster in clusters]
        server = start_service(running, metastore_2(clusters[0].ports[0][0]))
        old, new = MetastoreCatalog(server), MetastoreCatalog(hive4_metastore, "get_table_req")
        front = running.enter_context(answering_get_table(hive4_metastore))
        old_hive, new_hive = (start_service(running, hive_engine(each)) for each in (server, front))
        old_hive.query(f"CREATE DATABASE {old.database} COMMENT 'the old one' LOCATION '{roots[0]}/data/old'")
        view = "CREATE VIEW DB.v AS SELECT days.id, b.id + 1 FROM DB.days, DB.buckets b WHERE days.id = b.id"
        run_all(old_hive, old.database, [*STATEMENTS.split(";"), view])
        mounts = "".join(f"  {root}: {cluster.url}\n" for root, cluster in zip(roots, clusters, strict=True))
        (tmp_path / "config.yaml").write_text(f"mounts:\n{mounts}")
        penstock.env |= {"HADOOP_USER_NAME": getpass.getuser(), "PENSTOCK_CONFIG": "config.yaml"}
        command = ("migrate", old.place, new.place, "--location", f"{roots[1]}/data/new")

        assert set(outcomes(penstock.json(*command)).values()) == {"created"}
        assert clusters[1].fs("-stat", "%o", "/data/new/days/dt=2015-10-01/000000_0").strip() == b"1024"
        assert answers(new_hive, new.database) == answers(old_hive, old.database)
        old_hive.query(
            f"INSERT OVERWRITE TABLE {old.database}.days PARTITION (dt = '2015-10-02') SELECT 4, array(''), NULL"
        )
        report = penstock.json(*command)
        assert (report["files"], report["partitions"]) == (1, 1)
        expected = run_all(old_hive, old.database, ["SELECT * FROM DB.days", "SELECT * FROM DB.v"])
        clusters[0].fs("-rm", "-r", "/data/old")
        assert run_all(new_hive, new.database, ["SELECT * FROM DB.days", "SELECT * FROM DB.v"]) == expected
        assert "the old one" in new_hive.query(f"DESCRIBE DATABASE {new.database}")[0]
