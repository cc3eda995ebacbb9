"""Downloading from S3. Credentials and the endpoint are found as by the AWS tools."""

from pathlib import Path, PurePosixPath
from typing import Any

import boto3
import botocore.config
import botocore.exceptions

from perftrail.inputs.fetch import Unavailable

_FAULTS = (
    boto3.exceptions.Boto3Error,
    botocore.exceptions.BotoCoreError,
    botocore.exceptions.ClientError,
    ValueError,
)


def download(url: str, path: Path) -> None:
    """An address that ends in a slash stands for all objects below it."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    try:
        client = _client()
        if key and not key.endswith("/"):
            client.download_file(bucket, key, str(path))
        else:
            _download_all(client, bucket, key, path)
    except _FAULTS as error:
        raise Unavailable(str(error)) from None


def _client() -> Any:
    session = boto3.Session()
    public = {} if session.get_credentials() else {"signature_version": botocore.UNSIGNED}
    retries = {"mode": "standard", "max_attempts": 3}
    return session.client("s3", config=botocore.config.Config(retries=retries, **public))


def _download_all(client: Any, bucket: str, prefix: str, folder: Path) -> None:
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
        for key in (item["Key"] for item in page.get("Contents", ())):
            name = PurePosixPath(key.removeprefix(prefix))
            if name.is_absolute() or ".." in name.parts:
                raise Unavailable(f"the key {key!r} would lead out of its folder")
            if not key.endswith("/"):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                client.download_file(bucket, key, str(folder / name))
    if not folder.exists():
        raise Unavailable("there is no object below it")
