"""The built-in templates and a project's own, looked up by name."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

from guardfix.catalog.names import lookup
from guardfix.fallbacks.family import Fallback, Family, parse
from guardfix.fallbacks.render import check, render
from guardfix.fallbacks.sites import Rendering, Site
from guardfix.model.errors import GuardfixError


class Library:
    def __init__(self, template_dirs: Iterable[Path] = ()) -> None:
        self._own = [_project_family(path) for folder in template_dirs for path in _template_files(folder)]
        self._found: dict[str, list[tuple[str, Fallback]]] = {}
        self._rendered: dict[tuple[str, int], Rendering] = {}

    def knows(self, name: str) -> bool:
        return bool(self._fallbacks(name))

    def renderings(self, site: Site) -> tuple[Rendering, ...]:
        """All that fit the use, best first: by safety, then as the files list them."""
        fitting = []
        for number, (source, fallback) in enumerate(self._fallbacks(site.name)):
            try:
                rendering = render(fallback, site, self._rendered.get((site.name, number)))
            except Exception as error:  # A template is a program, and can fail as any program does.
                problem = " ".join(str(error).split())
                raise GuardfixError(f"{source}: cannot render {site.name}: {problem}") from error
            if rendering:
                fitting.append(rendering)
                self._rendered[site.name, number] = rendering
        return tuple(sorted(fitting, key=lambda rendering: rendering.safety))

    def _fallbacks(self, name: str) -> list[tuple[str, Fallback]]:
        if name not in self._found:
            texts, whole = _built_in_texts().items(), f'library = "{_library_of(name)}"'
            built_in = (_built_in(file) for file, text in texts if name in text or whole in text)
            self._found[name] = list(_naming(name, self._own)) or list(_naming(name, built_in))
        return self._found[name]


def built_in_families() -> list[Family]:
    return [_built_in(file) for file in _built_in_texts()]


def built_in_words() -> set[str]:
    """A quick superset of the names that the built-in templates list."""
    return {word for text in _built_in_texts().values() for word in re.findall(r"\w[\w:./]*\w", text)}


def _naming(name: str, families: Iterable[Family]) -> Iterator[tuple[str, Fallback]]:
    for family in families:
        for fallback in family.fallbacks:
            if name in fallback.names:
                yield family.source, fallback
            elif fallback.library and fallback.library == _library_of(name):
                yield family.source, fallback._replace(names={name: {}})


def _library_of(name: str) -> str | None:
    entry = lookup(name)
    return entry.library if entry else None


@cache
def _built_in_texts() -> dict[str, str]:
    entries = sorted((files("guardfix.templates") / "fallbacks").iterdir(), key=lambda entry: entry.name)
    return {entry.name: entry.read_text("utf-8") for entry in entries if entry.name.endswith(".toml")}


@cache
def _built_in(file: str) -> Family:
    return parse(_built_in_texts()[file], f"templates/fallbacks/{file}")


def _template_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise GuardfixError(f"{folder}: no such folder of templates")
    return sorted(folder.rglob("*.toml"))


def _project_family(path: Path) -> Family:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise GuardfixError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise GuardfixError(f"{path}: a template must be saved as UTF-8") from error
    family = parse(text, str(path))
    check(family)
    return family
