"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise OSError unless `path` is, or could be, an ordinary file that may be written."""
    file = Path(path).resolve()
    if Path(path).exists() and not file.is_file():
        what = "a folder" if file.is_dir() else "a device or a pipe"
        raise OSError(f"cannot write {path}: it is {what}")
    if not file.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if not os.access(file.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    # To rename a file over it would work all the same, and so would anything that root does.
    if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise PermissionError(f"cannot write {path}: it is read-only")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is safely on the disk."""
    check_writable(path)
    final = Path(path).resolve()
    draft = final.with_name(f".{final.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)
