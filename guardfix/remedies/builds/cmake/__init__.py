"""Guards in CMake files. The releases that fail get a statement of their own, and the others keep theirs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from operator import is_not

from guardfix.builds.cmake.alternatives import union
from guardfix.builds.cmake.files import CMakeFiles
from guardfix.builds.cmake.syntax import CMakeStatement
from guardfix.builds.cmake.targets import CMakeDetail
from guardfix.builds.cmake.toolkit import FIND_CUDA, INCLUDE_FOLDERS, LANGUAGE, NAMES_NVCC
from guardfix.builds.commands import Objection, Tool
from guardfix.builds.targets import number_of
from guardfix.cpp.text import readable
from guardfix.files.tree import Tree
from guardfix.model import Edit, Release
from guardfix.remedies.builds import Mend, Run, is_retired
from guardfix.remedies.builds.cmake.layout import CMakeLayout
from guardfix.remedies.builds.cmake.respelling import NotWritten, respelled
from guardfix.remedies.builds.cmake.versions import PROBED, bounds, version_at, version_test, wanted_versions
from guardfix.rules import registry
from guardfix.rules.builds.faults import BuildFault

_CHOOSES_COMPILER = re.compile(
    r"CMAKE_CUDA_COMPILER|CUDA_TOOLKIT_ROOT_DIR|CUDA_NVCC_EXECUTABLE|ENV\{(?:CUDA(?!ARCHS)|PATH)\w*\}"
)
_NAMES_ITS_TARGET = re.compile(r"(?:_|cuda_|python3?_|pybind11_|nanobind_)?add_(?:library|executable|module)")
_VERSION_HEADERS = ("thrust/version.h", "cub/version.cuh")
_DETECTS = "cuda_detect_installed_gpus"
_Faults = Sequence[BuildFault]
_Block = dict[CMakeStatement, list[BuildFault]]  # Statements that share a guard.


def mend(tree: Tree, faults: _Faults) -> Iterator[Mend]:
    mender = _Mender(tree, faults[0].objections[0].command.detail.files)
    written: dict[CMakeStatement, list[BuildFault]] = defaultdict(list)
    for fault in faults:
        first = fault.objections[0]
        if first.words or first.command.detail.statement.name == "find_path":
            written[mender.statement_of(first)].append(fault)
        else:
            yield mender.add(fault)
    for block in mender.blocks(written):
        yield mender.change({statement: written[statement] for statement in block})


class _Mender:
    def __init__(self, tree: Tree, files: CMakeFiles) -> None:
        self._tree, self._files = tree, files
        self._choices: dict[str, dict[CMakeStatement | None, int]] = {}  # For each build.
        self._probes: dict[tuple[str, str], list[tuple[CMakeStatement, Edit]]] = defaultdict(list)
        self._layout = cache(lambda path: CMakeLayout(path, tree.data(path) or b"", self._statements(path)))

    def _statements(self, path: str) -> list[CMakeStatement]:
        file = self._files.get(path)
        return file.statements if file else []

    def statement_of(self, objection: Objection) -> CMakeStatement:
        word = objection.word
        return self._files.place(self._files.bases[word.path] + word.statement)[0]

    def blocks(self, written: dict[CMakeStatement, list[BuildFault]]) -> list[list[CMakeStatement]]:
        """Neighbours that add to one list share a guard."""
        found: list[list[CMakeStatement]] = []
        for statement in sorted(written, key=lambda each: (each.path, each.start)):
            last, layout = found[-1][-1] if found else None, self._layout(statement.path)
            if (
                last
                and (last.path, last.name) == (statement.path, statement.name)
                and statement.name in ("set", "list", "string", "target_compile_options")
                and [each.text for each in last.arguments[:1]]
                == [each.text for each in statement.arguments[:1]]
                and not layout.text[layout.line_end(last.end) : statement.start].strip()
                and {fault.finding.rule for fault in (*written[last], *written[statement])}
                != {registry.OLD_STANDARD}
            ):
                found[-1].append(statement)
            else:
                found.append([statement])
        return found

    def add(self, fault: BuildFault) -> Mend:
        """Gives a target what it lacks."""
        objections, first = fault.objections, fault.objections[0]
        detail: CMakeDetail = first.command.detail
        statement, layout = detail.statement, self._layout(detail.statement.path)
        version, option = version_at(statement, objections, layout.text), " ".join(first.instead or ())
        target = statement.arguments[0].text if statement.arguments else ""
        is_before = detail.is_find_cuda and first.command.tool is Tool.NVCC
        if first.rule == registry.CCCL_FOLDER:
            body = layout.own("cccl_folder", target=target, folders=INCLUDE_FOLDERS[version or LANGUAGE])
        else:
            template = "find_cuda_options" if is_before else "options"
            body = layout.own(
                template, target=target, option=option, is_for_all=first.command.tool is Tool.HOST
            )
        text = layout.choice([(self._test(version or LANGUAGE, objections), body)])
        if not version or not (is_before or _NAMES_ITS_TARGET.fullmatch(statement.name)):
            return _by_hand(
                [fault], "the toolkit's version or the target is not known here; where both are", text
            )
        return Mend(
            (fault,), (layout.before(statement, text) if is_before else layout.after(statement, text),)
        )

    def change(self, block: _Block) -> Mend:
        statement, faults = next(iter(block)), [fault for its in block.values() for fault in its]
        objections, layout = (
            [each for fault in faults for each in fault.objections],
            self._layout(statement.path),
        )
        with suppress(NotWritten):
            if plain := self._unguarded(block):
                return Mend(tuple(faults), plain)
        version, probe = version_at(statement, objections, layout.text), None
        if not version and (late := self._after_finding(statement, faults)):
            return late
        if not version and (
            probe := self._own_probe(statement, objections) or self._probe(statement, objections)
        ):
            version = PROBED
        try:
            edits = self._guarded(block, version or (*wanted_versions(objections[0]), LANGUAGE)[0])
        except NotWritten:
            test = self._test(version or LANGUAGE, objections)
            return Mend(
                tuple(faults),
                (),
                f"the flag is put together from parts; under if({test}): {faults[0].advice}",
            )
        if not version:
            text = edits[0].text.decode("latin-1")
            return _by_hand(faults, "the toolkit's version is not known here; where it is", text)
        edits += self._version_lines(statement.path) if statement.name == "find_path" else ()
        return Mend(tuple(faults), (*edits, *filter(None, [probe])))

    def _version_lines(self, path: str) -> Iterator[Edit]:
        """The line that a find module reads from Thrust's or CUB's version header now ends in a comment."""
        layout = self._layout(path)
        for statement in self._statements(path):
            words = [each.text for each in statement.arguments]
            if (
                statement.name == "file"
                and words[:1] == ["STRINGS"]
                and words[2:]
                and words[1].endswith(_VERSION_HEADERS)
            ):
                yield layout.after(
                    statement, layout.own("without_comments", name=words[2], value=f"${{{words[2]}}}")
                )

    def _test(self, version: str, objections: Sequence[Objection], spans: Sequence[Run] = ()) -> str:
        spans = spans or bounds(objections, self._tree.settings.releases)
        return version_test(version, spans, objections[0].command.detail.minimum)

    def _is_retired(self, block: _Block) -> bool:
        """Whether no release of the range takes it as it is, and the oldest only for old architectures."""
        by_release, releases = _by_release(block), self._tree.settings.releases
        is_all = len(by_release) == len(releases) and not _is_common(block)
        is_all &= not self._tree.settings.guards_only
        return is_all and all(is_retired(each) for its in by_release[releases[0]].values() for each in its)

    def _unguarded(self, block: _Block) -> tuple[Edit, ...]:
        """The statements as all releases need them, if they agree."""
        if not self._is_retired(block):
            return ()
        layout, edits = self._layout(next(iter(block)).path), []
        for statement in block:
            found = (its[statement] for its in _by_release(block).values())
            text, *others = {respelled(statement, its) if its else statement.text for its in found}
            if others:
                return ()
            edits.append(layout.rewritten(statement, text))
        return tuple(edits)

    def _guarded(self, block: _Block, version: str) -> list[Edit]:
        first, last = next(iter(block)), next(reversed(block))
        layout, by_release, is_common = self._layout(first.path), _by_release(block), _is_common(block)
        variants: dict[str, list[Objection]] = defaultdict(list)
        for release in sorted(by_release, reverse=True):
            its = by_release[release]
            texts = (self._variant(each, its[each], is_common) for each in block)
            variants["\n".join(filter(None, texts))] += (each for some in its.values() for each in some)
        oldest = variants.popitem()[0] if len(variants) > 1 and self._is_retired(block) else None
        releases, details = (
            self._tree.settings.releases,
            (o.command.detail for f in block[first] for o in f.objections),
        )
        present = union(each.known[first].releases if first in each.known else -1 for each in details)
        absent = [
            release for at, release in enumerate(releases) if not present >> at & 1
        ]  # They never run it.
        cases, taken = [], None  # The tests above took every release from `taken` on.
        for text, objections in variants.items():
            spans = bounds(objections, releases, absent)
            absent = [
                it
                for it in absent
                if not any((since or it) <= it and (not before or it < before) for since, before in spans)
            ]
            if spans[-1].before == taken and (text or not taken):
                spans[-1], taken = (
                    spans[-1]._replace(before=None if spans[-1].since else taken),
                    spans[-1].since if text else None,
                )
            cases.append((self._test(version, objections, spans), text))
        end = layout.line_end(last.end)
        if is_common:
            also = layout.own("is_common_list", name=first.arguments[0].text, is_plain=first.name == _DETECTS)
            return [
                layout.after(first, layout.choice([(f"{test} AND {also}", text) for test, text in cases]))
            ]
        if first.name == "foreach":
            name, values = self._loop_values(first, first.text)
            guard = layout.choice(cases, oldest or layout.own("set", name=name, value=values))
            loop = f"${{{name}}}".join(first.text.rsplit(values, 1))
            return [layout.replacing(first.start, first.end, f"{guard}\n{layout.lifted(loop, first.start)}")]
        if first.name in ("if", "while", "function", "macro", "project"):
            raise NotWritten
        original = layout.lifted(layout.text[first.start : end], first.start) if oldest is None else oldest
        if empty := [test for test, text in cases if not text]:  # No branch stays empty.
            cases = [case for case in cases if case[1]]
            cases += [(" AND ".join(map(_negated, empty)), original)] * bool(original)
            original = ""
        return [layout.replacing(first.start, end, layout.choice(cases, original))]

    def _variant(self, statement: CMakeStatement, objections: Sequence[Objection], is_common: bool) -> str:
        layout = self._layout(statement.path)
        if is_common:
            numbers = "|".join(map(str, sorted({number_of(each.symbol) for each in objections})))
            name = statement.arguments[0].text
            if statement.name == _DETECTS:
                dotted = "|".join(f"{each[:-1]}[.]{each[-1]}" for each in numbers.split("|"))
                return layout.own("without_numbers", numbers=dotted, name=name, value=f"${{{name}}}")
            has_readable = any("arch=compute_" not in each.word.text for each in objections)
            return layout.own(
                "without_flags", numbers=numbers, name=name, value=f"${{{name}}}", has_readable=has_readable
            )
        text = respelled(statement, objections) if objections else statement.text
        if statement.name == "foreach":
            name, values = self._loop_values(statement, text)
            text = layout.own("set", name=name, value=values)
        return layout.lifted(text, statement.start)

    def _loop_values(self, statement: CMakeStatement, text: str) -> tuple[str, str]:
        """A name for the list that a foreach has written out, and that list."""
        match = re.fullmatch(r"(?s)\w+\s*\(\s*(\w+)\s*(?:IN\s.*?ITEMS\s)?\s*(.*?)\s*\)", text)
        if not match or "#" in text:
            raise NotWritten
        name = match[1] + ("_VALUES" if match[1].isupper() else "_values")
        while name in self._layout(statement.path).text:
            name += "_"
        return name, match[2]

    def _after_finding(self, statement: CMakeStatement, faults: _Faults) -> Mend | None:
        """An early standard is raised where the toolkit is found, so a build without CUDA keeps it."""
        objections = [each for fault in faults for each in fault.objections]
        first, wanted = objections[0], wanted_versions(objections[0])
        finder = next((each for each in first.command.detail.finders if each.version in wanted), None)
        if any(each.rule != registry.OLD_STANDARD for each in objections):
            return None
        origin = self._files.bases[statement.path] + first.word.start
        names = {name: value for name, value in finder.standards if origin in value.origins} if finder else {}
        if len(names) > 1 and all(re.search("(?i)cuda|nvcc", name) for name in names):
            return None  # One test where it is written is shorter, and only CUDA reads these.
        if not finder or not names:
            return Mend(tuple(faults), (), f"the toolkit's version is not known here; {faults[0].advice}")
        layout, test = self._layout(finder.statement.path), self._test(finder.version, objections)
        old, cases = first.symbol.rpartition("=")[2], defaultdict(list)
        for name, value in names.items():
            if value.text.isdigit():
                cases[f"{test} AND {name} EQUAL {value.text}"].append(layout.own("set", name=name, value=17))
            else:
                cases[test].append(
                    layout.own("replace", old=old, new=f"{old[:-2]}17", name=name, value=f"${{{name}}}")
                )
        text = "\n".join(layout.choice([(test, "\n".join(bodies))]) for test, bodies in cases.items())
        return Mend(tuple(faults), (layout.after(finder.statement, text),))

    def _own_probe(self, statement: CMakeStatement, objections: Sequence[Objection]) -> Edit | None:
        """Asks the nvcc that custom commands run, if the same file has searched for it by then."""
        arguments = (a.text for each in objections for a in each.command.detail.statement.arguments)
        programs, file = set(filter(NAMES_NVCC.search, arguments)), self._files.get(statement.path)
        is_custom = all(each.command.detail.statement.name.startswith("add_custom_") for each in objections)
        if not is_custom or len(programs) != 1 or not file:
            return None
        nvcc = programs.pop()
        setters = [
            each for each in file.statements if each.arguments and f"${{{each.arguments[0].text}}}" == nvcc
        ]
        searches = [each for each in setters if each.name in ("find_program", "set")]
        if not searches or searches[-1].start > statement.start or searches[-1] not in file.body:
            return None
        layout = self._layout(statement.path)
        return layout.after(searches[-1], layout.own("probe", nvcc=nvcc, is_find_cuda=False))

    def _probe(self, statement: CMakeStatement, objections: Sequence[Objection]) -> Edit | None:
        """Asks nvcc itself, if the build finds it later and does not choose it in between."""
        detail: CMakeDetail = objections[0].command.detail
        wanted = wanted_versions(objections[0])
        finder = next((each for each in detail.finders if each.version in wanted), None)
        if (
            not finder
            or finder.version not in (LANGUAGE, FIND_CUDA)
            or not (file := self._files.get(statement.path))
        ):
            return None
        outermost = file.body[bisect_right(file.body, statement.start, key=lambda each: each.start) - 1]
        if (script := objections[0].command.script) not in self._choices:
            self._choices[script] = _choices_before(detail.known)
        choices = self._choices[script]
        placed = self._probes[script, finder.version]
        for place, probe in placed:  # One that has run by then serves this guard too.
            if place.path in (script, statement.path) and place in takewhile(
                partial(is_not, statement), choices
            ):
                return probe
        for place in (outermost, statement):
            if choices.get(place, 0) >= choices[finder.statement if place in choices else None]:
                layout = self._layout(place.path)
                probe = layout.above(
                    place, layout.own("probe", nvcc="", is_find_cuda=finder.version == FIND_CUDA)
                )
                placed += [(place, probe)] * (place is outermost)
                return probe
        return None


def _negated(test: str) -> str:
    is_simple = " AND " not in test and " OR " not in test
    return f"NOT {test}".removeprefix("NOT NOT ") if is_simple else f"NOT ({test})"


def _by_release(block: _Block) -> dict[Release, dict[CMakeStatement, list[Objection]]]:
    found: dict[Release, dict[CMakeStatement, list[Objection]]] = defaultdict(lambda: defaultdict(list))
    for statement, faults in block.items():
        for each in (each for fault in faults for each in fault.objections):
            found[each.release][statement].append(each)
    return found


def _is_common(block: _Block) -> bool:
    """Whether the architectures are from CMake's own list."""
    first = next(iter(block))
    is_made = all(each.word.start == first.start for fault in block[first] for each in fault.objections)
    return is_made and first.name in ("cuda_select_nvcc_arch_flags", _DETECTS)


def _choices_before(order: Iterable[CMakeStatement]) -> dict[CMakeStatement | None, int]:
    """How many statements choose the compiler before each. None stands for the end."""
    found: dict[CMakeStatement | None, int] = {}
    count = 0
    for each in order:
        found[each] = count
        count += each.name == "set" and any(_CHOOSES_COMPILER.fullmatch(a.text) for a in each.arguments[:1])
    return found | {None: count}


def _by_hand(faults: _Faults, why: str, text: str) -> Mend:
    return Mend(tuple(faults), (), f"{why}, write: {readable(' '.join(text.split()))}")
