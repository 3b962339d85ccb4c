"""The few requests by which tests look into a cloud's stand-in, and the settings that lead penstock there."""

import base64
import hashlib
import hmac
import json
import time
from dataclasses import dataclass, field, replace
from email.utils import formatdate
from http.client import HTTPConnection
from typing import Protocol
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from tools.services.process import HOST, ServiceError

type Strings = dict[str, str]


class CloudClient(Protocol):
    @property
    def port(self) -> int: ...
    def make_bucket(self, bucket: str) -> str:
        """Returns its address."""

    def settings(self, port: int) -> Strings:
        """The environment for reaching the server, or a proxy in front of it, at that port."""

    def put(self, bucket: str, key: str, data: bytes) -> None: ...
    def get(self, bucket: str, key: str) -> bytes: ...
    def keys(self, bucket: str) -> list[str]: ...


def _query(parameters: Strings) -> str:
    return urlencode(sorted(parameters.items()), quote_via=quote)


def _send(port: int, method: str, target: str, headers: Strings, body: bytes) -> bytes:
    connection = HTTPConnection(HOST, port, timeout=120)
    try:
        connection.request(method, target.removesuffix("?"), body or None, headers)
        answer = connection.getresponse()
        data = answer.read()
    finally:
        connection.close()
    if answer.status >= 300:
        raise ServiceError(f"{method} {target} got {answer.status}: {data!r}")
    return data


def _texts(xml: bytes, tag: str) -> list[str]:
    return [element.text for element in ElementTree.fromstring(xml).iterfind(f".//{{*}}{tag}") if element.text]


@dataclass(frozen=True)
class S3Client:
    port: int
    key_id: str
    secret: str = field(repr=False)
    region: str
    token: str = field(default="", repr=False)

    def make_bucket(self, bucket: str) -> str:
        self.request("PUT", f"/{bucket}")
        return f"s3://{bucket}"

    def settings(self, port: int) -> Strings:
        return {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": self.token,
            "AWS_REGION": self.region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def put(self, bucket: str, key: str, data: bytes) -> None:
        self.request("PUT", f"/{bucket}/{key}", body=data)

    def get(self, bucket: str, key: str) -> bytes:
        return self.request("GET", f"/{bucket}/{key}")

    def keys(self, bucket: str) -> list[str]:
        keys, more = [], {"list-type": "2"}
        while True:
            page = self.request("GET", f"/{bucket}", more)
            keys += _texts(page, "Key")
            if not (token := _texts(page, "NextContinuationToken")):
                return keys
            more["continuation-token"] = token[0]

    def limited(self, statements: list[dict[str, object]]) -> "S3Client":
        """A temporary login that may do only what the statements of a policy allow."""
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        form = _query({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy})
        granted = self.request("POST", "/", body=form.encode(), service="sts")
        key_id, secret, token = (_texts(granted, tag)[0] for tag in ("AccessKeyId", "SecretAccessKey", "SessionToken"))
        return replace(self, key_id=key_id, secret=secret, token=token)

    def request(
        self, method: str, path: str, query: Strings | None = None, body: bytes = b"", service: str = "s3"
    ) -> bytes:
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": f"{HOST}:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        scope = [now[:8], self.region, service, "aws4_request"]
        lines = [method, quote(path), _query(query or {}), *map(":".join, headers.items()), "", ";".join(headers)]
        hashed = hashlib.sha256("\n".join([*lines, digest]).encode()).hexdigest()
        key = f"AWS4{self.secret}".encode()
        for text in (*scope, "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), hashed])):
            key = hmac.digest(key, text.encode(), "sha256")
        credential = "/".join([self.key_id, *scope])
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={';'.join(headers)}, Signature={key.hex()}"
        )
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        return _send(self.port, method, f"{quote(path)}?{_query(query or {})}", headers, body)


@dataclass(frozen=True)
class AzureClient:
    port: int
    account: str
    key: str = field(repr=False)

    def make_bucket(self, bucket: str) -> str:
        self.request("PUT", bucket, {"restype": "container"})
        return f"abfss://{bucket}@{self.account}.dfs.core.windows.net"

    def settings(self, port: int) -> Strings:
        return {"AZURE_STORAGE_ENDPOINT": f"http://{HOST}:{port}/{self.account}", "AZURE_STORAGE_KEY": self.key}

    def put(self, bucket: str, key: str, data: bytes) -> None:
        self.request("PUT", f"{bucket}/{key}", headers={"x-ms-blob-type": "BlockBlob"}, body=data)

    def get(self, bucket: str, key: str) -> bytes:
        return self.request("GET", f"{bucket}/{key}")

    def keys(self, bucket: str) -> list[str]:
        return _texts(self.request("GET", bucket, {"restype": "container", "comp": "list"}), "Name")

    def signature(self, permissions: str = "rwdlac") -> str:
        """A shared access signature for the whole account."""
        fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": "2099-01-01T00:00:00Z", "sv": "2019-12-12"}
        signed = [self.account, permissions, "b", "sco", "", fields["se"], "", "", fields["sv"], ""]
        digest = hmac.digest(base64.b64decode(self.key), "\n".join(signed).encode(), "sha256")
        return _query(fields | {"sig": base64.b64encode(digest).decode()})

    def request(
        self, method: str, path: str, query: Strings | None = None, headers: Strings | None = None, body: bytes = b""
    ) -> bytes:
        target = f"/{self.account}/{quote(path)}?{_query(query or {})}&{self.signature()}".replace("?&", "?")
        return _send(self.port, method, target, {"x-ms-date": formatdate(usegmt=True)} | (headers or {}), body)


@dataclass(frozen=True)
class GcsClient:
    port: int

    def make_bucket(self, bucket: str) -> str:
        _send(self.port, "POST", "/storage/v1/b", {}, json.dumps({"name": bucket}).encode())
        return f"gs://{bucket}"

    def settings(self, port: int) -> Strings:
        return {"STORAGE_EMULATOR_HOST": f"http://{HOST}:{port}", "GOOGLE_OAUTH_ACCESS_TOKEN": "made-up-token"}

    def put(self, bucket: str, key: str, data: bytes) -> None:
        query = _query({"uploadType": "media", "name": key})
        _send(self.port, "POST", f"/upload/storage/v1/b/{bucket}/o?{query}", {}, data)

    def get(self, bucket: str, key: str) -> bytes:
        return _send(self.port, "GET", f"/storage/v1/b/{bucket}/o/{quote(key, safe='')}?alt=media", {}, b"")

    def keys(self, bucket: str) -> list[str]:
        listing = json.loads(_send(self.port, "GET", f"/storage/v1/b/{bucket}/o?maxResults=100000", {}, b""))
        return [item["name"] for item in listing.get("items", [])]
