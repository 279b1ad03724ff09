"""Flags and counters for which a loop elsewhere waits: `while (!finished) {}`."""

from guardfix.cpp.nodes import LOOPS, Form, Node
from guardfix.cpp.scopes import local_of, names_of
from guardfix.cpp.text import Source
from guardfix.facts.effects import effects_in, is_zero
from guardfix.facts.memory import remembered
from guardfix.facts.symbols import Symbols


def ends_a_wait(symbols: Symbols, effect: Node) -> bool:
    """Whether it is `x = constant`, `x.store(constant)` or `++x`, and may end another function's wait."""
    if effect.form is Form.CALL and effect.children[0].form is Form.MEMBER:
        (target, *_, method), values = effect.children[0].children, effect.arguments[:1]
        is_set, is_counted = method.op == "store", method.op in ("fetch_add", "fetch_sub")
    elif effect.children:
        target, *values = effect.children
        is_set, is_counted = effect.op == "=", effect.op in ("++", "--")
    else:
        return False
    is_set = is_set and any(each.form is Form.LITERAL for each in values)
    name, owner = target.children[-1] if target.form is Form.MEMBER else target, _owner_of(effect)
    if not (is_set or is_counted) or name.form is not Form.NAME or not owner:
        return False
    if (local := local_of(name)) and owner.holds(local):
        return False
    waits = _waits_among(list(names_of(local))) if local else _waits_near(symbols, name.source, name.word)
    truth = not is_zero(values[0]) if is_set else None
    return any(
        _owner_of(each) is not owner and (truth is None or until in (None, truth)) for each, until in waits
    )


def _owner_of(node: Node) -> Node | None:
    return node.around(Form.FUNCTION, Form.LAMBDA)


@remembered
def _waits_near(symbols: Symbols, source: Source, word: str) -> list[tuple[Node, bool | None]]:
    looping = (each for each in symbols.files_near(source, word) if "while" in each.code or ";;" in each.code)
    names = (name for each in looping for name in symbols.names_in(each, word))
    return _waits_among([name for name in names if not local_of(name)])


def _waits_among(names: list[Node]) -> list[tuple[Node, bool | None]]:
    """Those that end a loop which changes nothing in that test, each with the truth that ends it."""
    found = []
    for name in names:
        test = next((each for each in (name, *name.ancestors()) if each.role == "test"), None)
        loop = test.around(*LOOPS) if test else None
        if not test or not loop or loop.part("step") or loop.part("range"):
            continue
        leaves = test.parent is not loop
        if leaves and not (
            test.next and any(each.op in ("break", "return") for each in test.next.statements)
        ):
            continue
        tested = {each.op for each in test.walk() if each.form is Form.NAME}
        changed = (
            each.children[0] for each in effects_in([loop]) if each.form is not Form.CALL and each.children
        )
        if all(tested.isdisjoint(its.op for its in each.walk()) for each in changed):
            is_negated = test.bare.is_a(Form.UNARY, "!")
            is_plain = (test.bare.children[0] if is_negated else test).bare.form is not Form.BINARY
            found.append((name, is_negated != leaves if is_plain else None))
    return found
