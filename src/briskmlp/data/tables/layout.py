"""Where a table starts among the top rows of a file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_low, mode
from typing import NamedTuple

from .columns.cells import NO_VALUE
from .columns.names import name_key, numbered_names, unique_names

SAMPLE_ROWS = 500
MAX_TITLE_ROWS = 50
MAX_COVER_ROWS = 100
MAX_COLUMNS = 100_000
# A number, date or boolean in any spelling. Loose: it only has to tell data from names.
VALUE = re.compile(r"\W*\d[\d\W]*([et][\d\W]+z?)?|\d+\W[a-z]{3,9}\W\d+|true|false", re.IGNORECASE)
BRACKETS_OR_SIGNS = re.compile(r"[(\[].*[)\]]|\W*")
UNIT = re.compile(
    r"[(\[]?(([kcmµμn]?(m|g|s|l|v|w|wh|j|pa|hz|mol)|h|min|sec|(year|day|hour)s?|lbs?|oz|ft|in"
    r"|mph|rpm|ppm|psi|bar|kcal|deg ?[cf]?|°[cf]?|usd|eur|gbp|[%$€£])\^?[23²³]?)(/\w+)?[)\]]?",
    re.IGNORECASE,
)

Row = list[str]  # trimmed cells


class Hints(NamedTuple):
    """What the caller knows about a file."""

    # The columns that a model was trained on, in their file's order. They identify the header, or
    # name the columns if there is none.
    names: Sequence[str] | None = None
    targets: Sequence[str] = ()  # those among them that this file may lack
    header: bool | None = None  # whether there is one
    charset: str | None = None
    sheet: str | None = None


class TableLayout(NamedTuple):
    start: int  # the index of the first row of data
    names: list[str]
    units: Row | None = None


def find_layout(sample: Sequence[Row], hints: Hints) -> TableLayout:
    """Pass over comments, titles and empty rows, and name the columns from any header."""
    places = _telling_rows(sample)
    rows = [sample[index] for index in places]
    if not rows:
        raise ValueError("the file is empty")
    if max(map(len, rows)) > MAX_COLUMNS:
        raise ValueError(f"the table has more than the limit of {MAX_COLUMNS:,} columns")
    comments = _count_comments(rows, hints)
    places, rows = places[comments:], rows[comments:]
    top = _top_row(rows)
    header = None if hints.header is False else _find_header(rows, top, hints)
    if header is None:
        return TableLayout(places[top], _names_without_header(rows[top:], hints))
    names = unique_names(rows[header][: _used_width(rows[header:])])
    if header + 2 < len(rows) and _holds_units(rows[header + 1], _body(rows)):
        return TableLayout(places[header + 1] + 1, names, rows[header + 1])
    return TableLayout(places[header] + 1, names)


def is_cover(sample: Sequence[Row], hints: Hints) -> bool:
    """Whether a sheet is notes: one column, or a few labels beside one column or beside text."""
    columns = [cells for cells in zip(*sample, strict=True) if any(cells)]
    if len(columns) < 2:
        return True
    inputs = max(2, len(hints.names or ()) - 1)
    if len(sample) > MAX_COVER_ROWS or any(count_known(r, hints.names) >= inputs for r in sample):
        return False
    labels = [cell for cell in columns[0] if cell]
    if len(set(labels)) < len(labels) or not all(map(_is_word, labels)):
        return False
    return len(columns) == 2 or not _value_columns(_body(list(filter(any, sample))))


def count_known(row: Row, names: Sequence[str] | None) -> int:
    """How many of the names the row holds, or 0 if too few for it to be their header."""
    if not names:
        return 0
    known = set(map(name_key, row)) & set(map(name_key, names))
    if any(map(_is_word, known)):
        enough = 2 * len(known) >= min(len(names), _filled(row))
    else:  # names that are numbers turn up in data by chance
        enough = len(known) >= max(2, len(names) - 1)
    return len(known) if enough else 0


def _telling_rows(sample: Sequence[Row]) -> list[int]:
    """The rows to judge by: not empty ones, nor the opening words that joined files repeat."""
    places = [index for index, row in enumerate(sample) if any(row)]
    opening = [sample[index] for index in places[:5] if any(map(_is_word, sample[index]))]
    once = [i for i in places if sample[i] not in opening or sample.index(sample[i]) == i]
    # Where all is text, a row that comes again is a sign of data.
    return once if once and _value_columns(_body([sample[i] for i in once])) else places


def _count_comments(rows: list[Row], hints: Hints) -> int:
    """How many rows at the top open with #, and are neither the header nor data such as #12."""
    count = next((index for index, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if not count:
        return 0
    cells = mode(map(len, rows[count:]))
    used = min(cells, _used_width(rows[count:]))

    def fits(row: Row) -> bool:
        return _used_width([row]) <= cells and used <= len(row)

    def has_header(rows: list[Row]) -> bool:
        return _find_header(rows, _top_row(rows), Hints(hints.names)) is not None

    last, below = rows[count - 1], rows[count:]
    if has_header(below) and not _is_units_of(below[0], last, _body(below)):
        return count
    all_names = hints.header is not False and all(map(_is_word, filter(None, last)))
    if all_names and fits(last) and has_header([last, *below]):
        return count - 1
    while count and fits(rows[count - 1]) and not rows[count - 1][0].startswith("# "):
        count -= 1
    return count


def _top_row(rows: list[Row]) -> int:
    """The first row that is not a title: a few cells, opening with a text that no other row has."""
    full = median_low(map(_filled, _body(rows)))
    openings = Counter(row[0] for row in rows)
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if 2 * _filled(row) > full or not _is_word(row[0]) or openings[row[0]] > 1:
            return index
    return 0


def _find_header(rows: list[Row], top: int, hints: Hints) -> int | None:
    known = [count_known(row, hints.names) for row in rows[:MAX_TITLE_ROWS]]
    if max(known):
        return known.index(max(known))
    body = _body(rows)
    valued = _value_columns(body)
    full = median_low(map(_filled, body))
    candidates = []
    for index, row in enumerate(rows[top:MAX_TITLE_ROWS], top):
        words = sum(_is_word(row[i]) for i in valued if i < len(row))
        if (words and 2 * words >= len(valued)) or _has_numbers_as_names(row, body, words):
            candidates.append(index)
        elif _filled(row) >= full:
            break  # a whole row of data: the header cannot be below it
    names = [i for i in candidates if i == top or not _is_units_of(rows[i], rows[i - 1], body)]
    names = [i for i in names if not rows[i][0].startswith("# ")] or names
    # Group names above the header and units below it have gaps or repeats.
    best = max(names, key=lambda index: len(set(rows[index]) - {""}), default=None)
    if best is not None and 2 * (_filled(rows[best]) + (not rows[best][0])) > full:
        return best
    if hints.header or (not valued and _heads_text(rows[top:], hints)):
        return top
    return None


def _has_numbers_as_names(row: Row, body: list[Row], words: int) -> bool:
    """Years, positions or wavelengths: numbers that rise in a way that those below do not."""

    def numbers(cells: Row) -> list[float]:
        return [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]

    def counts_up(cells: Row) -> bool:
        return {b - a for a, b in pairwise(numbers(cells))} == {1}

    def rises(cells: Row) -> bool:
        return min((b - a for a, b in pairwise(numbers(cells))), default=0) > 0

    if not rises(row):
        return False
    first, length = numbers(row)[0], len(numbers(row))
    if counts_up(row) and (words or length >= (3 if first == 0 else 5) or 1900 <= first <= 2100):
        return not any(map(counts_up, body))
    return length >= 8 and not any(map(rises, body))


def _holds_units(row: Row, body: list[Row]) -> bool:
    """Words and no number above the numbers: a known unit, or else nothing that could be data."""
    valued = set(_value_columns(body))
    above = {cell for i, cell in enumerate(row) if i in valued} - NO_VALUE
    if not above or not all(map(_is_word, above)):
        return False
    if any(map(UNIT.fullmatch, above)):
        return True
    # A single word, as in "absent, absent", is more likely a gap in the first row of data.
    rest = [cell for i, cell in enumerate(row) if i not in valued or len(above) == 1]
    return all(map(BRACKETS_OR_SIGNS.fullmatch, rest))


def _is_units_of(row: Row, above: Row, body: list[Row]) -> bool:
    """Whether each column of numbers has a known unit in the row, and a name above it."""
    valued = _value_columns(body)
    if not valued or len(row) != len(above) or valued[-1] >= len(row):
        return False
    return all(UNIT.fullmatch(row[i]) and _is_word(above[i]) for i in valued)


def _heads_text(rows: list[Row], hints: Hints) -> bool:
    """Above columns of text, a header is a row whose cells do not come again."""
    if hints.names and len(rows) < 20:  # too few to tell, and it has none of the model's names
        return False
    columns = list(zip_longest(*rows, fillvalue=""))
    again = sum(Counter(cells)[cells[0]] > 1 for cells in columns if cells[0])
    return 2 * again < _filled(rows[0])


def _names_without_header(rows: list[Row], hints: Hints) -> list[str]:
    cells = mode(map(len, rows))
    used = min(cells, _used_width(rows))
    if hints.names is None:
        return numbered_names(used)
    for names in (list(hints.names), [name for name in hints.names if name not in hints.targets]):
        if used <= len(names) <= cells:
            return names
    raise ValueError(
        f"found no header row, and {used} columns where the model was trained on {len(hints.names)}"
    )


def _body(rows: list[Row]) -> list[Row]:
    """Rows far enough down to be data, and few enough to look at cell by cell."""
    count = min(len(rows) // 2, 100, 20_000 // len(rows[-1]))
    return rows[-max(1, count) :]


def _used_width(rows: list[Row]) -> int:
    """The number of columns, less those that only a trailing separator makes."""
    columns = list(zip_longest(*rows, fillvalue=""))
    return max(position for position, cells in enumerate(columns, 1) if any(cells))


def _value_columns(body: list[Row]) -> list[int]:
    return [i for i, cells in enumerate(zip_longest(*body, fillvalue="")) if _all_values(cells)]


def _all_values(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell not in NO_VALUE]
    return bool(present) and sum(map(_is_word, present)) <= len(present) / 10


def _is_word(cell: str) -> bool:
    return cell not in NO_VALUE and not VALUE.fullmatch(cell[:64])


def _filled(row: Row) -> int:
    return len(row) - row.count("")
