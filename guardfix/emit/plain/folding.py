"""Works a constant that a fallback writes into the expression around it: `a || false` is `a`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from guardfix.catalog import buildsets
from guardfix.catalog.availability import any_of
from guardfix.catalog.macros import LIBRARIES
from guardfix.cpp.nodes import Form, Node
from guardfix.emit.plain.branches import without_dead_branches
from guardfix.emit.plain.dropping import Change, Dropping, keeping
from guardfix.emit.plain.rewriting import Rewriting
from guardfix.facts.evaluation import gives_bool, has_type_of_choice, is_condition, only_reads
from guardfix.fallbacks.snippets import boolean, sequence, snippet
from guardfix.remedies.remedy import Extent, Rewrite

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TRUTH |= {each.success: False for each in LIBRARIES.values() if each.success}
_TRUTH |= {each.not_supported: True for each in LIBRARIES.values() if each.not_supported}
_OPERATIONS = (Form.GROUP, Form.UNARY, Form.BINARY, Form.CHOICE)


def fold_constants(rewriting: Rewriting, rewrites: Iterable[Rewrite]) -> None:
    """Those of one expression, or of one chain of `else if`, are folded together."""
    groups: dict[Node, dict[Rewrite, Node]] = defaultdict(dict)
    for rewrite in rewrites:
        if rewrite.text in _TRUTH and (node := rewriting.node_of(rewrite)):
            groups[_whole(node)][rewrite] = node
    for whole, constants in sorted(groups.items(), key=lambda group: group[0].start):
        standing = set(rewriting.inside(whole))
        if standing.issuperset(constants):
            _fold(rewriting, whole, constants)


def _whole(node: Node) -> Node:
    while node.parent and node.parent.form in _OPERATIONS:
        node = node.parent
    is_test = node.role == "test" and node.parent and node.parent.form in (Form.IF, Form.WHILE)
    return node.parent if is_test and node.parent else node


def _fold(rewriting: Rewriting, whole: Node, constants: dict[Rewrite, Node]) -> None:
    """Each set of builds that has the same constants gets its own changes."""
    masks = dict.fromkeys(rewrite.builds for rewrite in constants)
    made: dict[Rewrite, dict[Change, int]] = {rewrite: defaultdict(int) for rewrite in constants}
    dropping = Dropping(rewriting, constants)
    for builds in buildsets.parted(any_of(masks), masks):
        live = {rewrite: node for rewrite, node in constants.items() if rewrite.builds & builds}
        changes = _Folding(rewriting, dropping, {node: it.text for it, node in live.items()}).changes(whole)
        for rewrite, node in live.items():
            own = [each for each in changes if each.span.covers(node.span)]
            others = [it for it in changes if not any(it.span.covers(each.span) for each in live.values())]
            for change in (*(own or [Change(node.span, rewrite.text, rewrite.extent)]), *others):
                made[rewrite][change] |= builds
    for old, its in made.items():
        new = [old._replace(**change._asdict(), builds=builds) for change, builds in its.items()]
        rewriting.replace(old, new)
    for cut in (new for old in made for new in rewriting.outcome(old) if not new.is_expression):
        dropping.take_along(cut)


class _Folding:
    """For one set of builds. It works upwards in a loop, since a chain of `||` is as deep as it is long."""

    def __init__(self, rewriting: Rewriting, dropping: Dropping, constants: dict[Node, str]) -> None:
        self._facts, self._dropping = rewriting.facts, dropping
        self._written, self._values = constants, dict(constants)
        self._language = rewriting.facts.program.language(next(iter(constants)).source.path)
        self._rewrites_in = rewriting.inside
        for node in sorted(constants, key=lambda each: each.start):
            while node.parent and (value := self._value_of(node.parent, node)):
                node = node.parent
                self._values[node] = value

    def changes(self, whole: Node) -> list[Change]:
        tops = [node for node in self._values if node.parent not in self._values]
        tests = {node: _TRUTH[self._values[node]] for node in tops if node.parent is whole}
        is_control = whole.form in (Form.IF, Form.WHILE)
        found = without_dead_branches(self._facts, self._dropping, whole, tests) if is_control else []
        for top in sorted(tops, key=lambda node: (node.parent or node).start - (node.parent or node).end):
            if not any(change.span.covers(top.span) for change in found):
                found += self._around(top)
        return found

    def _value_of(self, node: Node, known: Node) -> str | None:
        truth = _TRUTH[value := self._values[known]]
        if node.form is Form.GROUP and len(node.children) == 1:
            return value
        if node.is_a(Form.UNARY, "!"):
            return boolean(not truth, self._language)
        if node.form is not Form.BINARY:
            return None
        other = node.children[1 - known.position]
        second = self._values.get(other, other.bare.text)
        if (
            node.op in ("==", "!=")
            and second in _TRUTH
            and (value == second or not (truth and _TRUTH[second]))
        ):
            return boolean((truth == _TRUTH[second]) == (node.op == "=="), self._language)
        if node.op in ("&&", "||") and truth != (node.op == "||"):
            return boolean(_TRUTH[second], self._language) if other in self._values else None
        is_tested = is_condition(node) or (node.grouped.parent or node).is_a(Form.BINARY, "==", "!=")
        if node.op in ("&&", "||") or (node.op == "&" and value == "0" and is_tested):
            never_runs = other.position and node.op != "&"
            is_idle = never_runs or only_reads(self._facts.symbols, other)
            if other in self._values or (is_idle and self._dropping.allows(other)):
                return "0" if node.op == "&" else boolean(truth, self._language)
        return None

    def _around(self, top: Node) -> Iterator[Change]:
        """What becomes of a constant whose parent is none."""
        truth, parent = _TRUTH[self._values[top]], top.parent or top
        if parent.is_a(Form.BINARY, "&&", "||"):
            other = parent.children[1 - top.position]
            if truth != (parent.op == "||"):
                yield from self._without_term(parent, other)
                return
            if top.position and not self._rewrites_in(other) and not only_reads(self._facts.symbols, other):
                parts = [snippet("evaluate", expression=other.bare.written), boolean(truth, self._language)]
                yield Change(parent.span, sequence(parts), Extent.EXPRESSION)
                return
        elif parent.form is Form.CHOICE and not top.position and len(parent.children) == 3:
            kept, lost = parent.children[2 - truth], parent.children[1 + truth]
            if has_type_of_choice(kept, lost) and self._dropping.allows(lost):
                is_primary = kept.form in (Form.NAME, Form.LITERAL) and not kept.syntax.is_macro
                yield from keeping(parent.grouped if is_primary else parent, kept)
                return
        if top.bare not in self._written:
            yield Change(top.span, self._values[top], Extent.EXPRESSION)

    def _without_term(self, operation: Node, kept: Node) -> Iterator[Change]:
        """`count && true` is 0 or 1, and `count` is not."""
        if not self._dropping.is_in_one_branch(operation):
            return
        if not is_condition(operation) and not gives_bool(self._facts.symbols, kept):
            if not self._rewrites_in(kept):
                text = snippet("truth_of", expression=kept.written, is_tight=kept.form is not Form.BINARY)
                yield Change(operation.span, text, Extent.EXPRESSION)
            return
        # Clang warns of `if ((a == b))`.
        is_all = operation.role == "test" or (operation.parent or operation).form is Form.GROUP
        yield from keeping(operation, kept.bare if is_all and kept.bare.op in ("==", "!=") else kept)
