"""The shared, remembered answers that facts are worked out from."""

from functools import cached_property
from typing import TYPE_CHECKING

from guardfix.facts import device
from guardfix.facts.candidates import Scanner
from guardfix.facts.detection import Detection
from guardfix.facts.expansions import Expansions, Place
from guardfix.facts.meanings import Meanings
from guardfix.facts.memory import Remembering
from guardfix.facts.namespaces import Namespaces
from guardfix.facts.oracle import Oracle
from guardfix.facts.own import OwnNames
from guardfix.facts.symbols import Symbols
from guardfix.facts.types import Types
from guardfix.preprocess.program import Program

if TYPE_CHECKING:
    from guardfix.facts.handling import Handling
    from guardfix.facts.holding import Holding


class Facts(Remembering):
    """One tree's macros, declarations and types. A patched tree gets its own."""

    def __init__(self, program: Program, scanner: Scanner, oracle: Oracle) -> None:
        self.program, self.scanner, self.oracle = program, scanner, oracle
        self.expansions, self.own = Expansions(program), OwnNames(program, scanner)
        self.detection = Detection(program, scanner)
        self.symbols = Symbols(program, self.own, self.expansions)
        self.namespaces = Namespaces(program, scanner)
        self.types = Types(Meanings(program, self.own, self.symbols, self.namespaces))

    @cached_property
    def handling(self) -> "Handling":
        from guardfix.facts.handling import Handling  # A run that plans no fix never needs it.

        return Handling(self.program, self.symbols)

    @cached_property
    def holding(self) -> "Holding":
        from guardfix.facts.holding import Holding

        return Holding(self.symbols)

    def on_device(self, place: Place) -> bool:
        return device.on_device(self.program, self.expansions, place)
