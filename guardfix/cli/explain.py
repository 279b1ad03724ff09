"""`guardfix explain`: what the catalog knows of a name, and what to write in its place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import click

from guardfix.catalog import guards, names
from guardfix.catalog.entries import Entry, Kind, Signature
from guardfix.catalog.macros import LIBRARIES, uncovered_library
from guardfix.catalog.releases import RELEASES, architectures, parse_release
from guardfix.cli.explain_toolkit import Rows, flag_sections, is_architecture, release_rows
from guardfix.fallbacks.examples import example_of, rule_for
from guardfix.fallbacks.snippets import advice_for_rule
from guardfix.model import Release
from guardfix.model.errors import GuardfixError
from guardfix.model.wording import spans
from guardfix.rules.registry import REMOVED, RULES

_MOST_SHOWN = 5
_LONGEST_DEFINITION = 25  # Lines.


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="NAME | RELEASE | ARCHITECTURE | OPTION | RULE", nargs=-1, required=True)
@click.option("--all", "lists_all", is_flag=True, help="Of a release, list every name that it removed.")
def explain(words: tuple[str, ...], lists_all: bool) -> None:
    """Say which releases have a name, an architecture or an option of nvcc, and what to write instead.

    Of a release it lists the numbers and what it removed, and of a rule what it finds.

    \b
    guardfix explain cudaFuncGetName
    guardfix explain cudaDeviceProp.clockRate
    guardfix explain cub::Max
    guardfix explain cuda_fp8.h
    guardfix explain 13.0
    guardfix explain sm_35
    guardfix explain --threads
    guardfix explain dead-guard
    """
    subject = " ".join(words).strip()
    sections: Sequence[tuple[str, Iterable[tuple[str, str]]]]
    if subject.startswith("-") or is_architecture(subject):
        sections = flag_sections(subject)
    elif subject[:1].isdigit():
        release = parse_release(subject)
        sections = [(f"CUDA {release}", release_rows(release, lists_all))]
    elif rule := RULES.get(subject):
        effect = "the build fails" if rule.breaks_build else "it stops no build"
        rows = (("Finds", rule.summary), ("Effect", effect), ("By hand", advice_for_rule(rule.name)))
        sections = [(f"{rule.name}: rule", rows)]
    else:
        sections = [(_title(entry), _entry_rows(entry)) for entry in _find(subject)]
    click.echo("\n\n".join(_section(*section) for section in sections))


def _section(title: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = (
        f"  {'' if index else label:<15}{line}".rstrip()
        for label, text in rows
        for index, line in enumerate(text.splitlines())
    )
    return "\n".join((title, *lines))


def _find(subject: str) -> list[Entry]:
    """Takes a name as it is copied from code: with `()`, `<>`, a leading `::`, or without its scope."""
    name = subject.strip().removesuffix("()").removeprefix("::").replace("->", ".").strip('<>"')
    name = re.sub(r"^cg::", "cooperative_groups::", name)
    owner, dot, field = name.partition(".")
    if entry := names.lookup(name) or names.lookup(f"{names.struct_of(owner)}{dot}{field}"):
        return [entry]
    if instructions := _instructions(name.removeprefix("ptx:")):
        return instructions
    scoped = names.entries_for(name)
    if len(scoped) > _MOST_SHOWN:
        some = ", ".join(entry.name for entry in scoped[:_MOST_SHOWN])
        raise GuardfixError(f"{len(scoped)} names end in '{name}'; give one in full, such as {some}")
    if scoped:
        return list(scoped)
    if library := uncovered_library(name):
        raise GuardfixError(f"'{name}' belongs to {library}, which the catalog does not cover")
    raise GuardfixError(f"the catalog has no '{name}'{_suggestion(name)}")


def _instructions(text: str) -> list[Entry]:
    """The entries that apply to a whole PTX instruction."""
    parts = text.split(".")
    return [
        entry
        for entry in names.entries_for(parts[0])
        if entry.kind is Kind.PTX and set(entry.name.removeprefix("ptx:").split(".")) <= set(parts)
    ]


def _suggestion(name: str) -> str:
    known = {other.lower(): other for other in names.all_names()}
    if name.lower() in known:
        return f"; did you mean {known[name.lower()]}?"
    close = [known[match] for match in get_close_matches(name.lower()[:200], known, n=3, cutoff=0.8)]
    return f"; did you mean {' or '.join(close)}?" if close else ""


def _title(entry: Entry) -> str:
    kind = {Kind.PTX: "instruction", Kind.BUILTIN: "builtin in device code"}.get(entry.kind, entry.kind)
    return f"{entry.name}: {kind} ({LIBRARIES[entry.library].title})"


def _entry_rows(entry: Entry) -> Rows:
    if entry.header and entry.kind is not Kind.HEADER:
        yield "Header", f"<{entry.header}>"
    yield "Present", spans(entry.present, RELEASES)
    for release, declaration in entry.present.items():
        if update := declaration.from_update:
            version = f"{LIBRARIES[entry.library].title} {'.'.join(map(str, update))}"
            yield "", f"on {release} only in an update" + f", known from {version}" * (len(update) == 3)
    yield "Missing", spans(entry.absent, RELEASES)
    yield "Unknown", spans(set(RELEASES) - entry.absent - set(entry.present), RELEASES)
    yield "Guard", f"#if {test}" if (test := guards.condition(entry)) else "none needed for the name"
    yield from _declaration_rows(entry)
    yield from _replacement_rows(entry)


def _replacement_rows(entry: Entry) -> Rows:
    rule = rule_for(entry)
    if not (example := example_of(entry, rule)):
        if rule == REMOVED:
            yield "Instead", "guardfix knows no successor: keep its uses under the guard"
        return
    yield "Instead", example.what + ("" if example.safety is None else f" ({example.safety})")
    yield (
        "Only if",
        ", ".join(example.needs) and f"{', '.join(example.needs)} (the facts of docs/templates.md)",
    )
    yield "Before", example.before
    length = example.definitions.count("\n") + 1
    if not example.after and example.before:
        yield "After", f"{example.before}  // As it is, after the definition."
    yield "After", example.after
    is_short = length <= _LONGEST_DEFINITION
    yield "Definition", example.definitions if is_short else f"{length} lines, which `guardfix patch` writes"


def _declaration_rows(entry: Entry) -> Rows:
    for text, releases in _forms(entry):
        yield "Signature" if entry.kind in (Kind.FUNCTION, Kind.MACRO, Kind.BUILTIN) else "Type", text
        if len(releases) < len(entry.present):
            test = "" if entry.library in ("device", "half") else guards.condition(entry, releases)
            yield "", f"  on {spans(releases, RELEASES)}" + f": #if {test}" * bool(test)


def _forms(entry: Entry) -> list[tuple[str, list[Release]]]:
    """Each signature or type once, spelled as in its newest release, with the releases that have it."""
    texts: dict[object, str] = {}
    releases: dict[object, list[Release]] = defaultdict(list)
    needed: dict[object, int] = {}
    for release, declaration in entry.present.items():
        for signature in declaration.signatures:
            types = tuple(re.sub(r"\b(struct|enum) ", "", p.type) for p in signature.parameters)
            # A release that targets nothing lower has not lifted an earlier one's demand.
            if types not in needed or signature.least_arch or needed[types] > architectures(release)[0]:
                needed[types] = signature.least_arch
            key = (signature.result, types, needed[types], signature.device_only)
            texts[key] = _spelled(entry, signature._replace(least_arch=needed[types]))
            releases[key].append(release)
        if declaration.type and "::" not in entry.name:
            texts[declaration.type] = declaration.type
            releases[declaration.type].append(release)
    return [(text, releases[key]) for key, text in texts.items()]


def _spelled(entry: Entry, signature: Signature) -> str:
    parameters = [
        _declarator(parameter.type, parameter.name) + " = ..." * parameter.optional
        for parameter in signature.parameters
    ]
    call = f"{entry.name}({', '.join(parameters + ['...'] * signature.variadic)})"
    notes = {
        "template": signature.template,
        "C++ only": signature.cpp_only and not signature.template and not signature.nvcc_only,
        "device code only": signature.device_only,
        f"__CUDA_ARCH__ >= {signature.least_arch}": signature.least_arch,
    }
    remarks = ", ".join(note for note, applies in notes.items() if applies)
    return _declarator(signature.result, call) + f"  [{remarks}]" * bool(remarks)


def _declarator(type_text: str, name: str) -> str:
    base, bracket, size = type_text.partition("[")
    return f"{base}{'' if base.endswith(('*', '&')) else ' '}{name}{bracket}{size}".strip()
