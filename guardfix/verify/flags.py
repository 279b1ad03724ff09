"""What a unit is compiled with. Only what is listed here passes from a compilation database to a compiler."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from guardfix.builds.compile_db import Command
from guardfix.cpp.scans import has_device_code
from guardfix.files.listing import CUDA_SUFFIXES
from guardfix.model import Release
from guardfix.model.settings import Define, Settings

DEFAULT_STANDARD = "c++17"
FATAL_WARNINGS = ("-Werror", "-pedantic-errors")
STANDARD = re.compile(r"(c|gnu)(\+\+)?\d[\da-z]")

# None of these names a file or a program. -Wa, -Wl and -Wp hold a comma, and so do not match.
_HOST_FLAG = re.compile(
    r"""-W[\w+=-]* | -w | -pedantic(-errors)? | -O[0-3sgz]? | -pthread
    | -m(arch|tune|cpu)=[\w.+-]+ | -m(no-)?(avx|sse|ssse|amx|fma|f16c|bmi|popcnt|lzcnt|aes|pclmul)[\w.-]*
    | -f(no-)?(exceptions|rtti|openmp|permissive|ms-extensions|fast-math|char8_t|(un)?signed-char
        |PI[CE]|pi[ce]|coroutines|concepts|operator-names|strict-aliasing)
    | -f(template-depth|constexpr-depth|constexpr-ops-limit)=\d+""",
    re.VERBOSE | re.ASCII,
)
# nvcc runs its steps through a shell, so these hold nothing that a shell would act on either.
_NVCC_FLAG = re.compile(
    r"""--?(expt-)?(extended-lambda|relaxed-constexpr) | --?use_fast_math | -dc | --device-c | -G | -w
    | -rdc=(true|false) | -default-stream=[a-z-]+ | --Werror=[a-z,-]+ | -diag-suppress=[\w,]+
    | -Xcudafe=--diag_suppress=[\w,]+ | --?Wno-deprecated-declarations
    | --?(static-global-template-stub|device-entity-has-hidden-visibility)=(true|false)""",
    re.VERBOSE | re.ASCII,
)
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)
# They only let more code through, and many projects need them.
_LENIENT = ("--extended-lambda", "--expt-relaxed-constexpr")


class FromBuild(NamedTuple):
    """What the build files give a unit on one release, where nothing else says."""

    release: Release
    standard: str | None
    architectures: tuple[str, ...]


class Flags(NamedTuple):
    language: str  # cuda, c++ or c
    standard: str | None
    include_options: tuple[str, ...]  # Folders in the tree are relative to its root.
    macros: tuple[Define, ...]
    forced_includes: tuple[str, ...]
    architectures: tuple[str, ...]  # Such as "80" and "90a". Empty if nobody said.
    host: tuple[str, ...] = ()
    nvcc: tuple[str, ...] = ()
    from_build: tuple[FromBuild, ...] = ()

    def on(self, release: Release) -> "Flags":
        for each in self.from_build:
            if each.release == release:
                standard, architectures = (
                    each.standard or self.standard,
                    each.architectures or self.architectures,
                )
                return self._replace(standard=standard, architectures=architectures, from_build=())
        return self

    @property
    def host_warnings_fail(self) -> bool:
        return any(flag.startswith(FATAL_WARNINGS) for flag in self.host)

    def macro_options(self, release: Release) -> list[str]:
        """The options that define macros and force includes. They follow nvcc's own."""
        options = []
        # The last one counts, and one for this release before one for others.
        ranked = sorted(self.macros, key=lambda it: (it.since or release) <= release <= (it.until or release))
        for name, value, since, until in {macro.name: macro for macro in ranked}.values():
            defined = value is not None and (since or release) <= release <= (until or release)
            options.append(f"-D{name}={value}" if defined else f"-U{name}")
        return options + [word for path in self.forced_includes for word in ("-include", path)]


def unit_flags(
    unit: str,
    settings: Settings,
    command: Command | None,
    tree_dirs: Iterable[Path],
    standard: str | None = None,
) -> Flags:
    """From the unit's command if the database has one, else from the tree. The settings add to either."""
    root = settings.root
    architectures = tuple(str(number // 10) for number in settings.architectures)
    given = _include_options("-I", settings.include_dirs, root)
    if command is None:
        language = _language(root / unit)
        return Flags(
            language,
            None if language == "c" else standard or DEFAULT_STANDARD,
            (*given, *_include_options("-I", tree_dirs, root)),
            settings.defines,
            (),
            architectures,
            nvcc=_LENIENT,
        )
    is_c = (command.values("-x") or [command.file.suffix])[-1] in ("c", ".c")
    standards = [name for name in command.values("-std") if STANDARD.fullmatch(name)]
    macros = {**command.defines, **dict.fromkeys(command.undefines)}
    named = {define.name for define in settings.defines}
    spelled = [name if value is None else f"{name}={value}" for name, value in command.options]
    return Flags(
        "cuda" if command.is_cuda else "c" if is_c else "c++",
        (None if is_c else standard) or (standards[-1] if standards else None),
        (*given, *_database_includes(command, root)),
        (*(Define(*it) for it in macros.items() if _is_macro(*it) and it[0] not in named), *settings.defines),
        tuple(_forced(path, root) for path in command.forced_includes),
        architectures or command.architecture_names,
        host=tuple(filter(_HOST_FLAG.fullmatch, spelled)),
        nvcc=tuple(filter(_NVCC_FLAG.fullmatch, spelled)) if command.is_nvcc else _LENIENT,
    )


def _language(path: Path) -> str:
    if path.suffix in CUDA_SUFFIXES:
        return "cuda"
    if path.suffix == ".c":
        return "c"
    return "cuda" if has_device_code(path.read_bytes()) else "c++"


def _is_macro(name: str, value: str | None) -> bool:
    return bool(_MACRO.fullmatch(name)) and "\0" not in (value or "")


def _database_includes(command: Command, root: Path) -> list[str]:
    return [
        word
        for option in ("-iquote", "-I", "-isystem", "-idirafter")
        for word in _include_options(option, (command.directory / v for v in command.values(option)), root)
    ]


def _include_options(option: str, folders: Iterable[Path], root: Path) -> list[str]:
    """The folders of the toolkit that the build was configured with would hide the one under test."""
    real = (Path(os.path.realpath(folder)) for folder in folders)
    return [
        word for folder in real if not is_toolkit_dir(folder) for word in (option, _in_tree(folder, root))
    ]


def is_toolkit_dir(folder: Path) -> bool:
    headers = folder.parent if folder.name == "cccl" else folder
    return all(os.path.exists(headers / name) for name in ("cuda_runtime_api.h", "driver_types.h"))


def _forced(path: Path, root: Path) -> str:
    return _in_tree(path, root) if path.is_absolute() else f"./{path}"


def _in_tree(path: Path, root: Path) -> str:
    """The leading dot keeps a name such as -x or @file from being taken for an option."""
    return f"./{path.relative_to(root)}" if path.is_relative_to(root) else str(path)
