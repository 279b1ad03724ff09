"""What depends on the length of a list, on the positions in it, or on one entry being there."""

from guardfix.cpp.effects import has_effect
from guardfix.cpp.nodes import LOOPS, Declarator, Form, Node
from guardfix.cpp.scopes import local_of, names_of
from guardfix.facts import conventions
from guardfix.facts.answers import YES, Answer, every, no, unknown
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of, call_by
from guardfix.facts.values import consumers, is_toolkit_call

_MAPS = ("map", "unordered_map", "multimap")
_SETS = ("set", "unordered_set")
_SEQUENCES = ("vector", "list", "deque", "initializer_list")
_HARMLESS = frozenset("find count contains end cend empty".split())
_SEARCHES = frozenset("find find_if any_of none_of count count_if".split())
_SEPARATORS = (",", ";", "|", "\\t")
_POSITION = "the code counts on the positions in the list"


def entry_around(node: Node) -> Node | None:
    """The entry that holds a node, of a list that may have any length."""
    for entry in (node, *node.ancestors()):
        if entry.is_statement or entry.form is Form.LAMBDA:
            break
        if entry.parent and entry.parent.form is Form.LIST and _kind_of(entry.parent):
            return entry
    return None


def _kind_of(entries: Node) -> str | None:
    holder = entries.parent
    if entries.role == "range":
        return "list"
    if not isinstance(holder, Declarator):
        is_temporary = (
            holder and holder.form is Form.CALL and holder.children[0].word in (*_MAPS, *_SETS, *_SEQUENCES)
        )
        return "list" if is_temporary else None
    if holder.marks.endswith("[]"):
        return "array" if holder.syntax.follows(holder.syntax.after(holder.word_span.end) + 1, "]") else None
    kind = holder.declaration.type.word if holder.declaration.type else ""
    return kind if kind in (*_MAPS, *_SETS, *_SEQUENCES) else None


def ignores_positions(facts: Facts, entry: Node, missing: Node) -> Answer:
    """Whether all the code that reads the list does the same without an entry, but for that entry."""
    entries = entry.parent
    assert entries and entries.parent
    if entries.role == "range":
        return _walk_is_free(facts, entries.parent, None)
    if not isinstance(holder := entries.parent, Declarator):
        return unknown("what reads the list could not be followed", entries)
    if "extern" in holder.declaration.specifiers:
        return unknown("code outside the tree may read the list", holder)
    kind, key = _kind_of(entries), entry.children[0] if entry.children else entry
    if key.form is Form.INDEX and entry.form is Form.ASSIGN:  # `[key] = value` keeps the others in place.
        return YES if key.holds(missing) else no("the entry would be left empty", entry)
    is_keyed = kind in _MAPS and key.holds(missing)
    return every(
        _reads_freely(facts, name, holder, kind in _MAPS, is_keyed) for name in facts.symbols.names_of(holder)
    )


def _reads_freely(facts: Facts, name: Node, holder: Declarator, is_map: bool, is_keyed: bool) -> Answer:
    """`is_keyed`: the missing value is the entry's key, so no lookup can ask for it."""
    node = name.parent if name.parent and name.parent.form is Form.MEMBER and not name.next else name
    node, parent = node.grouped, node.grouped.parent
    assert parent
    if any(
        each.form is Form.CALL and each.children[0].op in ("static_assert", "_Static_assert")
        for each in node.ancestors()
    ):
        return no("the length of the list is asserted", node)
    if measure := _measure_of(facts, node):
        return _only_bounds_loops(facts, measure)
    if node.role == "range":
        return _walk_is_free(facts, parent, None)
    method = (
        parent.children[-1].op if parent.form is Form.MEMBER else "at" if parent.form is Form.INDEX else ""
    )
    if method == "size" and parent.parent:
        return _only_bounds_loops(facts, parent.parent)
    if method in _HARMLESS:
        return YES if method != "find" or is_keyed else _miss_is_tested(parent)
    if method == "at" and is_map:
        return YES if is_keyed else no("a lookup counts on every entry being there", node)
    if method == "at" and (index := _index_in(parent)):
        return _counts_through(facts, index, holder)
    search = next(
        (each for each in node.ancestors() if each.form is Form.CALL and each.children[0].word in _SEARCHES),
        None,
    )
    is_bound = method in ("begin", "cbegin") or (
        argument_of(node) and parent.children[0].word in ("begin", "end")
    )
    if search and is_bound:
        return _stays_an_entry(search)
    return unknown("the list is passed on, with its positions", node)


def _measure_of(facts: Facts, node: Node) -> Node | None:
    """The `sizeof`, or the like, of which it is the operand."""
    if size := node.around(Form.UNEVALUATED):
        return size
    call = argument_of(node)
    if call and (bodies := facts.symbols.macros_at(call)):
        names = (name for body in bodies for name in body.names_for(node))
        return call if all(name.around(Form.UNEVALUATED) for name in names) else None
    return call if call and call.children[0].op in ("std::size", "std::ssize") else None


def _only_bounds_loops(facts: Facts, measure: Node) -> Answer:
    for node in consumers(facts.symbols, [measure]):
        parent = node.parent or node
        if parent.is_a(Form.BINARY, "/", "-"):
            if not (answer := _only_bounds_loops(facts, parent)):
                return answer
        elif not any(
            each.role == "test" and each.parent and each.parent.form in LOOPS for each in node.ancestors()
        ):
            return no("the code counts on the length of the list", node)
    return YES


def _index_in(access: Node) -> Node | None:
    holder = access if access.form is Form.INDEX else access.parent
    return holder.children[1] if holder and len(holder.children) == 2 else None


def _results_of(call: Node) -> list[Node]:
    holder = call.grouped.parent
    return list(names_of(holder)) if isinstance(holder, Declarator) else [call]


def _miss_is_tested(method: Node) -> Answer:
    results = _results_of(method.parent or method)
    is_tested = any(each.parent and each.parent.is_a(Form.BINARY, "==", "!=") for each in results)
    return YES if is_tested else no("a lookup counts on every entry being there", method)


def _stays_an_entry(search: Node) -> Answer:
    """`find(...) - begin` is a position."""
    leak = next(
        (
            each
            for each in _results_of(search)
            if each.parent and (each.parent.op == "-" or argument_of(each))
        ),
        None,
    )
    return no(_POSITION, leak) if leak else YES


def _counts_through(facts: Facts, index: Node, holder: Declarator) -> Answer:
    """Whether the index counts a loop that stops at the list's own end, and serves nothing else."""
    counter = local_of(index.bare)
    loops = (each for each in index.ancestors() if each.form is Form.FOR)
    loop = next(
        (
            each
            for each in loops
            if counter and any(step.holds(name) for step in each.parts("step") for name in names_of(counter))
        ),
        None,
    )
    test = loop.part("test") if loop else None
    if not counter or not loop or not test or not _follows_list(facts, test, holder, 0):
        return no(_POSITION, index)
    for name in names_of(counter):
        parent = name.parent
        is_in_header = loop.holds(name) and not any(body.holds(name) for body in loop.parts("body"))
        is_index = (
            parent is not None
            and holder.word in parent.children[0].text
            and parent.form in (Form.INDEX, Form.CALL)
        )
        if not is_in_header and not is_index:
            return no(_POSITION, name)
    return _walk_is_free(facts, loop, counter)


def _follows_list(facts: Facts, bound: Node, holder: Declarator, depth: int) -> bool:
    """Whether it names the list, itself or through a constant or a macro."""
    for name in (each for each in bound.walk() if each.form is Form.NAME):
        if name.word == holder.word:
            return True
        local = local_of(name)
        declared = (
            [local]
            if local
            else [
                its for each in facts.symbols.declarations(name.source, name.word) for its in each.declarators
            ]
        )
        values = [*(each.value for each in declared), *(body.root for body in facts.symbols.macros_at(name))]
        if depth < 2 and any(value and _follows_list(facts, value, holder, depth + 1) for value in values):
            return True
    return False


def _walk_is_free(facts: Facts, loop: Node, counter: Declarator | None) -> Answer:
    """Whether no round of a loop leaves anything for the next, as `out[n++] = x` and `v.push_back(x)` do."""
    body = loop.part("body")
    if body and (header := _header_over(body)):
        return no("the loop over the list prints columns, and their header is fixed", header)
    for node in body.walk(Form.UNEVALUATED) if body else ():
        if (
            has_effect(node)
            and node.form is not Form.BLOCK
            and not _ends_walk(node, loop)
            and _carries_over(facts, node, loop)
        ):
            return unknown("what the loop over the list leaves behind may depend on its positions", node)
    return YES


def _header_over(body: Node) -> Node | None:
    """Where each round prints a separator and no line end: a text in the file that has such columns."""
    printed = "".join(each.written for each in body.walk() if _is_text(each))
    separators = [each for each in _SEPARATORS if each in printed]
    ends_line = "\\n" in printed or any(each.word in ("endl", "puts", "println") for each in body.walk())
    if not separators or ends_line:
        return None
    texts = (each for each in [*body.ancestors()][-1].walk() if _is_text(each) and not body.holds(each))
    for text in texts:
        columns = max((text.written.split(each) for each in separators), key=len)
        named = [
            each for each in columns if "%" not in each and any(map(str.isalpha, each.replace("\\n", "")))
        ]
        if len(named) > (2 if " " in text.written else 1):  # A sentence may have a comma too.
            return text
    return None


def _is_text(node: Node) -> bool:
    return node.is_a(Form.LITERAL, '"', "'")


def _ends_walk(node: Node, loop: Node) -> bool:
    """A search may keep what it has found."""
    block = node.statement.parent if node.statement else None
    last = block.children[-1] if block and block.form is Form.BLOCK and loop.holds(block) else node.statement
    return last is not None and last.is_a(Form.JUMP, "return", "break", "goto")


def _is_scratch(variable: Node, value: Node, loop: Node) -> bool:
    """It gets a status or a constant, or else only the same round reads it."""
    if variable.form is not Form.NAME:
        return False
    if is_toolkit_call(value) or value.form is Form.LITERAL or value.op in ("true", "false"):
        return True
    local = local_of(variable)
    later = [name for name in names_of(local) if name.start >= loop.start] if local else []
    return (
        bool(later) and later[0] is variable and all(loop.holds(it) and not value.holds(it) for it in later)
    )


def _carries_over(facts: Facts, effect: Node, loop: Node) -> bool:
    def is_outer(node: Node) -> bool:
        first = next((each for each in node.walk() if each.form is Form.NAME), None)
        local = local_of(first) if first else None
        return not local or not loop.holds(local) or "static" in local.declaration.specifiers

    if effect.form is not Form.CALL:
        is_replaced = effect.is_a(Form.ASSIGN, "=") and _is_scratch(
            effect.children[0], effect.children[1], loop
        )
        return (
            not effect.is_a(Form.UNARY, "throw")
            and not is_replaced
            and (not effect.children or is_outer(effect.children[0]))
        )
    called = effect.children[0]
    if called.form is Form.MEMBER:
        is_for_effect = effect.parent is not None and effect.parent.form is Form.EXPRESSION
        return is_for_effect and is_outer(called)
    if conventions.is_output(called.word):
        return False
    bodies = [each.body for each in facts.symbols.functions(effect) if each.body]
    bodies += (each.root for each in facts.symbols.macros_at(effect))
    counting = (
        node
        for body in bodies
        for node in body.walk()
        if node.op in ("++", "+=", "push_back", "emplace_back")
    )
    return any(node.form is Form.NAME or not local_of(node.children[0]) for node in counting)


def list_macro_ignores_positions(facts: Facts, entry: Node, expansion: Node) -> Answer:
    """The same for one expansion of a macro that lists `X(a) X(b)`. Labels and tests have no positions."""
    word = entry.children[0].op
    given = (
        its for body in facts.symbols.macros_at(expansion) for its in body.bound(expansion).get(word, ())
    )
    bodies = facts.symbols.macros(expansion.source, next((each.op for each in given), word))
    defined = [
        body for body in bodies if body.root.source is expansion.source and body.root.start < expansion.start
    ]
    firsts = [body.root.children[:1] for body in defined[-1:] or bodies]
    if firsts and all(first and first[0].form in (Form.CASE, Form.IF) for first in firsts):
        return YES
    listed = expansion if expansion.parent and expansion.parent.form is Form.LIST else None
    if listed and listed.parent and _kind_of(listed.parent):
        return ignores_positions(facts, listed, listed)
    statements = [
        part for first in firsts for each in first for part in each.children if each.form is Form.EXPRESSION
    ]
    if statements and all(
        part.form is Form.CALL
        and (name := part.callee)
        and call_by(name)
        and expansion.statement
        and "++" not in part.text
        for part in statements
    ):
        return YES
    return unknown("what an expansion of the list makes of its positions is not known", expansion)
