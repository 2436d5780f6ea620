"""Files and folders that are either local or on S3.

Listing and reading a local folder do without Arrow, whose import is a fifth of a small query.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from absa_batch.core.errors import RequestError, RetryableError, first_line

if TYPE_CHECKING:
    from pyarrow import fs

_S3 = "s3://"


def s3_endpoint() -> str | None:
    """The address of an S3 server other than Amazon's, when one is set."""
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


@cache
def _s3(endpoint: str | None, region: str | None) -> fs.S3FileSystem:
    from pyarrow import fs

    return fs.S3FileSystem(endpoint_override=endpoint, region=region)


@dataclass(frozen=True)
class Place:
    """An address. It holds no credentials, so it is safe to log and to send to workers."""

    path: str
    on_s3: bool = False

    @classmethod
    def of(cls, address: str | os.PathLike[str]) -> Place:
        """Read a path or an `s3://` address."""
        address = os.fspath(address)
        if "://" not in address:
            return cls(Path(os.path.abspath(os.path.expanduser(address))).as_posix())  # noqa: PTH100, PTH111
        if not address.startswith(_S3):
            raise RequestError(f"{urlsplit(address).scheme}:// is not supported. Use a path or s3://.")
        if set(address.removeprefix(_S3).partition("/")[0]) & set("@:"):
            raise RequestError("An s3:// address cannot hold credentials. Set the AWS_* variables instead.")
        return cls(address.removeprefix(_S3).rstrip("/"), on_s3=True)

    def __str__(self) -> str:
        return _S3 + self.path if self.on_s3 else self.path

    def __truediv__(self, name: str) -> Place:
        return Place(f"{self.path.rstrip('/')}/{name}", self.on_s3)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return PurePosixPath(self.path).name

    @property
    def filesystem(self) -> fs.FileSystem:
        """The Arrow filesystem that `path` belongs to."""
        from pyarrow import fs

        if self.on_s3:
            return _s3(s3_endpoint(), os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"))
        return fs.LocalFileSystem()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name this place in a failure to read it."""
        try:
            yield
        except OSError as error:
            passing = any(sign in str(error) for sign in ("NETWORK_CONNECTION", "SLOW_DOWN", "UNAVAILABLE"))
            raise (RetryableError if passing else RequestError)(f"Cannot read {self}: {first_line(error)}") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Name this place in a failure to write it, such as a full disk."""
        try:
            yield
        except OSError as error:
            lasting = isinstance(error, PermissionError | NotADirectoryError) or "ACCESS_DENIED" in str(error)
            raise (RequestError if lasting else RetryableError)(f"Cannot write {self}: {first_line(error)}") from error

    def info(self) -> fs.FileInfo:
        """Its type and size."""
        with self.reading():
            return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        """Whether anything is there."""
        return bool(self.info().type.name != "NotFound")

    def files(self, *, recursive: bool = False) -> list[Place]:
        """The files in this folder, if it exists."""
        paths = []
        with self.reading():
            if self.on_s3 or recursive:
                from pyarrow.fs import FileSelector

                found = self.filesystem.get_file_info(FileSelector(self.path, True, recursive))
                paths = [info.path for info in found if info.is_file]
            elif Path(self.path).exists():
                paths = [path.as_posix() for path in Path(self.path).iterdir() if path.is_file()]
        return [Place(path, self.on_s3) for path in sorted(paths)]

    def read_bytes(self) -> bytes:
        """The whole file."""
        with self.reading():
            if not self.on_s3:
                return Path(self.path).read_bytes()
            with self.filesystem.open_input_stream(self.path, compression=None) as stream:
                return bytes(stream.read())

    def write_bytes(self, data: bytes) -> None:
        """Write a file that appears whole or not at all, and is on disk when this returns."""
        with self.writing():
            if self.on_s3:
                with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                    stream.write(data)
                return
            partial = Path(f"{self.path}.partial")
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.path)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self) -> None:
        """Remove this file, or this folder with all in it, if it exists."""
        with self.writing(), suppress(FileNotFoundError):
            if self.info().type.name == "Directory":
                self.filesystem.delete_dir(self.path)
            else:
                self.filesystem.delete_file(self.path)
