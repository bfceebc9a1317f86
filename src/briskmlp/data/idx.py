"""IDX, the array format of MNIST and its relatives."""

import gzip
import math
import struct
import zipfile
import zlib
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import numpy as np

MAX_BYTES = 8 << 30  # the largest EMNIST file holds 0.55 GB

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 1 << 20


def read_idx(path: str | Path | zipfile.Path) -> np.ndarray:
    """Read an IDX file, gzipped or not, into a writable array in the machine's byte order."""
    file = Path(path) if isinstance(path, str) else path
    try:
        with file.open("rb") as stream:
            gzipped = stream.read(2) == _GZIP_MAGIC
            stream.seek(0)
            return _read_array(gzip.GzipFile(fileobj=stream) if gzipped else stream)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: the compressed data is cut off or damaged") from error
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror or 'cannot be read'}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_array(stream: IO[bytes] | BufferedIOBase) -> np.ndarray:
    dtype, shape = _read_header(stream)
    size = math.prod(shape) * dtype.itemsize
    claim = f"the header claims {' x '.join(map(str, shape))} values ({size:,} bytes)"
    if size > MAX_BYTES:
        raise ValueError(f"{claim}, over the limit of {MAX_BYTES >> 30} GiB")

    # The buffer grows with what the file really holds, and then becomes the array.
    data = bytearray()
    while len(data) <= size and (chunk := stream.read(_CHUNK)):
        data += chunk
    if len(data) < size:
        raise ValueError(f"truncated: {claim}, but only {len(data):,} bytes follow")
    if len(data) > size:
        raise ValueError(f"{claim}, but more data follows")

    values = np.frombuffer(data, dtype).reshape(shape)
    return values if dtype.isnative else values.byteswap(inplace=True).view(dtype.newbyteorder())


def _read_header(stream: IO[bytes] | BufferedIOBase) -> tuple[np.dtype, tuple[int, ...]]:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 0 < magic[3] <= 64:
        raise ValueError(f"not an IDX file (it starts with {magic!r})")
    sizes = stream.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError("truncated inside the IDX header")
    return np.dtype(_TYPES[magic[2]]), struct.unpack(f">{magic[3]}I", sizes)
