"""Guards in Makefiles: each word that a release rejects is chosen, where it is written, by nvcc's release.

    SMS ?= $(if $(call nvcc_is,>= 13.0),,50 70) 75 80

So the rest of the file, and whatever overrides it, works as before.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from guardfix.builds.commands import Objection, Tool, Word
from guardfix.builds.make import note_stale_output
from guardfix.builds.make.evaluate import GUARD, Evaluation, Handed
from guardfix.builds.make.marks import plain, unquoted
from guardfix.builds.make.programs import TOOLKIT_ROOTS
from guardfix.builds.make.recipes import PRINTED, MakeSite, nvcc_as_written
from guardfix.builds.make.syntax import Arm, Assignment, Statement, Text, written_words
from guardfix.builds.make.variables import Event
from guardfix.builds.scripts.calls import script_text
from guardfix.builds.targets import nearest, number_of
from guardfix.catalog.releases import RELEASES
from guardfix.cpp.text import BOM
from guardfix.files.tree import Tree
from guardfix.model import Edit, Release
from guardfix.remedies.builds import Mend, build_text, is_retired, runs
from guardfix.remedies.builds.splices import NoGuard, is_too_new
from guardfix.rules import registry
from guardfix.rules.builds.faults import BuildFault

_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]")
_GAP = r"(?:[ \t]|\\\r?\n)"
_NAMES_RELEASE = re.compile(r"(?i)\A\w*(?:cuda|nvcc)\w*(?:major|ver)\w*\Z")  # Worth evaluating.
_REST_OF_PARAGRAPH = re.compile(r"(?:\w+[ \t]*[:?+]?=[^\n\\]*\n)+(?=\r?\n)")
_PROBE = re.compile(rf"\n{GUARD}\s*=")
_OTHER_MAKES = re.compile(r"\n(?i:!\s*if|\.if(?:n?def)?\b)")
_GNU_FUNCTION = re.compile(r"\$[({](?:shell|if|call|foreach|patsubst|wildcard|addprefix|filter) ")
_RUN_AUTOMAKE = ("configure.ac", "configure.in", "Makefile.am", "autogen.sh", "bootstrap", "bootstrap.sh")
_AUTOMAKE_ERRORS = re.compile(
    r"(?i)(?:AM_INIT_AUTOMAKE\([^)]*|(?:automake|autoreconf).*)-W(?:arnings=| )?\S*error"
)
_PRINTED_ADVICE = "a $(shell) hands these to nvcc; keep those that `nvcc --list-gpu-code` prints"


class _Choice(NamedTuple):
    """What some releases get in place of some bytes."""

    start: int
    end: int
    texts: dict[Release, str]
    is_too_new: bool
    is_retired: bool


def mend(tree: Tree, faults: Sequence[BuildFault]) -> Iterator[Mend]:
    by_path = defaultdict(list)
    for fault in faults:
        by_path[fault.finding.path].append(fault)
    for path, its in by_path.items():
        yield from map(_Makefile(tree, path, its).mend, its)


class _Makefile:
    def __init__(self, tree: Tree, path: str, faults: Sequence[BuildFault]) -> None:
        self._path, self._faults, self._releases = path, faults, tree.settings.releases
        self._text = (tree.data(path) or b"").decode("latin-1")
        self._probe: list[Edit] | None = [] if _PROBE.search(f"\n{self._text}") else None
        self._tree, self._is_for_others = tree, bool(_OTHER_MAKES.search(f"\n{self._text}"))
        self._is_portable = path.endswith(".am") and not _GNU_FUNCTION.search(self._text)

    def mend(self, fault: BuildFault) -> Mend:
        guards: list[Edit] = []
        if any(each.command.detail.wrapper == PRINTED for each in fault.objections):
            return Mend((fault,), (), f"{_PRINTED_ADVICE}: {fault.advice}")
        try:
            if fault.finding.rule == registry.CCCL_FOLDER:
                guards = [self._cccl_folder(fault.objections[0].word)]
            else:
                guards = list(map(self._guard, self._choices(fault.objections)))
            asks = any(GUARD.encode() in each.text for each in guards)
            if any(b"$(" in each.text for each in guards):
                self._require_gnu_make(fault.objections)
            if asks and all(wrappers := [each.command.detail.wrapper for each in fault.objections]):
                raise NoGuard(f"{wrappers[0]} gets the flags, and guardfix cannot tell which nvcc it runs")
            probe = self._probe_edits() if asks else []
        except NoGuard as why:
            lines = " and ".join(edit.text.decode("latin-1").strip() for edit in guards[:1])
            probe_line = _text("probe", nvcc="$(NVCC)").splitlines()[-1]
            hint = f"; in GNU Make, write {lines} with {probe_line}" if lines else ""
            return Mend((fault,), (), f"{why}: {fault.advice}{hint}")
        note_stale_output(self._tree, self._path)
        return Mend((fault,), (*probe, *guards))

    def _require_gnu_make(self, objections: Sequence[Objection]) -> None:
        """Only GNU Make expands nvcc's flags in an Automake file: systems with other makes lack nvcc."""
        word, is_nvccs = objections[0].word, all(each.command.tool is Tool.NVCC for each in objections)
        if self._is_for_others or (self._is_portable and not is_nvccs):
            raise NoGuard("the file is not written for GNU Make alone")
        if self._is_portable and _automake_refuses_functions(self._tree, self._path):
            raise NoGuard("Automake's -Werror refuses GNU Make's functions; add -Wno-portability")
        if re.search(r"\$\{[a-z-]+ [^}]*\Z", self._text[word.statement : word.start]):
            raise NoGuard("a function in braces would split the guard at its commas")

    def _choices(self, objections: Sequence[Objection]) -> list[_Choice]:
        texts: dict[tuple[int, int], dict[Release, str]] = defaultdict(dict)
        computed: dict[tuple[int, int], dict[Release, list[Objection]]] = defaultdict(
            lambda: defaultdict(list)
        )
        kinds: dict[tuple[int, int], tuple[bool, bool]] = {}
        for each in {(o.words or o.word, o.instead, o.release): o for o in objections}.values():
            if span := self._written_span(each):
                new = " ".join(each.instead or ())
                texts[span][each.release] = max(texts[span].get(each.release, ""), new, key=len)
            else:
                span = (each.word.start, each.word.end)
                computed[span][each.release].append(each)
            kinds[span] = is_too_new(each), is_retired(each)
        for span, by_release in computed.items():
            texts[span] = {release: self._part(its) for release, its in by_release.items()}
        choices: list[_Choice] = []
        for span in sorted(texts):
            choice, last = _Choice(*span, texts[span], *kinds[span]), choices[-1] if choices else None
            if (
                last
                and (last.texts.keys(), last.is_too_new) == (choice.texts.keys(), choice.is_too_new)
                and re.fullmatch(f"{_GAP}+", self._text[last.end : span[0]])
            ):  # Neighbours share a guard, which lists a stand-in once.
                both = {r: dict.fromkeys((last.texts[r], new)) for r, new in choice.texts.items()}
                joined = {release: " ".join(its).strip() for release, its in both.items()}
                choice = choice._replace(start=choices.pop().start, texts=joined)
            choices.append(choice)
        return choices

    def _written_span(self, objection: Objection) -> tuple[int, int] | None:
        """Where the words stand as they are, or where new ones go."""
        if not objection.words:
            return (self._place_for_flag(objection),) * 2
        first, last = objection.words[0], objection.words[-1]
        if first.path != self._path or not 0 <= last.end - first.start < 500:
            return self._option_span(objection)
        written = self._text[first.start : last.end]
        is_literal = unquoted(written).replace("\\", " ").split() == [word.text for word in objection.words]
        is_whole = written.count('"') % 2 == written.count("'") % 2 == 0 and written.count(
            ")"
        ) == written.count("(")
        return (first.start, last.end) if is_literal and is_whole else self._option_span(objection)

    def _option_span(self, objection: Objection) -> tuple[int, int] | None:
        """An option goes with its value, however that is computed."""
        if objection.rule != registry.REJECTED_OPTION:
            return None
        site: MakeSite = objection.command.detail
        origin = site.evaluation.origins(site.marked(objection.words[0]))[0]
        written = self._words_from(origin.start)[: len(objection.words)]
        if origin.path != self._path or len(written) < len(objection.words) or origin.text[0] != "-":
            raise NoGuard("the option is put together from several variables")
        return origin.start, written[-1].start + len(written[-1].raw)

    def _part(self, objections: Sequence[Objection]) -> str:
        """The new text for the part of a word that is written apart, such as the 50 of `sm_$(n)`."""
        first = objections[0]
        written, release = self._text[first.word.start : first.word.end], first.release
        if first.rule == registry.OLD_STANDARD and re.search(r"\d\d", written):
            return re.sub(r"\d\d", "17", written)
        if first.rule == registry.REMOVED_LIBRARY and "nvToolsExt" in written and first.instead:
            return written.replace("nvToolsExt", "dl")
        if first.rule != registry.REJECTED_ARCHITECTURE or not (
            found := re.search(r"\d+\.?\d[af]?", written)
        ):
            raise NoGuard("the flag is put together from several variables")
        number = nearest(number_of(first.symbol), release)
        spelled = f"{number // 10}.{number % 10}" if "." in found[0] else str(number)
        is_listed = any(each.command.detail.is_listed(each.word) for each in objections)
        if is_listed and not any(each.instead for each in objections):
            return ""
        new = written.replace(found[0], spelled)
        statement = self._text[first.word.statement : self._text.find("\n", first.word.statement) + 1 or None]
        return "" if is_listed and new in statement.split() else new

    def _place_for_flag(self, objection: Objection) -> int:
        """Right after the program, so that the user's own flags come later."""
        site: MakeSite = objection.command.detail
        if not site.recipe or site.headers:
            return objection.word.start
        text = nvcc_as_written(site.evaluation, site.recipe)
        word = site.evaluation.placed(text) if text and text.block else None
        if not word or word.path != self._path or "$(1)" in word.text:
            raise NoGuard("nvcc's command is put together elsewhere")
        return word.end

    def _words_from(self, start: int) -> list[Text]:
        line = re.match(r"[^\r\n#]*", self._text[start : start + 1000])
        return written_words(Text(line[0] if line else "", None, start, start))

    def _cccl_folder(self, headers: Word) -> Edit:
        """The folder only exists in the toolkits that need it."""
        words = self._words_from(headers.start)
        if not (option := re.match(r"-I|-isystem=?", words[0].raw)):
            raise NoGuard("the toolkit's include folder is put together from several variables")
        last = words[0] if words[0].raw != option[0] or len(words) == 1 else words[1]
        folder = unquoted(last.raw.removeprefix(option[0])).rstrip("/")
        if not folder:
            raise NoGuard("the toolkit's include folder is one of a list")
        end = last.start + len(last.raw)
        return self._edit(end, end, " " + _text("cccl_folder", option=option[0].rstrip("="), folder=folder))

    def _guard(self, choice: _Choice) -> Edit:
        """A guard stays open towards the releases that share the fault, and leaves the others alone."""
        among, text = self._releases, self._text[choice.start : choice.end]
        if choice.is_retired and len(choice.texts) == len(among) and not self._tree.settings.guards_only:
            text = choice.texts[among[0]]
            choice = choice._replace(texts={r: new for r, new in choice.texts.items() if new != text})
        if not text and not choice.texts:
            return self._edit(*left_out(self._text, choice.start, choice.end), "")
        for new, its in groupby(sorted(choice.texts), choice.texts.__getitem__):
            for since, before in runs(list(its), among):
                since = since or (None if choice.is_too_new else among[0])
                before = before or (RELEASES[RELEASES.index(among[-1]) + 1] if choice.is_too_new else None)
                later = (release for release in among if before and release >= before)
                if not choice.is_too_new and all(release in choice.texts for release in later):
                    before = None  # The guard around this one answers for them.
                tests = [_text(name, release=r) for name, r in (("since", since), ("before", before)) if r]
                if since and not since.minor and not before and self._own_major:
                    tests = [_text("since_major", name=self._own_major, major=since.major)]
                test = _text("both", first=tests[0], second=tests[1]) if tests[1:] else tests[0]
                text = _text("choice", test=test, new=new, old=text)
        if choice.start == choice.end:
            text = f"{text} " if self._text[choice.start - 1] in " \t=" else f" {text}"
        return self._edit(choice.start, choice.end, text)

    @cached_property
    def _own_major(self) -> str | None:
        """A variable that the file sets to nvcc's major release before any of the flags."""
        objections = [each for fault in self._faults for each in fault.objections]
        make: Evaluation = objections[0].command.detail.evaluation
        first_use = min(each.word.statement for each in objections)
        now = _assignments_before(
            make, {(word.path, word.start) for each in objections for word in each.words}
        )
        assigned = make.events(Event.ASSIGNED)
        # A stale Makefile.in is known by its lack of nvcc_is.
        for name, its in () if self._path.endswith(".am") else assigned:
            if not _NAMES_RELEASE.search(name) or [each for each, _ in assigned].count(name) > 1:
                continue
            place, reference = make.placed(its.name), f"$({name})"
            if place.path != self._path or place.start > first_use or not _is_unconditional(make, its):
                continue
            with suppress(NoGuard):
                if _as_it_will_be(make, reference, now) == reference and _holds_major(make, name):
                    return str(name)
        return None

    def _probe_edits(self) -> list[Edit]:
        """One definition serves all the guards of the file."""
        if self._probe is None:
            objections = [
                o for f in self._faults if f.finding.rule != registry.CCCL_FOLDER for o in f.objections
            ]
            sites = list({id(each.command.detail): each.command.detail for each in objections}.values())
            found = (self._nvcc(site) for site in sites)
            site, nvcc = next(
                ((s, text) for s, text in zip(sites, found, strict=False) if text), (sites[0], "")
            )
            make = site.evaluation
            nvcc = nvcc or (
                "$(NVCC)" if make.variables.get("NVCC") else _text("later_default", name="NVCC", value="nvcc")
            )
            while make.handed and self._path not in make.paths:
                make, nvcc = make.handed.caller, _for_the_caller(make, make.handed, nvcc)
            words = {(word.path, word.start) for each in objections for word in each.words}
            nvcc = _as_it_will_be(make, nvcc, _assignments_before(make, words))
            offset = self._place_for_probe(make, nvcc, min(each.word.statement for each in objections))
            newline = "\r\n" if "\r\n" in self._text[:4000] else "\n"
            above = self._text[:offset].removeprefix(BOM)
            # A paragraph of its own where it stands between two.
            gap = "\n" * (not above or above.endswith(("\n\n", "\n\r\n")))
            before = "\n" * (not gap and self._text.startswith(("\n", "\r\n"), offset))
            text = f"{before}{_text('probe', nvcc=nvcc)}\n{gap}".replace("\n", newline)
            self._probe = [self._edit(offset, offset, text, order=-1)]
        return self._probe

    @staticmethod
    def _nvcc(site: MakeSite) -> str:
        recipes = [site.recipe] if site.recipe else []
        recipes += (recipe for _, its in site.evaluation.rules for recipe in its)
        word = next(filter(None, (nvcc_as_written(site.evaluation, each) for each in recipes)), None)
        if word:
            return re.sub("[^\x00-\xff]", "", word.raw)
        roots = (name for name, _ in site.evaluation.events(Event.ASSIGNED) if name in TOOLKIT_ROOTS)
        return (
            ""
            if site.evaluation.variables.get("NVCC")
            else next((f"$({name})/bin/nvcc" for name in roots), "")
        )

    def _place_for_probe(self, make: Evaluation, nvcc: str, first_use: int) -> int:
        """After the line that names nvcc if that comes first, or else after the opening comment."""
        names = _REFERENCE.findall(nvcc)
        for each in reversed(_statements(make, self._path)):
            if isinstance(each, Assignment) and each.name.raw in names:
                end = self._text.find("\n", make.placed(each.value).end) + 1
                if (
                    make.placed(each.name).statement < first_use
                    and end <= first_use
                    and not self._text.startswith("endef", end)
                ):
                    rest = _REST_OF_PARAGRAPH.match(self._text, end, first_use)
                    return rest.end() if rest else end
        opening = re.match(rf"(?:{BOM})?(?:(?:#[^\n]*\n)+\r?\n)*", self._text)
        return opening.end() if opening else 0

    def _edit(self, start: int, end: int, text: str, order: int = 0) -> Edit:
        return Edit(self._path, start, end, order, text.encode("latin-1"))


def left_out(text: str, start: int, end: int) -> tuple[int, int]:
    """A word with one of the gaps beside it."""
    if gap := re.compile(rf"{_GAP}++(?=[^\s#])").match(text, end):
        return start, gap.end()
    return len(re.sub(rf"{_GAP}+\Z", "", text[:start])), end


def _automake_refuses_functions(tree: Tree, path: str) -> bool:
    files = (str(folder / name) for folder in PurePosixPath(path).parents for name in _RUN_AUTOMAKE)
    text = "\n".join(script_text(tree, each) for each in files if tree.exists(each))
    return bool(_AUTOMAKE_ERRORS.search(text)) and "no-portability" not in text


def _holds_major(make: Evaluation, name: str) -> bool:
    for at, release in enumerate(make.files.tree.settings.releases):
        alone = Evaluation(make.files, make.script, 1 << at, {}, _is_never_wanted, make.handed)
        if plain(alone.value(name)) != str(release.major):
            return False
    return True


def _is_never_wanted(arm: Arm) -> bool:
    return False


def _assignments_before(make: Evaluation, words: set[tuple[str, int]]) -> int:
    """How many come before one of these words is first expanded."""
    count = 0
    for kind, each in make.variables.log:
        if kind is Event.EXPANDED and any(origin[1:3] in words for origin in make.origins(each)):
            break
        count += kind is Event.ASSIGNED
    return count


def _statements(make: Evaluation, path: str) -> list[Statement]:
    return [each for block in make.files.blocks(path, path == make.script) for each in block.statements]


def _as_it_will_be(make: Evaluation, text: str, now: int, outer: tuple[str, ...] = ()) -> str:
    """The text, for use at a time when some of its variables are not yet set."""
    assigned = make.events(Event.ASSIGNED)

    def settled(reference: re.Match[str]) -> str:
        name = reference[1]
        before, after = (
            [its for each, its in part if each == name] for part in (assigned[:now], assigned[now:])
        )
        if not after and not (before and before[-1].operator in ("=", "?=")):
            return reference[0]
        its = (after or before)[-1]
        if (
            name in outer
            or len(after) > 1
            or (after and (its.operator in ("+=", "!=") or not _is_unconditional(make, its)))
        ):
            raise NoGuard(f"the flags are expanded before {name} is set; set it further up")
        value = _as_it_will_be(make, its.value.raw.strip(), now, (*outer, name))
        if not after and value == its.value.raw.strip():
            return reference[0]
        is_default = its.operator == "?=" and not before
        return _text("later_default" if is_default else "later_value", name=name, value=value)

    return _REFERENCE.sub(settled, text)


def _for_the_caller(make: Evaluation, handed: Handed, nvcc: str) -> str:
    """How the Makefile that runs this one can name the same nvcc."""
    is_relative = re.match(r"\.\.?/|[\w-]+/", plain(make.expand(Text(nvcc, None, 0, 0))))
    nvcc = _as_it_will_be(make, nvcc, 0)
    shared = (name for name in _REFERENCE.findall(nvcc) if name in handed.given or handed.caller.value(name))
    if is_relative or any(plain(make.value(name)) != plain(handed.caller.value(name)) for name in shared):
        raise NoGuard(f"only {make.script} knows which nvcc gets the flags")
    return nvcc


def _is_unconditional(make: Evaluation, assignment: Assignment) -> bool:
    return bool((block := assignment.value.block) and assignment in block.statements)


def _text(template: str, /, **values: object) -> str:
    return build_text("make", template, **values)
