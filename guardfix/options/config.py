"""The configuration file: guardfix.toml, or [tool.guardfix] in pyproject.toml."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from guardfix.catalog.releases import parse_last_release, parse_release
from guardfix.model import Release, Safety
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import Define
from guardfix.model.wording import near_miss
from guardfix.options.values import parse_architectures, parse_driver, parse_macro_name, parse_safety

T = TypeVar("T")

OWN_FILE = "guardfix.toml"
SHARED_FILE = "pyproject.toml"


class Config(NamedTuple):
    """The keys of the file. Paths are absolute, and patterns relative to the root."""

    min_cuda: Release | None = None
    max_cuda: Release | None = None
    exclude: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    arch: tuple[int, ...] = ()
    build_dir: Path | None = None
    safety: Safety | None = None
    guards_only: bool = False
    min_driver: str | None = None
    defines: tuple[Define, ...] = ()
    errors: Mapping[str, str] = {}
    templates: tuple[Path, ...] = ()
    compat_header: Path | None = None
    baseline: Path | None = None


KEYS = tuple(field.replace("_", "-") for field in Config._fields)


def config_in(folder: Path) -> Path | None:
    """A pyproject.toml that does not mention guardfix is not even parsed: its faults are not ours."""
    own, shared = folder / OWN_FILE, folder / SHARED_FILE
    if os.path.isfile(own):
        return own
    if not (os.path.isfile(shared) and b"guardfix" in shared.read_bytes()):
        return None
    with about(shown(shared)):
        return None if _tool_table(_read_toml(shared)) is None else shared


def _tool_table(document: Mapping[str, object]) -> dict[str, object] | None:
    table = _table(document.get("tool", {})).get("guardfix")
    return None if table is None else _table(table)


def _read_toml(path: Path) -> dict[str, Any]:
    """Numbers with a point stay text, so that 11.10 is not read as 11.1."""
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"), parse_float=str)
    except UnicodeDecodeError as error:
        raise GuardfixError("the file is not UTF-8; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GuardfixError(f"not valid TOML: {error}") from error
    except OSError as error:
        raise GuardfixError(error.strerror) from error


def load_config(path: Path, root: Path) -> Config:
    with about(shown(path)):
        document = _read_toml(path)
        table = _tool_table(document)
        if table is not None and path.name != SHARED_FILE and (stray := document.keys() - {"tool"}):
            raise GuardfixError(f"'{min(stray)}' stands outside [tool.guardfix]; use one form only")
        if table is None and path.name == SHARED_FILE:
            raise GuardfixError("there is no [tool.guardfix] table")
        return _Reader(path.parent, root).read(document if table is None else table)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say in which file, key or option an error lies."""
    try:
        yield
    except GuardfixError as error:
        raise GuardfixError(f"{subject}: {error}") from error


def shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


class _Reader(NamedTuple):
    folder: Path  # Paths and patterns in the file are relative to its folder.
    root: Path

    def read(self, table: Mapping[str, object]) -> Config:
        readers: dict[str, Callable[[object], object]] = {
            "min-cuda": _release,
            "max-cuda": _last_release,
            "exclude": lambda value: _list(
                value, lambda item: rooted_pattern(_text(item), self.folder, self.root)
            ),
            "include-dirs": lambda value: _list(value, self.path),
            "arch": lambda value: sum(_list(value, lambda item: parse_architectures(_word(item))), ()),
            "build-dir": self.path,
            "safety": lambda value: parse_safety(_text(value)),
            "guards-only": _switch,
            "min-driver": lambda value: parse_driver(_word(value)),
            "defines": _defines,
            "errors": _errors,
            "templates": lambda value: _list(value, self.existing_folder),
            "compat-header": self.file_to_write,
            "baseline": self.file_to_write,
        }
        _refuse_unknown(table, KEYS)
        values: dict[str, Any] = {}
        for key, value in table.items():
            with about(key):
                values[key.replace("-", "_")] = readers[key](value)
        return Config(**values)

    def path(self, value: object) -> Path:
        return Path(os.path.normpath(self.folder / _text(value).replace("\\", "/")))

    def existing_folder(self, value: object) -> Path:
        if not os.path.isdir(path := self.path(value)):
            raise GuardfixError(f"'{value}' is not a folder")
        return path

    def file_to_write(self, value: object) -> Path:
        from guardfix.write.files import way_out

        path = self.path(value)
        if fault := way_out(self.root, os.path.relpath(path, self.root)):
            raise GuardfixError(f"'{value}' {fault}")
        if os.path.isdir(path):
            raise GuardfixError(f"'{value}' is a folder; name a file")
        return path


def rooted_pattern(pattern: str, folder: Path, root: Path) -> str:
    """What a pattern would mean in a .gitignore in the folder, rewritten for the root.

    People write paths too: from "./", from the top of the disk, or with Windows' backslashes.
    """
    from pathspec import GitIgnoreSpec

    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    body = re.sub(r"\\(?=\w|$)", "/", body)
    # In a tree at /src, "/src/a" is an anchored pattern if there is a folder /src/src.
    is_absolute = body.startswith(f"{folder.as_posix()}/") and not (folder / body.split("/")[1]).exists()
    body = body.removeprefix(folder.as_posix()) if is_absolute else re.sub(r"^\./", "/", body)
    try:
        GitIgnoreSpec.from_lines([negation + body])
    except (ValueError, re.error) as error:
        raise GuardfixError(f"'{pattern}' is not a pattern that .gitignore takes") from error
    if root not in folder.parents:
        return negation + body
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", folder.relative_to(root).as_posix())
    return f"{negation}/{prefix}/{body.lstrip('/') if '/' in body.rstrip('/') else '**/' + body}"


def _defines(value: object) -> tuple[Define, ...]:
    if isinstance(value, list):
        return _list(value, lambda item: parse_define(_text(item)))
    return tuple(_define(name, spec) for name, spec in _table(value).items())


def parse_define(text: str) -> Define:
    """NAME or NAME=VALUE, as a compiler takes it after -D."""
    name, equals, value = text.partition("=")
    return Define(parse_macro_name(name), value if equals else "1")


def _define(name: str, spec: object) -> Define:
    _refuse_misplaced(name)
    parse_macro_name(name)
    with about(name):
        table = spec if isinstance(spec, dict) else {"value": spec}
        _refuse_unknown(table, ("value", "since", "until"))
        since = _release(table["since"]) if "since" in table else None
        until = _last_release(table["until"]) if "until" in table else None
        if since and until and since > until:
            raise GuardfixError(f"since {since} is later than until {until}")
        value = table.get("value", True)
        if isinstance(value, bool):
            return Define(name, "1" if value else None, since, until)
        return Define(name, "" if value == "" else _word(value), since, until)


def _errors(value: object) -> dict[str, str]:
    statements = {}
    for result, statement in _table(value).items():
        _refuse_misplaced(result)
        with about(result):
            text = _text(statement).replace("\N{NO-BREAK SPACE}", " ")  # Compilers refuse a pasted one.
        statements[" ".join(result.split())] = text if text.endswith((";", "}")) else f"{text};"
    return statements


def _refuse_misplaced(name: str) -> None:
    """In TOML, a key that is added at the end of the file lands in the last table."""
    if name in KEYS:
        raise GuardfixError(f"'{name}' is a setting; move it above this table")


def _refuse_unknown(table: Mapping[str, object], known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise GuardfixError(f"unknown key '{key}'{near_miss(key, known)}")


def _release(value: object) -> Release:
    return parse_release(_word(value))


def _last_release(value: object) -> Release:
    return parse_last_release(_word(value))


def _list(value: object, read: Callable[[object], T]) -> tuple[T, ...]:
    """A single item needs no brackets."""
    return tuple(map(read, value if isinstance(value, list) else [value]))


def _table(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise _mismatch("a table", value)
    return value


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise _mismatch("true or false", value)
    return value


def _word(value: object) -> str:
    """Text, or a number written without quotes."""
    return str(value) if type(value) is int else _text(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _mismatch("a string", value)
    if not value.strip() or "\0" in value:
        raise GuardfixError("the value is empty" if "\0" not in value else "the value holds a NUL character")
    return value.strip()


def _mismatch(expected: str, value: object) -> GuardfixError:
    kinds = {bool: "true or false", int: "a number", str: "a string", list: "a list", dict: "a table"}
    return GuardfixError(f"expected {expected}, found {kinds.get(type(value), 'a date')}")
