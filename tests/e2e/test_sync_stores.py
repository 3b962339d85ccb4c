"""`penstock sync` to, from and within every store of store_targets.py."""

import hashlib

import pytest
from store_targets import contents
from trees import MIB, ODD_NAMES, changes, flip, noise, read_tree, write_tree

from tools.services.http_proxy import Answer, Cut


def test_a_mirror_follows_its_source(penstock, store, tmp_path, out):
    src = tmp_path / "src"
    files = write_tree(src, {name: name.encode() for name in ODD_NAMES} | {"nil": b"", "d/e/f": noise(300_000)})
    assert penstock.json("sync", src, store.url)["files"] == len(files)
    assert contents(store) == files
    write_tree(src, {"d/e/f": flip(files["d/e/f"], 7), "100%": b"200%", "new": b"n"})
    (src / "yr=2015/region=EU%2FWest/0").unlink()
    expected = {"d/e/f": "replace", "100%": "replace", "new": "copy", "yr=2015/region=EU%2FWest/0": "delete"}
    assert changes(penstock.json("sync", src, store.url, "--delete", "-v")) == expected
    assert contents(store) == read_tree(src)
    penstock.ok("sync", store.url, out)
    assert read_tree(out) == read_tree(src)
    assert penstock.json("sync", store.url, out)["files"] == 0


def test_a_file_of_many_parts_is_moved_only_when_it_differs(penstock, store, tmp_path, out):
    data = noise(41 * MIB)
    route = [tmp_path / "src", f"{store.url}/a", f"{store.url}/b", out]
    for version, copied in ((data, 1), (data, 0), (flip(data, 33 * MIB), 1)):
        write_tree(tmp_path / "src", {"large": version})
        assert [penstock.json("sync", route[i], route[i + 1])["files"] for i in range(3)] == [copied] * 3
        assert read_tree(out) == {"large": version}
    assert store.names() == ["a/large", "b/large"]


def test_a_rerun_fetches_nothing_from_s3(penstock, s3, tmp_path):
    write_tree(tmp_path / "src", {"large": noise(17 * MIB), "small": noise(200_000)})
    penstock.ok("sync", "src", s3.url, env=s3.env)
    assert penstock.json("sync", "src", s3.url, env=s3.env)["unchanged"] == 2
    assert penstock.json("sync", s3.url, "src", env=s3.env)["unchanged"] == 2
    assert s3.proxy.fetched_bytes < 100_000


@pytest.mark.parametrize("fault", ["cut", "damage"])
def test_a_bad_download_is_made_good(penstock, s3, out, fault):
    data = noise(200_000)
    s3.put("d/file", data)
    tag = f'"{hashlib.md5(data).hexdigest()}"'
    headers = {"etag": tag, "content-range": f"bytes 0-{len(data) - 1}/{len(data)}"}
    faults = [Cut.ANSWER if fault == "cut" else Answer(206, flip(data, 9), headers)]
    s3.proxy.rule = lambda request: (
        faults.pop() if faults and request.method == "GET" and "/file" in request.target else None
    )
    penstock.ok("sync", f"{s3.url}/d", out, env=s3.env)
    assert (read_tree(out), faults) == ({"file": data}, [])


def test_a_bucket_under_two_names_overlaps_and_keeps_no_times(penstock, s3):
    s3.put("a/b/file", b"x")
    other = s3.url.replace("s3:", "s3a:")
    assert "overlap" in penstock.fails("sync", f"{s3.url}/a/b", f"{other}/a", "--delete", env=s3.env, code=2).stderr
    assert "times" in penstock.fails("sync", ".", s3.url, "--preserve", "times", env=s3.env, code=2).stderr
    assert s3.names() == ["a/b/file"]


def test_azure_takes_no_backslash(penstock, azure, tmp_path):
    write_tree(tmp_path / "from", {"a\\b": b"one"})
    assert "backslash" in penstock.fails("sync", "from", azure.url, env=azure.env).stderr
    assert azure.names() == []
