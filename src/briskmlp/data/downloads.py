"""Fetching published files into the cache, once, with their checksums verified."""

import os
from pathlib import Path

from .catalogue import Publication

_TIMEOUT = 20  # seconds of silence before a mirror is given up


def cache_folder() -> Path:
    """Where downloads are kept: $BRISKMLP_DATA, or else the user's cache folder."""
    if chosen := os.environ.get("BRISKMLP_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("briskmlp"))


def download(publication: Publication, folder: Path) -> None:
    """Fetch the files that `folder` lacks, each from the first mirror that has it intact."""
    import pooch

    pooch.get_logger().setLevel("WARNING")  # the progress bar says it all
    missing = [name for name in publication.sha256 if not (folder / name).exists()]
    for done, name in enumerate(missing):
        for mirror in publication.mirrors:
            try:
                checksum = f"sha256:{publication.sha256[name]}"
                pooch.retrieve(mirror + name, checksum, name, folder, downloader=_stream)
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


def _stream(url: str, destination: str, _pooch: object) -> None:
    """A pooch downloader that shows its progress on standard error."""
    import requests
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    console.print(f"Downloading {url}", highlight=False, markup=False, soft_wrap=True)
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    headers = {"User-Agent": "briskmlp"}  # some hosts refuse the libraries' own
    with (
        requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response,
        progress.Progress(*columns, console=console, transient=True) as bar,
        Path(destination).open("wb") as file,
    ):
        response.raise_for_status()
        task = bar.add_task(url, total=int(response.headers.get("Content-Length", 0)) or None)
        for chunk in response.iter_content(1 << 16):
            bar.advance(task, file.write(chunk))
