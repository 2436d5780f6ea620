"""Downloading the paper's labelled set, which is not ours to ship."""

import hashlib
import urllib.error
import urllib.request
from pathlib import Path

from absa_batch.core.errors import RequestError, RetryableError, first_line

AIRY = "https://raw.githubusercontent.com/rdyzakya/IndoLEGO-ABSA/0bb3880fed6caf28e05b4eccf329b642e064fd0a/data"
SHA256 = {
    "train.txt": "33714cfdafa40a5c581cb744845268aeea18450265af67ec572623afa7c20b6d",
    "dev.txt": "a00d16dcb0bcbc6cde1c9650323145c5d22be33620eff7c812fafe36ec06c690",
    "test.txt": "3f3883f8c25706d79b1c6bbce253bb548b38c4eb4a786f4b14506d3a28a749a0",
}


def fetch_airy(folder: Path, mirror: str | None = None) -> None:
    """Put the three splits in `folder`. A file is written only when its hash is right, and none is replaced."""
    for name, expected in SHA256.items():
        path, address = folder / name, f"{(mirror or AIRY).rstrip('/')}/{name}"
        if path.exists():
            if hashlib.sha256(path.read_bytes()).hexdigest() != expected:
                raise RequestError(f"{path} is not the Airy set's {name}. Move it, or choose another --out.")
            continue
        try:
            with urllib.request.urlopen(address, timeout=60) as response:
                content = response.read()
        except (urllib.error.HTTPError, ValueError) as error:
            raise RequestError(f"Cannot fetch {name}: {first_line(error)}") from error
        except OSError as error:
            raise RetryableError(f"Cannot fetch {name}: {first_line(error)}") from error
        if hashlib.sha256(content).hexdigest() != expected:
            raise RequestError(f"The {name} that was fetched has the wrong SHA-256, and was not kept.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise RequestError(f"Cannot write {path}: {first_line(error)}") from error
