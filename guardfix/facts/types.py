"""The declared type of an expression, as far as the tree shows it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

from guardfix.catalog.entries import Entry
from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import names_in
from guardfix.cpp.tokens import TYPE_WORDS, tokens_in
from guardfix.facts.expansions import macro_at, parameter_for
from guardfix.facts.instances import Instances
from guardfix.facts.meanings import (
    Meaning,
    Meanings,
    access_of,
    in_function,
    is_in_class,
    is_type_parameter,
)
from guardfix.facts.symbols import argument_of, call_by
from guardfix.facts.type_values import UNKNOWN, Type, catalogued, distinct

_DEEPEST = 32  # Nodes that lead to other nodes.
INTEGERS = frozenset(("size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))))
# The standard's and Thrust's containers and pointers, with the template argument that they hold.
_SINGLE = "array deque device_ptr device_vector host_vector list optional shared_ptr span unique_ptr vector"
_HOLDERS = {**dict.fromkeys(_SINGLE.split(), 0), "map": 1, "pair": 1, "unordered_map": 1}
_GIVING_ELEMENT = ("at", "back", "emplace_back", "front", "second", "value")
_GIVING_POINTER = ("begin", "cbegin", "data", "end", "find", "get")
# Functions that are declared outside the tree and the toolkit, and are trusted to give CUDA's struct.
OUTSIDE_ACCESSORS = {"getCurrentDeviceProperties": "cudaDeviceProp", "getDeviceProperties": "cudaDeviceProp"}


class Types:
    """Each answer is a list, since templates, macros and #if give one piece of code several types."""

    def __init__(self, names: Meanings) -> None:
        self.names = names
        self._known: dict[tuple[Node, int, tuple[Node, ...], bool], list[Type]] = {}
        self._meant: dict[tuple[Node, int, tuple[Node, ...], bool], list[Meaning]] = {}
        self._invoking: tuple[Node, ...] = ()  # The names of the macros whose bodies are being looked into.
        self._depth, self.stays_generic = 0, False
        self.instances = Instances(self)

    def of(self, node: Node) -> list[Type]:
        """Of an expression, a TYPE or a declarator. A template's parameter is each type that it is given."""
        return self.instances.instantiated(self.as_declared(node))

    def as_declared(self, node: Node) -> list[Type]:
        """As `of`, but a template's parameter stays itself."""
        if self._depth > _DEEPEST:
            return [UNKNOWN]
        # The depth is in the key so that an answer which it cut short serves no other question.
        if (key := (node, self._depth, self._invoking, self.stays_generic)) not in self._known:
            self._depth += 1
            try:
                self._known[key] = distinct(self._work_out(node.bare))
            finally:
                self._depth -= 1
        return self._known[key]

    def meanings(self, name: Node) -> list[Meaning]:
        """What a name, a member or a designator stands for."""
        if (key := (name, self._depth, self._invoking, self.stays_generic)) not in self._meant:
            owners = self.owners(name)
            members = [each for owner in owners for each in self.members(owner, name.word)]
            self._meant[key] = members if owners else self._look_up(name.op, name)
        return self._meant[key]

    def owners(self, name: Node, holder: Node | None = None) -> list[Type]:
        """The classes of the object in `a.name`, `a->name`, `{.name = 0}` or `offsetof(A, name)`, if any."""
        if not (access := access_of(name)):
            call = name.parent if name.position or not name.parent else name.parent.parent
            is_offset = call and call.callee and call.callee.op in ("offsetof", "__builtin_offsetof")
            return (
                self.of(call.children[1]) if call and is_offset and call.children[1].end < name.start else []
            )
        if len(access.children) == 1:
            return self.wanted(access.around(Form.LIST, Form.CALL) or access)
        found = self.of(holder or access.children[0])
        return (
            distinct(it for each in found for it in self._element(each, "operator->"))
            if access.op == "->"
            else found
        )

    def inherited(self, name: Node) -> list[Meaning]:
        """As `meanings` for a name without an object, but only the members that it may be."""
        if "::" in name.op or name.syntax.is_macro:
            return self.meanings(name)
        is_hidden = in_function(name.op, name)
        return (
            []
            if is_hidden
            else [it for each in self._classes_around(name) for it in self.members(each, name.op)]
        )

    def in_macros(self, argument: Node) -> list[Node] | None:
        """The names for an argument in the macros that take it, if any do. A parameter may name the macro."""
        call = argument_of(argument)
        found = self.meanings(call.callee) if call and call.callee else []
        named = (each for each in found if isinstance(each, Node) and each.form is Form.NAME)
        meant = (*found, *(it for each in named for it in self.meanings(each)))
        bodies = [each for each in meant if isinstance(each, Node) and not each.parent]
        macros = ((body, macro) for body in bodies if (macro := macro_at(body.source, body.start)))
        inner = (names_in(body, parameter_for(macro, argument.position - 1) or "") for body, macro in macros)
        return list(chain.from_iterable(inner)) if bodies else None

    def members(self, owner: Type, word: str, seen: tuple[Node, ...] = ()) -> list[Meaning]:
        """Empty if the type is known to have none of that name."""
        if not isinstance(declared := owner.declared, Declaration):
            entry = None if declared else lookup(f"{owner.name}.{word}") or lookup(f"{owner.name}::{word}")
            return [entry] if entry or not owner.name else []
        if found := self.names.in_class(declared).get(word):
            return [*found]
        bases = (each for base in declared.parts("base") if declared not in seen for each in self.of(base))
        return [each for base in bases for each in self.members(base, word, (*seen, declared))]

    def wanted(self, value: Node) -> list[Type]:
        """The type of what a value is given to: a variable, a parameter, a cast or a function's result."""
        holder = (value := value.grouped).parent
        if value.is_a(Form.CALL, "{"):
            return self.of(value)
        if not holder:
            return [UNKNOWN]
        if holder.form is Form.NAME:
            templates = (
                getattr(it, "declaration", it) for it in self.meanings(holder) if isinstance(it, Node)
            )
            return self.of_all(
                it for each in templates for it in each.parts("template")[value.position :][:1]
            )
        if holder.form in (Form.DECLARATOR, Form.ASSIGN, Form.CAST):
            return self.of(holder if holder.form is Form.DECLARATOR else holder.children[0])
        if holder.form is Form.LIST or holder.is_a(Form.CALL, "{"):
            position = value.position - (holder.form is Form.CALL)
            return distinct(each for it in self.wanted(holder) for each in self._entry(it, position))
        if holder.form is Form.CALL and value.position:
            taking = (it.parts("parameter")[value.position - 1 :][:1] for it in self.functions(holder))
            return self.instances.instantiated(self.of_all(each for some in taking for each in some))
        function = holder.around(Form.FUNCTION, Form.LAMBDA) if holder.is_a(Form.JUMP, "return") else None
        return self.of(function.part("type") or function) if function else [UNKNOWN]

    def functions(self, call: Node) -> list[Declarator]:
        """The project's that a call may call."""
        found = self.as_declared(call.callee) if call.callee else []
        return [
            each.declared for each in found if isinstance(each.declared, Declarator) and not each.parameter
        ]

    def _work_out(self, node: Node) -> Iterable[Type]:
        parts = node.children
        match node.form:
            case Form.DECLARATOR if isinstance(node, Declarator):
                is_callable = node.is_function or node.marks.endswith("(*)") or is_type_parameter(node)
                return [Type(node.op or "function", declared=node)] if is_callable else self._declared(node)
            case Form.CLASS | Form.ENUM:
                return [Type(node.op or "unnamed", declared=node)]
            case Form.DECLARATION:
                return self.of_all([node.part("declarator") or node.part("type")])
            case Form.TYPE:
                return self._spelt(node)
            case Form.NAME:
                return self._named(node)
            case Form.MEMBER:
                return self.as_declared(parts[-1])
            case Form.CALL:
                return self._result(node)
            case Form.INDEX | Form.UNARY if parts and node.op in "[*":
                operator = "operator[]" if node.op == "[" else "operator*"
                return (each for it in self.as_declared(parts[0]) for each in self._element(it, operator))
            case Form.UNARY if node.op == "&":
                return (each.under(1) for each in self.as_declared(parts[0]))
            case Form.UNARY if node.op == "new":
                return (each.under(1) for each in self.of_all(parts[0].children[:1]) if "[" not in node.text)
            case Form.BINARY if node.op in ("+", "-", "*", "/"):
                left, right = map(self.as_declared, parts)
                is_kept = all(it.levels for it in left) or {it.name for it in left} == {
                    it.name for it in right
                }
                return left if is_kept else ()
            case Form.CHOICE:
                return self.of_all(parts[1:])
            case Form.LITERAL if node.op.isdigit():
                return [Type("int")]
            case Form.LITERAL if node.op == "this":
                return [each.under(1) for each in self._classes_around(node)[:1]]
            case Form.CAST | Form.ASSIGN | Form.BLOCK | Form.EXPRESSION | Form.MACRO | Form.POSTFIX:
                return self.of_all(parts[:1])
            case Form.UNARY | Form.UNEVALUATED if node.op in ("+", "-", "++", "--", "decltype"):
                return self.of_all(parts[:1])
        return ()

    def of_all(self, meanings: Iterable[Meaning]) -> list[Type]:
        return distinct(
            each
            for it in meanings
            for each in (self.as_declared(it) if isinstance(it, Node) else catalogued(it))
        )

    def _of_name(self, name: Node, meanings: list[Meaning]) -> list[Type]:
        """A macro's body has the arguments and the surroundings of this one invocation."""
        outer = self._invoking
        self._invoking += (name,) * any(isinstance(each, Node) and not each.parent for each in meanings)
        try:
            return self.of_all(meanings)
        finally:
            self._invoking = outer

    def _declared(self, declarator: Declarator) -> Iterable[Type]:
        """Of a variable or an alias, or a function's result."""
        declaration, levels = declarator.declaration, declarator.marks.replace("(*)", "").count("*")
        written = declarator.part("result") or declaration.type
        if written and "auto" in written.op.split():
            if (ranged := declaration.next) and ranged.role == "range":
                whole = self.as_declared(ranged)  # A map stands for its pairs, whose `second` it holds.
                elements = (
                    [it] if it.name.endswith("map") else self._element(it, "operator[]") for it in whole
                )
                return chain.from_iterable(elements)
            jumps = declaration.body.walk(Form.LAMBDA) if declaration.body else ()
            results = (each for jump in jumps if jump.is_a(Form.JUMP, "return") for each in jump.children)
            return self.of_all([declarator.value] if declarator.value else results)
        levels += max(len(declarator.parts("size")), 1) if declarator.marks.endswith("[]") else 0
        base = declaration if declaration.form in (Form.CLASS, Form.ENUM) else written
        return (each.under(levels) for each in self.of_all([base]))

    def _spelt(self, written: Node) -> Iterable[Type]:
        """Macros for attributes come before the name that counts."""
        words, parts = written.op.split(), written.children
        if builtin := [word for word in words if word in TYPE_WORDS]:
            found = [Type(" ".join(builtin))] if builtin != ["auto"] else []
        else:
            named = [self.as_declared(part) for part in reversed(parts) if part.form is not Form.GROUP]
            found = max(named, key=lambda types: any(each.name for each in types), default=[])
        if parts and parts[-1].part("parameter") and (any(each.name for each in found) or len(parts) > 2):
            return [Type("function", declared=parts[-1])]
        is_const = "const" in tokens_in(written.text.partition("*")[0].partition("<")[0])
        return (each.under(words.count("*"), is_const) for each in found)

    def _named(self, name: Node) -> Iterable[Type]:
        if owners := self.owners(name):
            return (each for owner in owners for each in self._member(owner, name.word))
        if name.op in TYPE_WORDS or name.word in INTEGERS:
            return [Type(name.word)]
        if name.op.removeprefix("::").startswith("std::"):
            # Any other template of the standard's may stand for one of its arguments.
            found = [Type(name.op.removeprefix("::").removesuffix("::iterator"), written=name)]
            return found if not name.children or self._held(found[0]) else ()
        if (meanings := self.meanings(name)) == [None] and name.parent and name.parent.form is Form.TYPE:
            return [Type(written=name)]
        found = self._of_name(name, meanings)
        return (each._replace(written=name) if name.children and not each.written else each for each in found)

    def _result(self, call: Node) -> Iterator[Type]:
        if not (callee := call.callee):
            return
        owners = self.owners(callee)
        if callee.op in TYPE_WORDS or any(map(self._held, owners)):
            yield from self.as_declared(callee)
            return
        if callee.op in ("std::make_shared", "std::make_unique"):
            yield Type("std::shared_ptr", written=callee)
        meanings = self.meanings(callee) if not callee.op.startswith("std::") else []
        # `to<float>(x)` gives what the template says, whatever its other specialisations give.
        general = [each for each in meanings if not (callee.children and _is_specialisation(each))]
        for meaning in general or meanings:
            if isinstance(meaning, Entry):
                yield from catalogued(meaning, self.as_declared(call.arguments[0]) if call.arguments else [])
            elif meaning is None and callee.word in OUTSIDE_ACCESSORS:
                yield Type(OUTSIDE_ACCESSORS[callee.word], 1)
            else:
                is_variable = isinstance(meaning, Declarator) and not (
                    meaning.declaration.is_alias or is_type_parameter(meaning)
                )
                for each in self._of_name(callee, [meaning]):
                    if isinstance(function := each.declared, Declarator) and not each.parameter:
                        found = self.instances.bound(self._declared(function), function.declaration, callee)
                        yield from (
                            self.instances.bound(found, owners[0].declared, owners[0].written)
                            if owners
                            else found
                        )
                    else:
                        yield (
                            UNKNOWN
                            if is_variable or not each.name
                            else each._replace(written=each.written or callee)
                        )

    def _member(self, owner: Type, word: str) -> Iterable[Type]:
        if not owner.name:
            return [owner]
        if held := self._held(owner):
            if word in _GIVING_POINTER:
                return [owner.under(1)] if owner.name.endswith("map") else (each.under(1) for each in held)
            return held if word in _GIVING_ELEMENT else [UNKNOWN]
        return self.instances.bound(self.of_all(self.members(owner, word)), owner.declared, owner.written)

    def _element(self, whole: Type, operator: str) -> Iterable[Type]:
        if whole.levels or not whole.name:
            return [whole.under(-min(whole.levels, 1))]
        functions = (it for it in self.members(whole, operator) if isinstance(it, Declarator))
        results = [each.under(-(operator == "operator->")) for it in functions for each in self._declared(it)]
        return self._held(whole) or self.instances.bound(results or [UNKNOWN], whole.declared, whole.written)

    def _entry(self, whole: Type, position: int) -> Iterable[Type]:
        """Of an array or a struct, in a braced list."""
        if not isinstance(whole.declared, Declaration) or whole.levels:
            return self._element(whole, "operator[]")
        fields = [it for member in whole.declared.members for it in member.declarators if not it.is_function]
        return self.of_all(fields[position : position + 1])

    def _held(self, holder: Type) -> list[Type]:
        space, _, word = holder.name.rpartition("::")
        arguments = holder.written.children if holder.written and space and not holder.levels else []
        return self.as_declared(arguments[_HOLDERS[word]]) if _HOLDERS.get(word, 9) < len(arguments) else []

    @contextmanager
    def generic(self, is_nested: bool = False) -> Iterator[None]:
        """Within it, `T::type` is unknown: what a template is given is not looked for in the whole tree."""
        outer = self._depth, self._invoking, self.stays_generic
        self._depth, self._invoking, self.stays_generic = is_nested * _DEEPEST // 2, (), True
        try:
            yield
        finally:
            self._depth, self._invoking, self.stays_generic = outer

    def _look_up(self, written: str, at: Node) -> list[Meaning]:
        qualifier, _, word = written.rpartition("::")
        if not qualifier:
            nearby = self._nearby(word, at, ())
            outside = self.names.outside_functions(word, at) if None in nearby else []
            return [*filter(None, nearby), *outside]
        if (found := self.names.outside_functions(written, at)) != [None]:
            return found
        owners = self.instances.instantiated(self.of_all(self._look_up(qualifier, at)))
        if owners == [UNKNOWN] and not is_in_class(written, at):
            # An alias of a namespace may lead to any declaration of the word, but `sycl::half` is not CUDA's.
            is_own = self.names.is_declared(at.source, qualifier.rpartition("::")[2])
            found = self.names.outside_functions(word, at)
            return [None, *(it for it in found if isinstance(it, Node) or (it and is_own))]
        return [each for owner in owners for each in self.members(owner, word)] or [None]

    def _nearby(self, word: str, at: Node, macros: tuple[str, ...]) -> list[Meaning]:
        """Locals, members and a macro's arguments. A macro's body sees what its invocations see."""
        if found := in_function(word, at):
            return found
        if not (macro := macro_at(at.source, at.start)) or macro.name in macros:
            inner = (list(filter(None, self.members(owner, word))) for owner in self._classes_around(at))
            return [*next(filter(None, inner), [None])]
        sites = [each for each in self._invoking if each.op == macro.name][-1:] or [
            each for each in self.names.mentions(at.source, macro.name) if each.form is Form.NAME
        ]
        if word in (parameters := macro.parameters or ()):
            calls = filter(None, map(call_by, sites))
            return [each for call in calls for each in call.arguments[parameters.index(word) :][:1]]
        meant = (each for site in sites for each in self._nearby(word, site, (*macros, macro.name)))
        return list({id(each): each for each in meant}.values()) or [None]

    def _classes_around(self, node: Node) -> list[Type]:
        """Innermost first. A method that is defined outside its class is in it too."""
        found: list[Meaning] = []
        for outer in (each for each in node.ancestors() if isinstance(each, Declaration)):
            if outer.form is Form.CLASS and outer.braces and outer.braces.holds(node.start):
                found.append(outer)
            elif outer.form is Form.FUNCTION and outer.function and node.start > outer.function.at:
                qualifier = outer.function.op.rpartition("::")[0]
                found += self._look_up(qualifier, outer) if qualifier else ()
        return [each for each in self.of_all(found) if each.declared]


def _is_specialisation(meaning: Meaning) -> bool:
    declaration = meaning.declaration if isinstance(meaning, Declarator) else None
    return bool(declaration and declaration.is_template and not declaration.part("template"))
