"""Fetching published files into the cache, once, with their checksums verified."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from briskmlp.atomic import replacing

from .catalogue import Publication

_TIMEOUT = 20  # seconds of silence before a mirror is given up


def cache_folder() -> Path:
    """Where downloads are kept: $BRISKMLP_DATA, or else the user's cache folder."""
    if chosen := os.environ.get("BRISKMLP_DATA"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("briskmlp")


def download(publication: Publication, folder: Path) -> None:
    """Fetch the files that `folder` lacks, each from the first mirror that has it intact."""
    missing = [name for name in publication.sha256 if not (folder / name).exists()]
    for done, name in enumerate(missing):
        for mirror in publication.mirrors:
            try:
                _fetch(mirror + name, publication.sha256[name], folder / name)
                break
            except ValueError:
                reason = "wrong checksum"
            except OSError as error:  # the errors of requests too
                reason = error.strerror or type(error).__name__
                if (response := getattr(error, "response", None)) is not None:
                    reason = f"HTTP {response.status_code}"
        else:
            raise ValueError(
                f"cannot download {publication.folder} ({reason}): get "
                f"{', '.join(missing[done:])} from {publication.mirrors[0]} and put "
                f"{'it' if name == missing[-1] else 'them'} in {folder}"
            )


def _fetch(url: str, sha256: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as fetched:
        if _stream(url, fetched) != sha256:
            raise ValueError("wrong checksum")
        fetched.seek(0)
        with replacing(path) as file:
            shutil.copyfileobj(fetched, file)


def _stream(url: str, file: IO[bytes]) -> str:
    """Download, showing the progress on standard error, and return the SHA-256 checksum."""
    import requests
    from rich import progress
    from rich.console import Console

    console, checksum = Console(stderr=True), hashlib.sha256()
    console.print(f"Downloading {url}", highlight=False, markup=False, soft_wrap=True)
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    headers = {"User-Agent": "briskmlp"}  # some hosts refuse the libraries' own
    with (
        requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response,
        progress.Progress(*columns, console=console, transient=True) as bar,
    ):
        response.raise_for_status()
        task = bar.add_task(url, total=int(response.headers.get("Content-Length", 0)) or None)
        for chunk in response.iter_content(1 << 16):
            bar.advance(task, file.write(chunk))
            checksum.update(chunk)
    return checksum.hexdigest()
