"""What has been switched off for one use so far, and which places are still to be dealt with."""

from collections import deque
from collections.abc import Iterable, Iterator

from guardfix.catalog import buildsets
from guardfix.cpp.nodes import Node
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import Source
from guardfix.facts.code import line_count
from guardfix.facts.expansions import Place
from guardfix.fallbacks.sites import Polyfill
from guardfix.model import Safety
from guardfix.model.reach import both, ever, options_for
from guardfix.remedies.context import UseContext
from guardfix.remedies.pervasive import MOST_FILES, MOST_LINES, MOST_REGIONS, too_wide
from guardfix.remedies.remedy import NEVER_TAKEN, Extent, Remedy, Rewrite, Supply, switching_off
from guardfix.remedies.switch_off.regions import widened

_MOST_OUTCOMES_TOLD = 2


class Removal:
    def __init__(self, context: UseContext) -> None:
        use, selected = context.use, context.program.selected
        self.context, self.facts, self.use = context, context.facts, use
        self.failing = both(options_for(use.failing), buildsets.whole_releases(ever(use.failing)))
        reached = buildsets.whole_releases(ever(use.reach) & buildsets.CUDA)
        self._builds = use.gap & (reached | ~buildsets.whole_releases(selected))
        self._rewrites: list[Rewrite] = []
        self._supplies: list[Supply] = []
        self._pending: deque[tuple[Iterable[Node], bool]] = deque()
        self._outcomes: dict[str, None] = {}
        self._safety = switching_off(use)
        self.absent: list[str] = []  # Names that must stay missing, for an arm that is never taken.

    def needs(self) -> Iterator[tuple[Node, bool]]:
        """Each place that is still there at its turn, and whether it names a variable that is gone."""
        seen = {self.context.name}
        yield self.context.name, False
        while self._pending:
            nodes, is_variable = self._pending.popleft()
            for node in nodes:
                if node not in seen and not self.covers(node) and self._is_compiled(node):
                    seen.add(node)
                    yield node, is_variable

    def follow(self, nodes: Iterable[Node], is_variable: bool = False) -> None:
        """They are only looked for at their turn, which never comes if the walk fails before."""
        self._pending.append((nodes, is_variable))

    def _is_compiled(self, node: Node) -> bool:
        """By a failing build, after all that other remedies remove."""
        place = Place(node.source, node.at if node.op.isidentifier() else node.start)
        is_live = both(self.facts.program.reach_at(*place), self.failing)
        return bool(is_live) and not self.context.licence.is_gone(place)

    def covers(self, node: Node) -> bool:
        return any(each.source is node.source and each.span.covers(node.span) for each in self._rewrites)

    def add(self, source: Source, span: Span, text: str, extent: Extent) -> None:
        if extent is not Extent.FRAGMENT:
            span = widened(source, span)
        self._rewrites = [
            old for old in self._rewrites if old.source is not source or not span.covers(old.span)
        ]
        self._rewrites.append(Rewrite(source, span, text, self._builds, self.use, extent))
        lines = sum(line_count(rewrite.source, rewrite.span) for rewrite in self._rewrites)
        files = {rewrite.source for rewrite in self._rewrites}
        if len(self._rewrites) > MOST_REGIONS or lines > MOST_LINES or len(files) > MOST_FILES:
            raise too_wide(self.use)

    def supply(self, polyfill: Polyfill, source: Source, span: Span) -> None:
        self._supplies.append(Supply(polyfill, self._builds, self.use._replace(source=source, name=span)))

    def tell(self, outcome: str, safety: Safety = Safety.UNSUPPORTED) -> None:
        """Notes what the project's users will see."""
        self._outcomes[outcome] = None
        self._safety = max(self._safety, safety)

    @property
    def fails_in_every_pass(self) -> bool:
        """A declaration cannot go for one architecture only: the host and the others would still need it."""
        failing = ever(self.use.failing)
        releases = buildsets.whole_releases(failing)
        if not self.use.gap & buildsets.HOST & releases:
            return False
        devices = releases & self.facts.program.selected & buildsets.DEVICE
        return bool(failing & ~buildsets.DEVICE) or not devices & ~failing

    def remedy(self) -> Remedy:
        rewrites, absent = tuple(self._rewrites), tuple(self.absent)
        if not self._outcomes and all(rewrite.extent is Extent.STATEMENTS for rewrite in rewrites):
            return Remedy((self.use,), Safety.EXACT, NEVER_TAKEN, rewrites, absent=absent)
        told = list(self._outcomes)[:_MOST_OUTCOMES_TOLD] or ["nothing else uses it"]
        if len(self._outcomes) > len(told):
            told.append(f"{len(self._outcomes) - len(told)} more likewise")
        reason = f"Switches off the code that needs it: {'; '.join(told)}."
        return Remedy((self.use,), self._safety, reason, rewrites, tuple(self._supplies), absent=absent)
