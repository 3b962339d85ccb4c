"""Addresses, mounts and credentials of the object stores. Each run is given made-up keys and a loopback endpoint."""

import base64
import json
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import parse_qs

import pytest
from conftest import start_service
from store_targets import stored_rows, visible
from test_stores import COLUMNS, NEW, OLD, parquet_bytes, read_back

from tools.services.cloud_clients import AzureClient, GcsClient, S3Client
from tools.services.clouds import minio
from tools.services.http_proxy import Answer, http_proxy
from tools.services.process import HOST, scratch_directory
from tools.services.tls import make_certificates

SECRET = "c2VjcmV0LXNlY3JldA=="
# Reading it would fail in other words, so these tests show that the destination is checked first.
SOURCE = ("sqlite:absent.db", "--table", "t")


@pytest.fixture
def nowhere(penstock):
    """Points every cloud at a port on which nothing listens."""
    with socket.socket() as unused:
        unused.bind((HOST, 0))
        port = unused.getsockname()[1]
        for client in (S3Client(0, "id", SECRET, "us-east-1"), AzureClient(0, "acct", SECRET), GcsClient(0)):
            penstock.env |= client.settings(port)
        penstock.env["PENSTOCK_RETRY_SECONDS"] = "0.1"
        yield port


@pytest.mark.parametrize("address", ["s3://b/t", "wasbs://c@acct.blob.core.windows.net/t", "gs://b/t.csv"])
def test_an_unreachable_server_is_named(penstock, nowhere, address):
    message = penstock.fails("copy", *SOURCE, address).stderr
    assert f"{HOST}:{nowhere}" in message
    assert SECRET not in message


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("s3://id:hunter2@b/t", "is not shown"),
        ("s3a://id:hun/ter2@b/t", "is not shown"),
        ("s3://id:2/hunter2@b/t", "name of a bucket"),
        ("abfss://c@acct.dfs.core.windows.net/t?sv=1&sig=hunter2", "is not shown"),
        ("abfs://acct:hunter2@127.0.0.1:10000/c", "is not shown"),
        ("s3:///t", "name of a bucket"),
        ("abfss://c/t", "CONTAINER@ACCOUNT"),
        ("adl://old.azuredatalakestore.net/t", "abfss://CONTAINER@old.dfs.core.windows.net"),
    ],
)
def test_a_wrong_address_is_explained(penstock, nowhere, address, words):
    message = penstock.fails("ls", address, code=2).stderr
    assert words in message
    assert "ter2" not in message


def test_mounts_lead_the_longest_whole_prefix_elsewhere(penstock, copy, s3, nowhere, tmp_path):
    penstock.env |= s3.env
    old = "adl://old.azuredatalakestore.net"
    mounts = f"mounts:\n  {old}/: {s3.url}/moved\n  {old}/kept: here\nconnections:\n  lake: {old}/db\n"
    (tmp_path / "config.yaml").write_text(mounts)
    penstock.env["PENSTOCK_CONFIG"] = "config.yaml"
    for place in (f"{old}/kept/t", f"{old}/kept2/t", "@lake/t"):
        copy.ok(COLUMNS, OLD, to=place)
        assert read_back(penstock, place) == OLD
    assert stored_rows(s3, "moved/kept2/t") == stored_rows(s3, "moved/db/t") == read_back(penstock, "here/t") == OLD
    (tmp_path / "config.yaml").write_text("mounts:\n  /a: /b\n")
    assert "line 2" in penstock.fails("ls", s3.url, code=2).stderr


@pytest.mark.parametrize("name", ["t", "t.csv"])
def test_a_missing_bucket_is_named(penstock, cloud, name):
    absent = cloud.url.replace(cloud.name, "absent")
    assert f"{absent} does not exist" in penstock.fails("copy", *SOURCE, f"{absent}/{name}").stderr
    assert f"{absent} does not exist" in penstock.fails("ls", f"{absent}/{name}").stderr


def test_a_denial_is_not_retried_and_its_words_are_not_shown(penstock, cloud):
    words = f"<Error><Code>Denied</Code><Message>{SECRET}</Message></Error>".encode()
    cloud.proxy.rule = lambda _: Answer(403, words, {"content-type": "application/xml"})
    message = penstock.fails("copy", *SOURCE, f"{cloud.url}/t").stderr
    assert "access is denied" in message
    assert SECRET not in message
    assert len(cloud.proxy.seen) < 18


def test_wrong_s3_keys_are_refused(penstock, s3):
    for wrong, code in (({"secret": SECRET}, "SignatureDoesNotMatch"), ({"key_id": "other"}, "InvalidAccessKeyId")):
        settings = replace(s3.client, **wrong).settings(s3.client.port)
        message = penstock.fails("copy", *SOURCE, f"{s3.url}/t", env=settings).stderr
        assert code in message
        assert settings["AWS_SECRET_ACCESS_KEY"] not in message


def test_an_s3_login_needs_only_its_own_prefix(penstock, copy, s3):
    bucket = f"arn:aws:s3:::{s3.name}"
    listable = {"StringLike": {"s3:prefix": ["own/*", "theirs/*"]}}
    login = s3.client.limited(
        [
            {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket], "Condition": listable},
            {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": [f"{bucket}/theirs/*", f"{bucket}/one.csv"]},
            {"Effect": "Allow", "Action": ["s3:*Object"], "Resource": [f"{bucket}/own/*"]},
        ]
    )
    s3.put("theirs/f.parquet", parquet_bytes(id=[7]))
    s3.put("one.csv", b"id\n8\n")
    penstock.env |= login.settings(s3.client.port)
    copy.ok(COLUMNS, OLD, to=f"{s3.url}/own")
    copy.ok(COLUMNS, NEW, "--mode", "replace", to=f"{s3.url}/own")
    assert read_back(penstock, f"{s3.url}/own") == NEW
    assert read_back(penstock, f"{s3.url}/theirs") == [(7,)]
    assert read_back(penstock, f"{s3.url}/one.csv") == [(8,)]
    for denied in ("theirs", "other"):
        message = penstock.fails("copy", *SOURCE, f"{s3.url}/{denied}", "--mode", "append").stderr
        assert "access is denied" in message
        assert login.token not in message


def test_a_table_may_be_a_whole_bucket_and_have_directory_markers(penstock, copy, s3):
    penstock.env |= s3.env
    for marker in ("p=a/", "p=empty/", "p=a_$folder$"):
        s3.put(marker, b"")
    s3.put("p=a/f.parquet", parquet_bytes(id=[1]))
    hadoop = s3.url.replace("s3:", "s3a:")
    assert read_back(penstock, hadoop) == OLD[:1]
    for _ in range(2):
        copy.ok(COLUMNS, NEW, "--partition-by", "p", "--mode", "replace", to=hadoop)
    assert read_back(penstock, f"{hadoop}/") == NEW
    assert not any(name.startswith("p=a/") for name in s3.names())


def test_a_server_without_conditional_writes_needs_the_users_word(copy, s3):
    s3.proxy.rule = lambda request: Answer(501) if "if-none-match" in request.headers else None
    assert "PENSTOCK_ONE_WRITER" in copy.fails(COLUMNS, OLD, to=f"{s3.url}/t", env=s3.env)
    s3.proxy.rule = lambda request: Answer(200, b"", {"etag": '"1"'}) if "if-none-match" in request.headers else None
    assert "PENSTOCK_ONE_WRITER" in copy.fails(COLUMNS, OLD, to=f"{s3.url}/t", env=s3.env)
    copy.ok(COLUMNS, OLD, to=f"{s3.url}/t", env=s3.env | {"PENSTOCK_ONE_WRITER": "true"})
    assert stored_rows(s3, "t") == OLD


def test_a_bucket_is_followed_to_its_region(copy, s3):
    moved = Answer(301, b"", {"x-amz-bucket-region": "us-east-1"})
    s3.proxy.rule = lambda request: None if "/us-east-1/" in request.headers["authorization"] else moved
    copy.ok(COLUMNS, OLD, to=f"{s3.url}/t", env=s3.env | {"AWS_REGION": "eu-west-1"})
    assert stored_rows(s3, "t") == OLD


def test_an_s3_certificate_is_verified(penstock):
    with ExitStack() as running:
        certificates = make_certificates(running.enter_context(scratch_directory("tls")))
        server = start_service(running, minio(certificates))
        penstock.env |= server.settings(0) | {"AWS_ENDPOINT_URL": f"https://localhost:{server.port}"}
        assert "SSL_CERT_FILE" in penstock.fails("ls", "s3://absent").stderr
        trusting = {"AWS_CA_BUNDLE": certificates.authority}
        assert "NoSuchBucket" in penstock.fails("ls", "s3://absent", env=trusting).stderr


def test_azure_takes_a_key_a_signature_or_a_connection_string(penstock, copy, azure):
    client = azure.client
    endpoint = azure.env["AZURE_STORAGE_ENDPOINT"]
    connection = f"AccountName={client.account};AccountKey={client.key};BlobEndpoint={endpoint}"
    copy.ok(COLUMNS, OLD, to=f"abfs://{azure.name}/t", env={"AZURE_STORAGE_CONNECTION_STRING": connection})
    signed = {"AZURE_STORAGE_ENDPOINT": endpoint, "AZURE_STORAGE_SAS_TOKEN": f"?{client.signature()}"}
    wasb = f"wasbs://{azure.name}@{client.account}.blob.core.windows.net/t"
    copy.ok(COLUMNS, NEW, "--mode", "append", to=wasb, env=signed)
    assert stored_rows(azure, "t") == OLD + NEW

    reading = client.signature("rl")
    for wrong in (signed | {"AZURE_STORAGE_SAS_TOKEN": reading}, azure.env | {"AZURE_STORAGE_KEY": SECRET}):
        message = penstock.fails("copy", *SOURCE, wasb, "--mode", "append", env=wrong).stderr
        assert "access is denied" in message
        assert SECRET not in message
        assert parse_qs(reading)["sig"][0][:8] not in message


def test_azure_directory_markers_are_directories(penstock, copy, azure):
    penstock.env |= azure.env
    for marker in ("t", "t/p=a", "t/p=empty"):
        headers = {"x-ms-blob-type": "BlockBlob", "x-ms-meta-hdi_isfolder": "true"}
        azure.client.request("PUT", f"{azure.name}/{marker}", headers=headers)
    azure.put("t/p=a/f.parquet", parquet_bytes(id=[1]))
    assert read_back(penstock, f"{azure.url}/t") == OLD[:1]
    copy.ok(COLUMNS, NEW, "--partition-by", "p", "--mode", "replace", to=f"{azure.url}/t")
    assert read_back(penstock, f"{azure.url}/t") == NEW
    assert "p=a" not in visible(azure, "t")


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "==")


@pytest.mark.parametrize("kind", ["service_account", "authorized_user"])
def test_google_credentials_are_exchanged_for_a_token(penstock, tmp_path, kind):
    key = subprocess.run(["openssl", "genrsa", "2048"], capture_output=True, text=True, check=True).stdout
    (tmp_path / "key.pem").write_text(key)
    grants, tokens = [], set()

    def rule(request):
        if request.target == "/token":
            grants.append({name: value for name, (value,) in parse_qs(request.body.decode()).items()})
            return Answer(200, b'{"access_token": "granted", "expires_in": 3600}')
        tokens.add(request.headers["authorization"])
        return Answer(200, b"{}") if "prefix=" in request.target else Answer(404)

    with http_proxy(0) as google:
        google.rule = rule
        url = f"http://{HOST}:{google.port}"
        login = {"client_email": "a@b.test", "private_key": key, "client_id": "id", "client_secret": "a&b"}
        login |= {"type": kind, "refresh_token": SECRET, "token_uri": f"{url}/token"}
        (tmp_path / "login.json").write_text(json.dumps(login))
        penstock.env |= {"STORAGE_EMULATOR_HOST": url, "GOOGLE_APPLICATION_CREDENTIALS": "login.json"}
        penstock.ok("ls", "gs://b")
        (grant,) = grants
        google.rule = lambda request: Answer(400, request.body)
        message = penstock.fails("ls", "gs://b").stderr
    assert tokens == {"Bearer granted"}
    assert "gave no token" in message
    assert SECRET[:10] not in message
    if kind == "authorized_user":
        assert (grant["client_secret"], grant["refresh_token"]) == ("a&b", SECRET)
        return
    signed, _, signature = grant["assertion"].rpartition(".")
    assert json.loads(from_base64url(signed.split(".")[1]))["iss"] == "a@b.test"
    (tmp_path / "signature").write_bytes(from_base64url(signature))
    verify = ["openssl", "dgst", "-sha256", "-prverify", "key.pem", "-signature", "signature"]
    subprocess.run(verify, input=signed.encode(), cwd=tmp_path, check=True)
