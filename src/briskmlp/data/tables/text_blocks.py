"""A text file as blocks of whole UTF-8 lines, whatever its packing, charset and line ends."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

BLOCK_BYTES = 8 << 20
MAX_ROW_BYTES = 16 << 20
MAX_ROW_LINES = 1000
ROW_LIMITS = f"the limit of {MAX_ROW_BYTES >> 20} MB or {MAX_ROW_LINES:,} lines"
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CHARSETS = ["utf-16", "gb18030", "big5", "cp932", "cp949", *(f"cp125{n}" for n in "0123456")]
TELLING = re.compile(rb"[^\0-\x80\xa3\xb0]")  # not ASCII, nor the sign of a euro, pound or degree
UTF16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19]")


def text_blocks(path: Path, charset: str | None = None) -> Iterator[bytes]:
    """Yield blocks that each end with a row: a quoted cell is never split between two."""
    rest = b""
    for piece in _utf8_pieces(path, charset):
        _refuse_binary(piece)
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


def _utf8_pieces(path: Path, charset: str | None) -> Iterator[bytes]:
    # Unless it is given, the charset is settled at the first piece that needs one.
    decoder = _decoder(charset) if charset else None
    with _unpacked(path) as file:
        while piece := file.read(BLOCK_BYTES):
            while piece[-1] > 127 and len(piece) < MAX_ROW_BYTES and (more := file.read(4098)):
                piece += more  # so that the piece ends on a whole character
            if decoder is None and piece.isascii():
                yield piece
                continue
            _refuse_binary(piece if decoder is None and not piece.startswith(UTF16_MARKS) else b"")
            decoder = decoder or _decoder(_charset(piece))
            yield decoder.decode(piece).removeprefix("\ufeff").encode()
    if decoder:
        decoder.decode(b"", final=True)  # refuses half a character


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with OPENERS.get(suffix, open)(path, "rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden file beside each real one.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files: unpack it, and name the table")
        try:
            member = archive.open(names[0])
        except RuntimeError:
            raise ValueError("the archive has a password or a rare method: unpack it") from None
        with member:
            yield member


def _refuse_binary(piece: bytes) -> None:
    if len(CONTROL_CHARACTER.findall(piece, 0, 4096)) > min(len(piece), 4096) / 50:
        raise ValueError("this is a binary file, not text, Excel or Parquet")


def _decoder(charset: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(charset)  # refuses codecs that are not for text, such as zip
    except LookupError:
        raise ValueError(
            f"the charset {charset!r} is not known: try cp1251, gbk or cp932"
        ) from None
    return codecs.getincrementaldecoder(charset)()


def _charset(piece: bytes) -> str:
    """Unicode, or Windows-1252. A guess at anything else is wrong too often to act on."""
    with suppress(UnicodeDecodeError):
        codecs.utf_8_decode(piece)
        return "utf-8"
    import chardet

    # The numbers and names round them would drown the few cells that tell.
    cells = dict.fromkeys(cell for cell in re.split(rb'[,;\t\r\n"]', piece) if TELLING.search(cell))
    guess = chardet.detect(
        b" ".join(cells), include_encodings=CHARSETS, empty_input_encoding="cp1252"
    )
    name = codecs.lookup(guess["encoding"] or "cp1252").name
    if piece.decode(name, "replace") == piece.decode("cp1252", "replace"):
        return "cp1252"  # é, ü and many more are alike in several
    if name != "utf-16":
        raise ValueError(
            f"the text is not UTF-8. It may be {name}: name its charset with --charset, such as "
            "cp1252 (Western), cp1251 (Cyrillic), gbk (Chinese) or cp932 (Japanese)"
        )
    return name
