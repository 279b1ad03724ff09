"""Marks as unused the variables and static functions that only replaced code names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain

from guardfix.catalog import buildsets
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declarator, Form, Node
from guardfix.cpp.reader import read_fragment
from guardfix.cpp.scopes import local_named, local_of, names_in, names_of, scope_of
from guardfix.cpp.style import style_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Branch, Source
from guardfix.cpp.tokens import free_names, is_number_type, names_in_text, tokens_in
from guardfix.cpp.words import offsets_of
from guardfix.emit.leftovers.statics import Static, can_be_named, can_go
from guardfix.facts.code import is_always_passed
from guardfix.facts.evaluation import names_through_macros
from guardfix.facts.indexes import SpanIndex
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of
from guardfix.fallbacks.snippets import snippet
from guardfix.model.reach import both, ever, without
from guardfix.remedies.remedy import Rewrite

_NOT_FRESH = frozenset(("static", "extern", "thread_local", "__shared__"))
_WITH_DESTRUCTOR = ("std::string", "std::vector", "std::unique_ptr", "std::shared_ptr")


class Marks:
    def __init__(
        self,
        facts: Facts,
        statics: Callable[[Source], Mapping[str, Static]],
        replaced: SpanIndex[Rewrite],
    ) -> None:
        self._program, self._symbols = facts.program, facts.symbols
        self._statics, self._replaced = statics, replaced
        self._marked: dict[Declarator, list[Rewrite]] = defaultdict(list)
        self._survivors: dict[tuple[Branch, Declarator, bool], bool] = {}

    def needed_by(self, rewrite: Rewrite, here: Node, room: Node | None) -> list[str]:
        """Expressions, in the order in which the function first names their variables.

        `here` is the node at the rewrite's start. They will stand before the statement `room`, or else there.
        """
        if not (function := here.around(Form.FUNCTION)):
            return []
        marks = []
        for name, offset in self._lost_names(rewrite, here).items():
            if not (local := local_named(name, here, rewrite.span.start - 1)):
                mark = self._of_static(rewrite, here, name)
            elif room and room.start <= local.start:
                mark = None
            else:
                mark = self._of_local(rewrite, here, local, function.innermost(offset), room is not None)
            if mark:
                marks.append((next(offsets_of(here.source, name, function.span), 0), mark))
        return [mark for _, mark in sorted(marks)]

    def _lost_names(self, rewrite: Rewrite, here: Node) -> dict[str, int]:
        """The names that the replaced code has and its fallback does not, each with its last offset."""
        lost = dict(free_names(here.syntax.code, *rewrite.span))
        # A macro's body can name the caller's variables.
        lost = (
            dict.fromkeys(sorted(names_through_macros(self._symbols, here.source, lost)), rewrite.span.start)
            | lost
        )
        kept = names_in_text(rewrite.text)
        for each in self._replaced.touching(
            here.source, Span((here.statement or here).start, rewrite.span.end)
        ):
            if each.is_insertion and each.use == rewrite.use:  # What was moved out of it.
                kept |= names_in_text(each.text)
        return {name: offset for name, offset in lost.items() if name not in kept}

    def _of_local(
        self, rewrite: Rewrite, here: Node, local: Declarator, last: Node, is_roomy: bool
    ) -> str | None:
        declaration, name = local.declaration, local.op
        is_variable = local.role == "declarator" and declaration.role != "template" and not local.is_function
        if not is_variable or declaration.is_alias or self._is_gone(local, rewrite):
            return None
        survives = self._survives(here, local, chain(names_of(local), self._macros_reading(local, rewrite)))
        is_in_body = declaration.role != "parameter"
        if rewrite.is_expression and is_in_body and _may_fill(last) and local.end == local.word_span.end:
            # Later code that reads it would draw a warning, so it gets a value, unless it may have one.
            is_fresh = next(names_of(local), last).start >= rewrite.span.start
            cleared = self._clearing(local) if is_fresh and survives else None
            return cleared or snippet("unused_address", name=name)
        if survives or _draws_no_warning(local) or self._is_marked(local, rewrite):
            return None
        if "..." in local.marks:
            return snippet("unused_pack", name=name)
        # To nvcc, `(void)x` leaves a local "set but never used". A lambda may lack a constant's address.
        if ever(rewrite.use.reach) & buildsets.NVCC and is_in_body and not _may_be_in_lambda(here):
            return snippet("unused_address", name=name)
        # The file's own macro may expand to a statement, so it is kept out of expressions.
        macro = style_of(here.source).unused_macro if is_roomy else None
        return (
            snippet("unused_through_macro", macro=macro, name=name) if macro else snippet("unused", name=name)
        )

    def _macros_reading(self, local: Declarator, rewrite: Rewrite) -> Iterator[Node]:
        """The other invocations of those macros in the replaced code whose bodies read it."""
        for word in dict(free_names(rewrite.source.code, *rewrite.span)):
            bodies = self._symbols.macros(rewrite.source, word)
            own = (body for body in bodies if local.op not in (body.macro.parameters or ()))
            if bodies and sum(any(map(_is_read, names_in(body.root, local.op))) for body in own) == len(
                bodies
            ):
                names = names_in(scope_of(local), word, local.at)
                yield from (each for each in names if local_named(local.op, each, each.start) is local)

    def _is_marked(self, local: Declarator, rewrite: Rewrite) -> bool:
        """Whether another fallback marks it in all the builds that get this one. If not, this one will."""
        marking, source = self._marked[local], rewrite.source
        if rewrite in marking:
            return False
        if any(
            not rewrite.builds & ~each.builds
            and is_always_passed(source, each.span.start, rewrite.span.start)
            for each in marking
        ):
            return True
        is_nested = any(each.span != rewrite.span for each in self._replaced.at(source, rewrite.span.start))
        if not is_nested and not rewrite.depends_on_options(rewrite.span.start):
            marking.append(rewrite)
        return False

    def _clearing(self, local: Declarator) -> str | None:
        """An expression that sets it to zero, if its type surely allows that."""
        if not (kind := local.declaration.type) or local.declaration.specifiers & _NOT_FRESH:
            return None
        if local.marks.endswith("*") or is_number_type(kind.op):
            return snippet("clear_scalar", name=local.op)
        language = self._program.language(local.source.path)
        return snippet("clear", language, name=local.op, type=kind.text) if lookup(kind.text) else None

    def _of_static(self, rewrite: Rewrite, here: Node, name: str) -> str | None:
        """One that only switched-off statements name goes with them instead, if it can."""
        static = self._statics(here.source).get(name)
        if not static or not can_be_named(static) or self._is_gone(static[0], rewrite):
            return None
        if self._survives(here, static[0], _mentions(here, name)):
            return None
        if self._survives(here, static[0], _mentions(here, name), reads=False):
            return snippet("unused_address", name=name)
        return snippet("unused", name=name) if rewrite.is_expression or not can_go(static) else None

    def _is_gone(self, declarator: Declarator, rewrite: Rewrite) -> bool:
        """Whether it is itself left out in builds that get the rewrite."""
        others = self._replaced.at(declarator.source, declarator.at)
        return any(not other.is_expression and other.builds & rewrite.builds for other in others)

    def _survives(self, here: Node, declared: Declarator, names: Iterator[Node], reads: bool = True) -> bool:
        """Whether code that no fallback replaces reads it, or only names it, in each build that gets here."""
        if (key := (here.source.branch_at(here.start), declared, reads)) not in self._survivors:
            self._survivors[key] = any(self._stays(here, it) and (not reads or _is_read(it)) for it in names)
        return self._survivors[key]

    def _stays(self, here: Node, name: Node) -> bool:
        source, reach_at = here.source, self._program.reach_at
        if not all(_keeps(each, name) for each in self._replaced.at(source, name.start)):
            return False
        return is_always_passed(source, name.start, here.start) or not without(
            both(reach_at(source, here.start), buildsets.CUDA), reach_at(source, name.start)
        )


def _keeps(rewrite: Rewrite, name: Node) -> bool:
    """Whether its text still passes the variable to a call."""
    if not rewrite.is_expression or name.op not in names_in_text(rewrite.text):
        return False
    return any(argument_of(each) for each in names_in(read_fragment(rewrite.text), name.op))


def _draws_no_warning(local: Declarator) -> bool:
    declaration = local.declaration
    words = tokens_in(local.syntax.code, declaration.start, local.value.start if local.value else local.end)
    is_attribute = "maybe_unused" in words or ("__attribute__" in words and "unused" in words)
    is_object = not local.marks and declaration.role != "parameter" and declaration.type
    return is_attribute or bool(is_object and declaration.type and declaration.type.op in _WITH_DESTRUCTOR)


def _mentions(here: Node, word: str) -> Iterator[Node]:
    """Of one of the file's statics."""
    *_, root = here.ancestors()
    for name in map(root.innermost, offsets_of(here.source, word)):
        is_member = name.parent and name.parent.form is Form.MEMBER and not name.next
        if name.is_a(Form.NAME, word) and not is_member and not local_of(name):
            yield name


def _may_fill(name: Node) -> bool:
    """`&name`, or an output of `asm`."""
    return name.parent is not None and (name.parent.is_a(Form.UNARY, "&") or name.parent.role == "output")


def _may_be_in_lambda(node: Node) -> bool:
    """A macro may make one of a block among its arguments."""
    blocks = (each for each in node.ancestors() if each.form is Form.BLOCK and not each.is_statement)
    return any(block.parent and block.parent.form is not Form.FUNCTION for block in blocks)


def _is_read(name: Node) -> bool:
    """A compiler does not count capturing a variable, or setting it or one of its parts, as a use."""
    while (parent := name.parent) and not name.position and parent.op in (".", "["):
        name = parent
    if not parent or "capture" in (name.role, parent.form is Form.UNARY and parent.role):
        return False
    is_set = parent.form is Form.ASSIGN or parent.op in ("++", "--") or parent.role == "initialiser"
    return bool(name.position) or not is_set
