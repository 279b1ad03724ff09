"""A diff for the eye. Its control characters are spelled out, so it is not one to apply."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardfix.emit.diff import hunks
from guardfix.model import Fix, Plan
from guardfix.model.edits import apply_edits, edits_by_path
from guardfix.model.wording import printable

_COLOURS = {b"+": "green", b"-": "red", b"@": "cyan"}
_LONGEST_LINE = 1000


class Line(NamedTuple):
    text: str
    colour: str | None = None
    bold: bool = False


def diff_lines(plan: Plan, fixes: Iterable[Fix]) -> Iterator[Line]:
    for path, edits in edits_by_path(fixes).items():
        original = plan.originals.get(path)
        yield Line("--- /dev/null" if original is None else f"--- a/{printable(path)}", bold=True)
        yield Line(
            f"+++ b/{printable(path)}" if apply_edits(original or b"", edits) else "+++ /dev/null", bold=True
        )
        for line in hunks(original or b"", edits):
            text = line.removesuffix(b"\n").removesuffix(b"\r")
            cut = f"... ({len(text):,} bytes)" if len(text) > _LONGEST_LINE else ""
            yield Line(printable(text[:_LONGEST_LINE]) + cut, _COLOURS.get(line[:1]))
