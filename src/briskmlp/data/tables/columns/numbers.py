"""Numbers as people write them: 1,234.5 or 1.234,5, with currency signs, brackets and units."""

import re
import unicodedata
from collections.abc import Sequence
from math import isfinite, nan

CURRENCY = r"[$\xa2-\xa5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0\ufdfc]"
DECORATION = re.compile(rf"\s*(?:(?:us|r|a|c|nz|hk)?{CURRENCY}|\b(?:usd|eur|gbp|chf)\b)\s*")
LETTER = r"[^\W\d_]"
UNIT = re.compile(rf"\d(?: ?((?:{LETTER}|°)(?:{LETTER}|[°/]){{1,11}}[23]?)| ({LETTER}[23]?))$")
MULTIPLES = {"k", "thousand", "lakh", "crore", "mn", "mio", "million", "bn", "billion"}
UNDECORATED = re.compile(r"-?[0-9.,]+")
RAISED = re.compile(r"(?<=\d)(?=[²³¹¼-¾⁰-₉⅐-⅞])")  # NFKC would make 10² into 102
SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
GROUP_MARKS = " '\N{RIGHT SINGLE QUOTATION MARK}"


class _Notation:
    def __init__(self, decimal: str, thousands: str) -> None:
        mark = f"[{thousands}{GROUP_MARKS}]"
        grouped = rf"[1-9]\d{{0,2}}(?:(?:{mark}\d{{3}})+|(?:,\d\d)+,\d{{3}})"  # or 12,34,567
        pattern = rf"[+-]?(?=\D?\d)(?:\d*|{grouped})(?:[{decimal}]\d*)?(?:e[+-]?\d+)?"
        self.pattern = re.compile(pattern, re.ASCII)
        self.to_python = str.maketrans(decimal, ".", thousands + GROUP_MARKS)

    def read(self, bare: str) -> float:
        try:
            number = float(bare.translate(self.to_python)) if self.pattern.fullmatch(bare) else nan
        except ValueError:
            return nan
        return number if isfinite(number) else nan


POINT, COMMA = _Notation(".", ","), _Notation(",", ".")


def number_readings(text: str, unit: str = "") -> tuple[float, float]:
    """A cell read with a decimal point, and with a decimal comma; NaN where it cannot be."""
    if not UNDECORATED.fullmatch(text):
        text = _undecorated(_folded(text), unit)
    return POINT.read(text), COMMA.read(text)


def shared_unit(texts: Sequence[str]) -> str:
    """The unit that follows most cells, as in "12 kg", if no cell has another; or any cell's %."""
    decorated = [_folded(text) for text in texts if not UNDECORATED.fullmatch(text)]
    if any("%" in text and isfinite(any_reading(text, "%")) for text in decorated):
        return "%"
    units = [match[1] or match[2] for match in map(UNIT.search, decorated) if match]
    if len(set(units)) != 1 or 2 * len(units) <= len(texts):
        return ""
    # Beside "1.2 million", a bare 950000 is not in millions.
    return "" if units[0] in MULTIPLES and len(units) < len(texts) else units[0]


def any_reading(text: str, unit: str) -> float:
    """A cell read with a decimal point if it can be, and else with a decimal comma."""
    point, comma = number_readings(text, unit)
    return point if isfinite(point) else comma


def has_percent_sign(text: str) -> bool:
    return "%" in _folded(text)


def _folded(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", RAISED.sub("^", text))
    return text.strip().lower()


def _undecorated(text: str, unit: str) -> str:
    text = re.sub(r"\s*%\s*", "", text, count=1) if unit == "%" else text.removesuffix(unit)
    text = DECORATION.sub("", text).strip().translate(SIGNS)
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1]
    if text.endswith("-"):
        return "-" + text[:-1]
    return {"true": "1", "false": "0"}.get(text, text)
