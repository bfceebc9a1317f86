"""CSV and its relatives, block by block.

Polars reads a block whose rows are all regular. It neither notices a short row nor says where a
long one is, so any other block goes through the `csv` module, which does both.
"""

import _csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import module_from_spec
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from .layout import MAX_TITLE_ROWS, SAMPLE_ROWS, Hints, Row, TableLayout, count_known, find_layout
from .rows import is_note, is_words, with_gaps_marked, without_units
from .text_blocks import MAX_ROW_BYTES, MAX_ROW_LINES, ROW_LIMITS, text_blocks

SAMPLE_BYTES = 1 << 18
ONE_COLUMN = "\x1f"  # a separator that no file holds
SEPARATORS = "\t;|, " + ONE_COLUMN  # the first wins a tie: "1,5;2,5" is two decimal commas
QUOTED_NA = "NA\x1e"  # stands in for "NA" while quotes are taken off
ARFF = re.compile(rb"(\s*%.*\n)*\s*@relation\s", re.IGNORECASE)
LIBSVM = re.compile(rb"\s*[-+\d.,eE]+(\s+(qid|\d+):[-+\d.eE]+)*\s*(#.*)?")
NO_TIME = re.compile(rb"\s\d+:(?![0-5]\d(\s|$))")  # a pair of LIBSVM's that is unlike 14:35
COMMENTS = re.compile(rb'\A(\s*"?#.*\n)+')

# The limit on a cell's length belongs to the module, and the rest of the process is to keep its
# own. So this is a second instance of the reader behind `csv`.
csv: Any = module_from_spec(_csv.__spec__)
csv.__loader__.exec_module(csv)
csv.field_size_limit(4 * MAX_ROW_BYTES)


def read_delimited(path: Path, hints: Hints) -> tuple[str, Iterator[pl.DataFrame]]:
    """A file's separator, and its rows in frames of String columns."""
    blocks = text_blocks(path, hints.charset)
    first = COMMENTS.sub(_without_open_quotes, next(blocks, b""))
    top = _top_lines(first)
    table = COMMENTS.sub(b"", top).strip(b"\n") or top
    _refuse_other_formats(table)
    separator = max(SEPARATORS, key=lambda candidate: _fitness(table, candidate, hints))
    sample = _sample(top, separator)
    if hints.header is not False and _has_row_names(table, [row for _, row in sample if row]):
        next(row for _, row in sample if row).insert(0, "rownames")
    layout = find_layout([row for _, row in sample], hints)
    above = sample[layout.start - 1][0] if layout.start else 0
    first = b"".join(first.split(b"\n", above)[above:])
    return separator, _frames(chain([first], blocks), separator, layout, above)


def _frames(
    blocks: Iterable[bytes], separator: str, layout: TableLayout, above: int
) -> Iterator[pl.DataFrame]:
    """`above` counts the lines above the block in hand."""
    edge, pad = f"[^{separator}\n]", "" if separator == " " else " *"
    quoted_na = re.compile(f'(?<!{edge}){pad}"NA"{pad}(?!{edge})'.encode())
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        block = _single_spaced(block, separator)
        if b'"NA"' in block:
            block = quoted_na.sub(QUOTED_NA.encode(), block)
        frame = _read_regular(block, separator, layout.names)
        if frame is None:
            frame = _read_irregular(block, separator, layout.names, above, last=following is None)
        if b"NA" in block:
            frame = with_gaps_marked(frame, QUOTED_NA)
        yield without_units(frame, layout.units)
        above += block.count(b"\n")


def _refuse_other_formats(top: bytes) -> None:
    """These would pass for tables, with the wrong columns."""
    if ARFF.match(top):
        raise ValueError("this is ARFF, which is not read: save it as CSV or Parquet")
    lines = [line for line in top.split(b"\n", 50)[:50] if line.strip()]
    if all(map(LIBSVM.fullmatch, lines)) and any(map(NO_TIME.search, lines)):
        raise ValueError(
            "this is LIBSVM data, which is not read: save it as CSV, or fit in Python on what "
            "scikit-learn's load_svmlight_file gives"
        )


def _has_row_names(top: bytes, rows: list[Row]) -> bool:
    """R's write.table starts each row with a name or number of its own, which the header lacks."""
    if len(rows) < 2 or any(len(row) != len(rows[0]) + 1 for row in rows[1:]):
        return False
    names = [row[0] for row in rows[1:]]
    if len(set(names)) < len(names) or not all(rows[0]) or not any(row[-1] for row in rows[1:]):
        return False
    quoted = re.match(rb'".*\n".*', top)
    counted = names == [str(number) for number in range(1, len(rows))]
    worded = len(rows[0]) > 1 and not any(name[:1].isdigit() for name in names + rows[0])
    return bool(quoted or counted or worded) and not _is_header(rows[1], rows[-1])


def _is_header(row: Row, data: Row) -> bool:
    """Whether a row has only words, above one with numbers: what came before it was a title."""
    return not any(cell[:1].isdigit() for cell in row) and any(c[:1].isdigit() for c in data[1:])


def _without_open_quotes(comments: re.Match[bytes]) -> bytes:
    """A lone quote in a comment opens no cell."""
    return re.sub(rb'(?m)^(# [^"\n]*)"([^"\n]*)$', rb"\1\2", comments[0])


def _top_lines(block: bytes) -> bytes:
    """Enough whole lines to judge the layout by, even where each is very long."""
    wanted = max(SAMPLE_BYTES, 4 * block.find(b"\n"))
    end = block.find(b"\n", wanted)
    return block if end < 0 else block[: end + 1]


def _fitness(top: bytes, separator: str, hints: Hints) -> tuple[int, float]:
    """Rank a separator by the known names that it brings out, then by how even its rows are."""
    if separator != ONE_COLUMN and separator.encode() not in top:
        return -1, 0
    rows = [row for _, row in _sample(top, separator) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1 or separator == ONE_COLUMN)
    if not widths:
        return -1, 0
    width, count = widths.most_common(1)[0]
    even = [row for row in rows[:MAX_TITLE_ROWS] if len(row) == width]
    known = max((count_known(row, hints.names) for row in even), default=0)
    # Spaces and the lack of a separator fit too many files, so they must win by a margin.
    return known, count / len(rows) * {" ": 0.49, ONE_COLUMN: 0.3}.get(separator, 1)


def _sample(top: bytes, separator: str) -> list[tuple[int, Row]]:
    """The first rows, each with the line that it ends on. Bad quoting is left for later."""
    rows = _rows(_single_spaced(top, separator), separator, strict=False)
    sample = [
        (line, [cell.strip().lstrip("\ufeff") for cell in row])
        for line, row in islice(rows, SAMPLE_ROWS)
    ]
    for _, row in sample:
        if separator == " " and row[:1] == ["#"] and len(row) > max(1, len(sample[-1][1])):
            row[:2] = [f"# {row[1]}"]  # the sign of a comment, not the name of a column
    return sample


def _single_spaced(block: bytes, separator: str) -> bytes:
    if separator != " ":
        return block
    return b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))


def _rows(block: bytes, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of the line that it ends on."""
    text = block.decode()
    if separator != " ":
        text = re.sub(f'" +(?=[{separator}\n]|$)', '"', text)  # spaces after a closing quote
    lines = io.StringIO(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, row) for row in reader)


def _read_regular(block: bytes, separator: str, names: list[str]) -> pl.DataFrame | None:
    """The block's rows, or None unless each has the right cells and plain quoting."""
    if len(names) == 1 and (block.startswith(b"\n") or block.endswith(b"\n\n")):
        return None  # those lines are empty cells
    with suppress(pl.exceptions.PolarsError):
        rows = block.strip(b"\n") + b"\n"
        if b'"' in block and not _is_plainly_quoted(rows, separator):
            return None
        frame = pl.read_csv(rows, has_header=False, separator=separator, infer_schema=False)
        frame = frame.rechunk()  # each piece of each column costs memory
        separators = block.count(separator.encode())
        if b'"' in block:
            line_ends = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            if len(block) > MAX_ROW_BYTES or frame.select(line_ends.max()).item() >= MAX_ROW_LINES:
                return None
            inside = pl.all().str.count_matches(separator, literal=True).sum()
            separators -= sum(frame.select(inside).row(0))
        surplus = frame.get_columns()[len(names) :]
        if (
            frame.width >= len(names)
            and separators == frame.height * (frame.width - 1)
            and all(column.null_count() == frame.height for column in surplus)
        ):
            return pl.DataFrame(dict(zip(names, frame.get_columns(), strict=False)))
    return None


def _is_plainly_quoted(rows: bytes, separator: str) -> bool:
    """Whether quotes follow RFC 4180. Polars promises nothing for others, and may merge rows."""
    cell = rf'("[^"]*")+|[^"{separator}\n]*'
    return pl.Series([rows.decode()]).str.contains(rf"\A(({cell})[{separator}\n])*\z").item()


def _read_irregular(
    block: bytes, separator: str, names: list[str], above: int, last: bool
) -> pl.DataFrame:
    """The block's rows, or an error that names the first bad line.

    A note below the `last` block's rows may have any number of cells, and becomes a comment.
    """
    width, line = len(names), above + 1
    rows: list[Sequence[str | None]] = []
    fault = None  # that of a note, if data follows it
    is_apart = False  # whether a blank line lies between the last row of data and this one
    try:
        for end, row in _rows(block, separator, strict=True):
            text = "".join(row)
            if above + end - line >= MAX_ROW_LINES or len(text.encode()) > MAX_ROW_BYTES:
                raise ValueError(f"the row at line {line} is longer than {ROW_LIMITS}")
            if not text.strip():
                if len(row) > 1 or width == 1:  # a blank line is no row, except of a single column
                    rows.append([None] * width)
                is_apart = True
            elif len(row) < width or "".join(row[width:]).strip():
                cells = f"{len(row)} cells" if len(row) > 1 else "1 cell"
                fault = fault or f"line {line} has {cells}, but the table has {width} columns"
                if not (last and (is_note(row) or (is_apart and is_words(row[:1])))):
                    raise ValueError(fault)
                rows.append(["# " + separator.join(row), *[None] * (width - 1)])
            elif fault and not is_note(row):
                raise ValueError(fault)
            else:
                rows.append([cell or None for cell in row[:width]])
                is_apart = False
            line = above + end + 1
    except csv.Error:
        raise ValueError(
            f"line {line} has a quote that does not close at a cell's end, within {ROW_LIMITS}"
        ) from None
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
