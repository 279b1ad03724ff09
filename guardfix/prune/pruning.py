"""What every kind of file gives the engine to prune."""

from typing import NamedTuple

from guardfix.model import Edit


class Pruning(NamedTuple):
    """Edits that take out dead text, and that are right whichever other prunings are made."""

    path: str
    offset: int  # Where it is reported.
    symbol: str  # The version macro that is tested, or the header that goes.
    reason: str
    edits: tuple[Edit, ...]
    fault: str = ""  # Why the self-check withholds it.
