"""A text file as blocks of whole UTF-8 lines, whatever its encoding and line ends."""

import codecs
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

BLOCK_BYTES = 8 << 20
MAX_ROW_BYTES = 16 << 20
MAX_ROW_LINES = 1000
ROW_LIMITS = f"the limit of {MAX_ROW_BYTES >> 20} MB or {MAX_ROW_LINES:,} lines"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # most preferred first
CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19]")


def text_blocks(path: Path) -> Iterator[bytes]:
    """Yield blocks that each end with a row: a quoted cell is never split between two."""
    rest = b""
    for piece in _utf8_pieces(path):
        if len(CONTROL_CHARACTER.findall(piece, 0, 4096)) > min(len(piece), 4096) / 50:
            raise ValueError("this is a binary file, not text, Excel or Parquet")
        text = rest + piece.replace(b"\0", b"")
        held = b"\r" if text.endswith(b"\r") else b""  # its "\n" may open the next piece
        if b"\r" in text:
            text = text.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = _end_of_last_row(text) if len(text) > BLOCK_BYTES // 2 else 0
        rest = text[end:] + held
        parts = [*text.split(b"\n"), text[end:]] if len(text) > MAX_ROW_BYTES else []
        if any(len(part) > MAX_ROW_BYTES for part in parts):
            raise ValueError(f"a row is longer than {ROW_LIMITS}")
        if end:
            yield text[:end]
    if rest:
        yield rest.removesuffix(b"\r")


def _end_of_last_row(text: bytes) -> int:
    """The position after the last line end that lies outside quotes."""
    last = end = text.rfind(b"\n") + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(MAX_ROW_LINES):
        if quotes % 2 == 0:
            return end
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes -= text.count(b'"', start, end)
        end = start
    return last  # the odd quote opens no cell, as in 5" nail


def _utf8_pieces(path: Path) -> Iterator[bytes]:
    decoder = None  # chosen at the first piece that needs one: ASCII is UTF-8 already
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while piece := file.read(BLOCK_BYTES):
            while piece[-1] > 127 and len(piece) < MAX_ROW_BYTES and (more := file.read(4098)):
                piece += more  # so that the piece ends on a whole character
            if decoder is None and piece.isascii():
                yield piece
                continue
            decoder = decoder or codecs.getincrementaldecoder(_encoding(piece))()
            yield decoder.decode(piece).removeprefix("\ufeff").encode()


def _encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise ValueError("this is a binary file, or text that is not UTF-8, UTF-16 or Windows-1252")
    return min((match.encoding for match in matches), key=ENCODINGS.index)
