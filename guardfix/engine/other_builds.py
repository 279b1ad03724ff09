"""Signs that a file is also compiled in ways that no reader has followed."""

import re
from collections.abc import Collection
from fnmatch import translate
from functools import cache, cached_property

from guardfix.builds.languages import LANGUAGES
from guardfix.builds.nvcc_options import named_architectures
from guardfix.files.listing import UNIT_SUFFIXES
from guardfix.files.tree import Tree

# Other build systems, and languages that start a compiler.
_OTHERS = (
    "*.py *.pyx *.ipynb *.bat *.cmd *.ps1 *.rs *.go *.jl *.lua *.m *.pl *.rb *.java *.cs *.bzl *.bazel BUILD "
    "meson.build *.vcxproj *.props *.pro *.pri *.gn *.ninja *.yml *.yaml *.nix *.spec SCons* wscript Jam* "
    "Dockerfile* rules Makevars* CMakePresets.json"
).split()
_BUILDS = [pattern for language in LANGUAGES for pattern in language.patterns]
_IS_BUILD_FILE = re.compile("|".join(map(translate, _BUILDS))).match
_MAY_COMPILE = re.compile("|".join(map(translate, _BUILDS + _OTHERS))).match
_ANY_UNIT = re.compile(r"""[*%}"')]\.cu\b""")
_AT_RUN_TIME = (b"nvrtc", b"jitify")


class OtherBuilds:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.files_naming, self._hints = cache(self._files_naming), cache(self._find_hints)

    def may_compile(
        self, unit: str, followed: Collection[str], architectures: Collection[str] | None
    ) -> bool:
        """Whether a file that was not followed names the unit, any CUDA unit, or another architecture."""
        name = unit.rpartition("/")[2]
        for path in (path for path in self._scripts if path not in followed):
            takes_any, named = self._hints(path)
            if name in self._scripts[path] or (takes_any and unit.endswith(".cu")):
                return True
            if architectures is not None and not named.issubset(architectures):
                return True
        return self._compiles_at_run_time

    def is_public(self, path: str) -> bool:
        """Whether it is a header that programs outside the tree may include, with flags of their own."""
        if path.endswith(UNIT_SUFFIXES):
            return False
        name = path.rpartition("/")[2]
        loaders = (text for it, text in self._scripts.items() if not _IS_BUILD_FILE(it.rpartition("/")[2]))
        return "/include/" in f"/{path}" or self._installs or any(name in text for text in loaders)

    def _files_naming(self, macro: str) -> list[str]:
        return [path for path in self._tree.source_files if macro.encode() in (self._tree.data(path) or b"")]

    def _find_hints(self, path: str) -> tuple[bool, set[str]]:
        text = self._scripts[path]
        return bool(_ANY_UNIT.search(text)), {it.text.partition("_")[2] for it in named_architectures(text)}

    @cached_property
    def _scripts(self) -> dict[str, str]:
        tree = self._tree
        paths = (path for name, its in tree.by_name.items() if _MAY_COMPILE(name) for path in its)
        return {path: (tree.data(path) or b"").decode("latin-1") for path in paths}

    @cached_property
    def _installs(self) -> bool:
        builds = (text for path, text in self._scripts.items() if _IS_BUILD_FILE(path.rpartition("/")[2]))
        return any(re.search(r"(?im)^[^#\n]*(?:install|include_HEADERS)", text) for text in builds)

    @cached_property
    def _compiles_at_run_time(self) -> bool:
        names = (name for path in self._tree.source_files for name in self._tree.included_names(path))
        return any(word in name for name in names for word in _AT_RUN_TIME)
