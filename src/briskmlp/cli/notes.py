"""Notes and warnings on standard error. A command's are kept, for its report to repeat."""

import sys

from briskmlp.report.wording import printable

said: list[str] = []
warned: list[str] = []


def note(text: str) -> None:
    said.append(text)
    print(printable(text), file=sys.stderr)


def warn(text: str) -> None:
    """For a reason to trust the results less. It goes at the top of the report."""
    warned.append(text)
    print(f"warning: {printable(text)}", file=sys.stderr)


def forget() -> None:
    said.clear()
    warned.clear()
