"""What becomes of an exception that leaves a function, and of a result that goes into a future."""

from collections.abc import Iterator

from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.facts import conventions
from guardfix.facts.answers import YES, Answer, every, no
from guardfix.facts.effects import effects_with_macros
from guardfix.facts.memory import remembered
from guardfix.facts.symbols import Symbols, argument_of
from guardfix.facts.values import consumers

ENDS_PROGRAM = "the exception for its failure would end the program"
_DEEPEST = 2


@remembered
def reaches_a_reader(symbols: Symbols, function: Node, depth: int = _DEEPEST) -> Answer:
    """Only a caller that is shown to lose the exception, or to die of it, counts against it."""
    if isinstance(function, Declaration) and may_not_throw(function):
        return no(ENDS_PROGRAM, function)
    sites = _sites_of(symbols, function) if depth else ()
    outside = (site for site in sites if site is function or not function.holds(site))
    return every(_from_site(symbols, site, depth) for site in outside)


def _from_site(symbols: Symbols, site: Node, depth: int) -> Answer:
    if (results := awaited(symbols, site)) is not None:
        lost = no("the exception for its failure would stay in a future that is not read", site)
        return every(_from_site(symbols, each, depth) for each in results) if results else lost
    for outer in site.ancestors():
        if outer.form is Form.TRY and outer.children[0].holds(site):
            empty = next((each for each in outer.parts("handler") if swallows(symbols, each)), None)
            return no("an empty handler would hide the exception for its failure", empty) if empty else YES
        if outer.form in (Form.FUNCTION, Form.LAMBDA, Form.CLASS):  # A member is made with each object.
            return reaches_a_reader(symbols, outer, depth - 1)
    return YES if site.syntax.is_macro else no(f"{ENDS_PROGRAM} before main", site)


def _sites_of(symbols: Symbols, function: Node) -> Iterator[Node]:
    """Where it is run, or handed to `std::async`."""
    if not isinstance(function, Declaration):
        handed = consumers(symbols, [function])
        yield from (each for each in handed if _is_called(each) or awaited(symbols, each) is not None)
    elif function.form is Form.CLASS or function.is_structor:
        yield from filter(_makes_object, symbols.names_near(function.source, function.name))
    elif function.function and function.name != "main":
        yield from symbols.callers(function)
        names = () if function.is_member else symbols.names_of(function.function)
        yield from (each for each in names if awaited(symbols, each) is not None)


def _is_called(node: Node) -> bool:
    return node.parent is not None and node.parent.form is Form.CALL and not node.position


def _makes_object(name: Node) -> bool:
    """`T x;`, `T(...)`, `new T` or `make_unique<T>()`."""
    parent = name.parent
    holder = parent.parent if parent and parent.form in (Form.TYPE, Form.UNKNOWN) else parent
    if isinstance(holder, Declaration):
        is_defined = holder.role != "parameter" and not holder.is_alias and "extern" not in holder.specifiers
        has_object = any(each.marks in ("", "[]") for each in holder.declarators)
        return is_defined and has_object and holder.type is parent
    if not holder or isinstance(holder, Declarator):
        return False
    return _is_called(name) or holder.op == "new" or holder.word in conventions.MAKING


def awaited(symbols: Symbols, function: Node) -> list[Node] | None:
    """The calls of `get()` on its future, if it is an argument of `std::async`."""
    address = function.parent if function.parent and function.parent.is_a(Form.UNARY, "&") else function
    call = argument_of(address)
    if not call or call.children[0].op not in conventions.DEFERRING:
        return None
    methods = (each.parent for each in consumers(symbols, [call]))
    gets = (each for each in methods if each and each.form is Form.MEMBER and each.children[-1].op == "get")
    return [each.parent for each in gets if each.parent]


def swallows(symbols: Symbols, handler: Node) -> bool:
    """It neither does anything nor leaves."""
    acts = (each for each in handler.walk() if each.form is Form.JUMP or each.is_a(Form.BINARY, "<<"))
    return not any(acts) and not any(effects_with_macros(symbols, [handler]))


def may_not_throw(function: Declaration) -> bool:
    return (function.is_destructor or "noexcept" in function.qualifiers) and not any(
        "false" in each.text for each in (function.function.parts("qualifier") if function.function else ())
    )
