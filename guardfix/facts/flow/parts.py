"""A status that travels beside other values, in a pair, a tuple or a struct."""

from collections.abc import Sequence

from guardfix.cpp.nodes import Declaration, Node
from guardfix.facts.flow.state import UNRELATED, Origin, Value, highest
from guardfix.facts.symbols import Symbols

_OF_PAIR = {"first": 0, "second": 1}


def bundled(values: Sequence[Value]) -> Value:
    origin = highest(values).origin
    parts = tuple(each._replace(parts=()) for each in values)
    return Value(origin, parts=parts if origin is Origin.STATUS else ())


def part_at(whole: Value, position: int | None) -> Value:
    """One that cannot be placed is not known to be the status, and may be what was left unwritten."""
    if position is not None and position < len(whole.parts):
        return whole.parts[position]
    return Value(Origin.UNSET) if any(each.origin is Origin.UNSET for each in whole.parts) else UNRELATED


def member_of(symbols: Symbols, whole: Value, name: Node) -> Value:
    positions = {
        _fields_of(outer).index(name.word)
        for each in symbols.declarations(name.source, name.word)
        if each.in_class and (outer := each.outer) and name.word in _fields_of(outer)
    }
    return part_at(whole, _OF_PAIR.get(name.word, min(positions) if len(positions) == 1 else None))


def _fields_of(struct: Declaration) -> list[str]:
    stored = (each for each in struct.members if not each.is_alias and "static" not in each.specifiers)
    return [its.word for each in stored for its in each.declarators if not its.is_function]
