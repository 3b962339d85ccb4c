"""HDFS, on Hadoop's mini cluster. What was written is read by Hadoop's own client, which does not use WebHDFS."""

import json
import os
import signal
import socket
from contextlib import ExitStack

import pytest
from conftest import start_service
from hdfs_proxy import Fault, hdfs_proxy
from store_targets import HdfsDirectory, contents, leftovers, stored_rows
from trees import MIB, ODD_NAMES, changes, flip, noise, read_tree, write_tree

from tools.services.hdfs import NAME_SERVICE, USER, mini_hdfs, site_xml
from tools.services.process import HOST

pytestmark = pytest.mark.cluster


@pytest.fixture
def src(tmp_path):
    return tmp_path / "src"


@pytest.fixture
def faulty(hdfs):
    with hdfs_proxy(hdfs.cluster.ports[0][1]) as proxy:
        yield proxy


def configure(penstock, settings):
    write_tree(penstock.home, {"conf/hdfs-site.xml": site_xml(settings).encode()})
    penstock.env["HADOOP_CONF_DIR"] = str(penstock.home / "conf")


def exception(name, message="no"):
    return json.dumps({"RemoteException": {"exception": name, "message": message}})


def test_there_and_back_with_odd_names_and_paged_listings(penstock, hdfs, src, out):
    files = write_tree(src, {name: name.encode() for name in ODD_NAMES} | {"nil": b""})
    assert penstock.json("sync", src, hdfs.url)["files"] == len(files)
    assert contents(hdfs) == files
    assert hdfs.stat("yr=2015", "%a %u") == f"755 {USER}"
    assert penstock.json("sync", src, hdfs.url)["unchanged"] == len(files)
    penstock.ok("sync", hdfs.url.replace("webhdfs", "hftp"), out)
    assert read_tree(out) == files
    (src / "100%").unlink()
    assert changes(penstock.json("sync", src, hdfs.url, "--delete", "-v")) == {"100%": "delete"}
    assert contents(hdfs) == read_tree(src)


def test_a_large_file_goes_in_ranges_and_is_compared_by_checksum(penstock, hdfs, faulty, src, out):
    files = write_tree(src, {"large": noise(66 * MIB + 700)})
    url = faulty.url + hdfs.path
    penstock.ok("sync", src, url, "--block-size", "8M")
    assert (faulty.ops.count("CREATE"), faulty.ops.count("CONCAT")) == (3, 1)
    assert penstock.json("sync", src, url)["unchanged"] == 1
    assert "OPEN" not in faulty.ops, "the checksum that penstock computes is not Hadoop's"
    assert contents(hdfs) == files
    penstock.ok("sync", hdfs.url, out)
    assert read_tree(out) == files


@pytest.mark.parametrize("size", [300_000, MIB, 3 * MIB + 1])
def test_files_are_compared_across_block_sizes(penstock, hdfs, src, size):
    data = noise(size)
    write_tree(src, {"f": data})
    penstock.ok("sync", src, f"{hdfs.url}/a", "--block-size", "1M")
    penstock.ok("sync", f"{hdfs.url}/a", f"{hdfs.url}/b", "--block-size", "1536k")
    assert penstock.json("sync", f"{hdfs.url}/a", f"{hdfs.url}/b")["unchanged"] == 1
    write_tree(src, {"f": flip(data, size // 2)})
    assert penstock.json("sync", src, f"{hdfs.url}/a", "--block-size", "1M")["files"] == 1
    assert penstock.json("sync", f"{hdfs.url}/a", f"{hdfs.url}/b")["files"] == 1
    assert contents(hdfs, "b/") == read_tree(src)


def test_preserving(penstock, hdfs, src):
    write_tree(src, {"d/f": b"x"})
    (src / "d/f").chmod(0o640)
    os.utime(src / "d/f", (0, 1_234_567_890.125))
    options = ("--block-size", "2M", "--replication", 2, "--preserve", "permissions,times")
    penstock.ok("sync", src, f"{hdfs.url}/a", *options)
    assert hdfs.stat("a/d/f", "%o %r %a %Y") == "2097152 2 640 1234567890125"
    penstock.ok("sync", f"{hdfs.url}/a", f"{hdfs.url}/b")
    assert hdfs.stat("b/d/f", "%o %r") == "134217728 1"
    for kept, action in (("replication,times", "update"), ("block-size,replication,times", "replace")):
        report = penstock.json("sync", f"{hdfs.url}/a", f"{hdfs.url}/b", "--preserve", kept, "-v")
        assert changes(report) == {"d/f": action}
    assert hdfs.stat("b/d/f", "%o %r %a %Y") == "2097152 2 640 1234567890125"
    assert hdfs.stat("b/d", "%Y") == hdfs.stat("a/d", "%Y")


def test_a_replaced_file_keeps_its_access_list(penstock, hdfs, src):
    write_tree(src, {"f": b"old"})
    penstock.ok("sync", src, hdfs.url)
    hdfs.cluster.fs("-setfacl", "-m", "user:ada:r--,group::---,other::---", f"{hdfs.path}/f")
    before = hdfs.cluster.fs("-getfacl", f"{hdfs.path}/f")
    files = write_tree(src, {"f": b"new"})
    penstock.ok("sync", src, hdfs.url)
    assert (contents(hdfs), hdfs.cluster.fs("-getfacl", f"{hdfs.path}/f")) == (files, before)


def test_a_table_takes_the_layout_of_the_options_or_of_hadoops_settings(penstock, copy, hdfs):
    configure(penstock, {"unit": "m", "dfs.blocksize": "3${unit}", "fs.permissions.umask-mode": "027"})
    copy.ok("i integer", [(1,), (2,)], "--replication", 3, to=f"{hdfs.url}/t")
    assert hdfs.stat("t/*.parquet", "%o %r %a") == "3145728 3 640"
    assert stored_rows(hdfs, "t") == [(1,), (2,)]


def test_a_table_that_was_synced_with_its_lock_file_can_be_appended_to(penstock, copy, hdfs, out):
    copy.ok("i integer", [(1,)])
    penstock.ok("sync", out, f"{hdfs.url}/t")
    assert "t/_penstock/lock" in hdfs.names()
    copy.ok("i integer", [(2,)], "--mode", "append", to=f"{hdfs.url}/t")
    assert stored_rows(hdfs, "t") == [(1,), (2,)]


def test_one_cluster_under_two_names_overlaps(penstock, hdfs, faulty, src):
    files = write_tree(src, {"inner/f": b"x"})
    penstock.ok("sync", src, hdfs.url)
    assert "overlap" in penstock.fails("sync", f"{hdfs.url}/inner", faulty.url + hdfs.path, "--delete", code=2).stderr
    assert contents(hdfs) == files


def test_finding_the_name_node(penstock, hdfs, src):
    write_tree(src, {"f": b"x"})
    penstock.ok("sync", src, hdfs.url)
    rpc, web = hdfs.cluster.ports[0]
    assert "fs.defaultFS" in penstock.fails("ls", f"hdfs://{hdfs.path}", code=2).stderr
    # Hadoop 3's port is bound, and refuses; Hadoop 2's answers.
    host = f"127.{os.getpid() % 250 + 1}.7.7"
    with socket.socket() as closed, hdfs_proxy(web, (host, 50070)):
        closed.bind((host, 9870))
        assert penstock.json("sync", src, f"hdfs://{host}:8020{hdfs.path}")["unchanged"] == 1
    configure(penstock, {"fs.defaultFS": f"hdfs://{HOST}:{rpc}", "dfs.namenode.http-address": f"0.0.0.0:{web}"})
    for root in ("hdfs://", f"hdfs://{HOST}:{rpc}"):
        assert penstock.json("sync", src, root + hdfs.path)["unchanged"] == 1
    assert "data" in penstock.ok("ls", "hdfs:///").stdout
    assert "whole file system" in penstock.fails("sync", src, "hdfs:///", "--delete", code=2).stderr
    write_tree(penstock.home, {"conf/hdfs-site.xml": b"<configuration><property>"})
    assert "hdfs-site.xml" in penstock.fails("ls", hdfs.url, code=2).stderr


def test_refusals_say_what_to_do(penstock, hdfs, src):
    write_tree(src, {"large": noise(20 * MIB)})
    hdfs.cluster.fs("-chmod", "755", hdfs.path)
    message = penstock.fails("sync", src, hdfs.url).stderr
    assert f"Permission denied: user={USER}" in message
    assert "HADOOP_USER_NAME" in message
    assert "trying" not in message
    assert "\tat " not in message
    rpc = hdfs.cluster.ports[0][0]
    assert "HTTP port" in penstock.fails("sync", src, f"webhdfs://{HOST}:{rpc}/data/x").stderr
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        assert "cannot reach" in penstock.fails("ls", f"webhdfs://{HOST}:{closed.getsockname()[1]}/data").stderr
    write_tree(src / "odd", {"a:b": b""})
    assert "no colon" in penstock.fails("sync", src / "odd", f"{hdfs.url}-odd").stderr


WRITE_FAULTS = {
    "busy": Fault("CREATE", (503, "")),
    "safe mode": Fault("CREATE", (403, exception("SafeModeException")), data_node=True),
    "cut": Fault("CREATE", "cut", data_node=True, at=200_000),
    "damaged": Fault("CREATE", "flip", data_node=True, at=200_000),
    "lost answer to the upload": Fault("CREATE", "lose", data_node=True),
    "lost answer to the rename": Fault("RENAME", "lose"),
    "no checksums": Fault("GETFILECHECKSUM", (400, exception("UnsupportedOperationException"))),
    "old server": Fault("GETSERVERDEFAULTS", (400, exception("IllegalArgumentException"))),
}
READ_FAULTS = {
    "cut": Fault("OPEN", "cut", data_node=True, at=200_000),
    "damaged": Fault("OPEN", "flip", data_node=True, at=200_000),
    "cut listing": Fault("LISTSTATUS_BATCH", "cut", at=50),
    "old server": Fault("LISTSTATUS_BATCH", (400, exception("IllegalArgumentException"))),
}


@pytest.mark.parametrize("name", WRITE_FAULTS)
def test_a_fault_in_writing_is_made_good(penstock, hdfs, faulty, src, name):
    files = write_tree(src, {"f": noise(400_000)})
    faulty.faults = [WRITE_FAULTS[name]]
    penstock.ok("sync", src, faulty.url + hdfs.path)
    assert faulty.spent()
    assert contents(hdfs) == files


@pytest.mark.parametrize("name", READ_FAULTS)
def test_a_fault_in_reading_is_made_good(penstock, hdfs, faulty, src, out, name):
    files = write_tree(src, {"f": noise(400_000)})
    penstock.ok("sync", src, hdfs.url)
    faulty.faults = [READ_FAULTS[name]]
    penstock.ok("sync", faulty.url + hdfs.path, out)
    assert faulty.spent()
    assert read_tree(out) == files


@pytest.mark.parametrize("what", ["cut", "flip"])
def test_an_upload_that_never_arrives_whole_is_never_published(penstock, hdfs, faulty, src, what):
    old = write_tree(src, {"f": b"old"})
    penstock.ok("sync", src, hdfs.url)
    write_tree(src, {"f": noise(400_000)})
    faulty.faults = [Fault("CREATE", what, data_node=True, at=200_000, times=1000)]
    penstock.fails("sync", src, faulty.url + hdfs.path, env={"PENSTOCK_RETRY_SECONDS": 0.1})
    # The DataNode may get to the last try only after penstock has tidied up.
    assert {name: data for name, data in contents(hdfs).items() if not name.endswith(".penstock-pending")} == old


def test_a_tables_upload_goes_on_from_where_it_was_cut(penstock, hdfs, faulty, tmp_path):
    text = b"line\n" + b"".join(b"x%d%s\n" % (i, b"y" * 1000) for i in range(30_000))
    (tmp_path / "rows.csv").write_bytes(text)
    faulty.faults = [Fault("CREATE", "cut", data_node=True, at=20 * MIB)]
    penstock.ok("copy", "rows.csv", f"{faulty.url}{hdfs.path}/rows.csv", "--from-header")
    assert "APPEND" in faulty.ops
    assert contents(hdfs) == {"rows.csv": text}


def test_more_partitions_than_memory_can_keep_open(penstock, hdfs, faulty, tmp_path):
    rows = [(n, "x" + noise(500, n).hex(), n % 16) for n in range(70_000)]
    (tmp_path / "rows.csv").write_text("id,text,p\n" + "".join(f"{n},{text},{p}\n" for n, text, p in rows))
    penstock.ok("copy", "rows.csv", f"{faulty.url}{hdfs.path}/t", "--partition-by", "p", "--memory", "64M")
    assert stored_rows(hdfs, "t") == rows
    assert "APPEND" in faulty.ops


def test_a_killed_runs_lease_runs_out_and_its_rows_never_appear(penstock, copy, hdfs, faulty):
    penstock.env["PENSTOCK_LEASE_SECONDS"] = "2"
    copy.ok("i integer", [(1,)], to=f"{hdfs.url}/t")
    faulty.faults = [Fault("GETFILECHECKSUM", lambda: process.kill())]
    process = penstock.start(*copy.command("i integer", [(2,)], "--mode", "append", to=f"{faulty.url}{hdfs.path}/t"))
    assert penstock.finish(process).returncode == -signal.SIGKILL
    assert hdfs.stat("t/_penstock/lock", "%F") == "directory"
    copy.ok("i integer", [(3,)], "--mode", "append", to=f"{hdfs.url}/t")
    assert (stored_rows(hdfs, "t"), leftovers(hdfs, "t")) == ([(1,), (3,)], [])


@pytest.mark.parametrize("body", ["", "[]", '{"FileStatus": {"length": "x"}}', "<html>"])
def test_a_strange_answer_is_an_error(penstock, hdfs, faulty, out, body):
    faulty.faults = [Fault("GETFILESTATUS", (200, body))]
    assert "not one of WebHDFS" in penstock.fails("sync", faulty.url + hdfs.path, out).stderr


def test_failover(penstock, copy, src, out):
    with ExitStack() as running:
        cluster = start_service(running, mini_hdfs(name_nodes=2))
        hdfs = HdfsDirectory(cluster)
        penstock.env |= hdfs.env
        dead = running.enter_context(socket.socket())
        dead.bind((HOST, 0))
        first = running.enter_context(hdfs_proxy(cluster.ports[0][1]))
        nodes = {"dead": dead.getsockname()[1], "a": first.url.rpartition(":")[2], "b": cluster.ports[1][1]}
        settings = {
            f"dfs.namenode.http-address.{NAME_SERVICE}.{name}": f"{HOST}:{port}" for name, port in nodes.items()
        }
        configure(
            penstock, settings | {"dfs.nameservices": NAME_SERVICE, f"dfs.ha.namenodes.{NAME_SERVICE}": "dead, a, b"}
        )
        url = f"hdfs://{NAME_SERVICE}{hdfs.path}"

        files = write_tree(src, {str(i): noise(1000, i) for i in range(12)})
        first.faults = [Fault("RENAME", lambda: cluster.command("fail-over"), skip=4)]
        penstock.ok("sync", src, f"{url}/files", "-j", 2)
        assert first.spent()
        assert contents(hdfs, "files/") == files
        copy.ok("i integer", [(1,)], to=f"{url}/t")
        assert stored_rows(hdfs, "t") == [(1,)]
        done = penstock.fails("sync", hdfs.url, out, env={"PENSTOCK_RETRY_SECONDS": 0.1})
        assert "is a standby" in done.stderr


def test_kerberos_tokens_and_tls(penstock, copy, src, out, tmp_path):
    with ExitStack() as running:
        cluster = start_service(running, mini_hdfs(secure=True))
        hdfs = HdfsDirectory(cluster)
        penstock.env |= hdfs.env
        files = write_tree(src, {"a": noise(MIB), "b": b"b"})
        penstock.ok("sync", src, f"{hdfs.url}/files", env={"HADOOP_USER_NAME": "ignored"})
        assert (contents(hdfs, "files/"), hdfs.stat("files/a", "%u")) == (files, USER)
        penstock.ok("sync", f"{hdfs.url}/files", out)
        assert read_tree(out) == files
        copy.ok("i integer", [(1,)], to=f"{hdfs.url}/t")
        assert stored_rows(hdfs, "t") == [(1,)]

        untrusting = {"SSL_CERT_FILE": "", "SSL_CERT_DIR": ""}
        assert "set SSL_CERT_FILE" in penstock.fails("ls", hdfs.url, env=untrusting).stderr
        penstock.env["KRB5CCNAME"] = str(tmp_path / "no-ticket")
        assert "kinit" in penstock.fails("ls", hdfs.url).stderr

        for form in ("WRITABLE", "PROTOBUF"):
            tokens = cluster.directory / form
            cluster.command("token", "ada", tokens, form)
            penstock.ok("sync", src / "b", f"{hdfs.url}/{form}", env={"HADOOP_TOKEN_FILE_LOCATION": tokens})
            assert hdfs.stat(form, "%u") == "ada"
        good = (cluster.directory / "WRITABLE").read_bytes()
        wrong = {
            "kinit": flip(good, good.index(b"HDFS_DELEGATION_TOKEN") - 2),
            "refused the login": good.replace(HOST.encode(), b"127.0.0.2"),
            "ends early": good[:30],
        }
        for message, tokens in wrong.items():
            (tmp_path / "tokens").write_bytes(tokens)
            done = penstock.run("ls", hdfs.url, env={"HADOOP_TOKEN_FILE_LOCATION": tmp_path / "tokens"})
            assert message in done.stderr
            assert "delegation=" not in done.stderr
