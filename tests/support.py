"""Runs the engine on a tree given as text, and judges the result with real compilers."""

import re
import subprocess
from dataclasses import replace
from functools import cached_property
from textwrap import dedent

from guardfix.catalog.releases import RELEASES, parse_release
from guardfix.engine import Engine
from guardfix.model.edits import patched_files
from guardfix.model.settings import Settings

# Few, since each is a download. 11.8 brought fp8 and clusters, 12.0 tensor maps, and 13.0 removed much.
COMPILERS = ("11.7", "11.8", "12.0", "13.0")
STRICT = ("-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror,-Wno-deprecated-declarations")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|\S')


def between(low, high):
    return tuple(release for release in RELEASES if parse_release(low) <= release <= parse_release(high))


def write(root, files):
    """Bytes are written as they are, and text without its indentation."""
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
        (root / path).write_bytes(data)
    return root


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def units(root):
    return sorted(path.relative_to(root) for path in root.rglob("*") if path.suffix in (".c", ".cpp", ".cu"))


def errors(toolkit, root, *flags):
    """What nvcc says of the first unit that fails, with warnings as errors. Empty if the tree builds."""
    runs = (toolkit.compile(unit, *STRICT, *flags, cwd=root) for unit in units(root))
    return next((f"{done.stderr}exit {done.returncode}" for done in runs if done.returncode), "")


def own_tokens(preprocessed):
    """The tokens that come from the tree's own files, joined by spaces."""
    tokens, own = [], False
    for line in preprocessed.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            own = not marker[1].startswith(("/", "<"))
        elif own:
            tokens += _TOKEN.findall(line)
    return " ".join(tokens)


def tokens(toolkit, root, *flags):
    runs = [toolkit.compile(unit, "-E", *flags, cwd=root) for unit in units(root)]
    assert not any(done.returncode for done in runs), [done.stderr for done in runs]
    return "\n".join(own_tokens(done.stdout) for done in runs)


def tokens_without_cuda(toolkit, root, *flags):
    """As a HIP or CPU-only build sees the tree: only the toolkit's host compiler is used."""
    command = [toolkit.nvcc().host, "-E", "-xc++", *flags, *units(root)]
    return own_tokens(subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout)


class Project:
    """A tree in `before`, and the same with every planned fix in `after`. A lone text is the file a.cpp."""

    def __init__(self, folder, files, low="11.8", high="12.0", **settings):
        self.before = write(folder / "before", files if isinstance(files, dict) else {"a.cpp": files})
        self.releases = between(low, high)
        self._settings = settings

    @cached_property
    def plan(self):
        return self.plan_of(self.before)

    @cached_property
    def after(self):
        return write(self.before.with_name("after"), contents(self.before) | self.patched)

    @cached_property
    def patched(self):
        return patched_files(self.plan, self.plan.fixes)

    @property
    def findings(self):
        return [finding for finding in self.plan.findings if not finding.note]

    @property
    def symbols(self):
        return [finding.symbol for finding in self.findings]

    @property
    def compilers(self):
        return [release for release in COMPILERS if parse_release(release) in self.releases]

    @cached_property
    def respelt(self):
        """The tree with only the unguarded edits. Where it built before, `after` has this one's tokens."""
        plain = [replace(fix, edits=tuple(fix.unguarded)) for fix in self.plan.fixes]
        assert not (self._settings.get("guards_only") and any(fix.edits for fix in plain))
        return write(
            self.before.with_name("respelt"), contents(self.before) | patched_files(self.plan, plain)
        )

    def plan_of(self, root):
        return Engine(Settings(root, (root,), self.releases, **self._settings)).plan()

    def text(self, path="a.cpp"):
        return (self.after / path).read_bytes().decode()

    def assert_settled(self):
        """Everything has a fix, and a second run finds nothing."""
        assert self.plan.fixes
        assert self.plan.complete, (self.plan.unfixed, self.plan.skipped)
        again = self.plan_of(self.after)
        assert not [finding for finding in again.findings if not finding.note]
        assert not again.skipped


def made_up_toolkit(home, release):
    """An installed toolkit whose nvcc only tells its release."""
    for folder in ("bin", "include/crt"):
        (home / folder).mkdir(parents=True)
    (home / "include/cuda_runtime_api.h").touch()
    (home / "include/crt/host_config.h").touch()
    (home / "bin/nvcc").write_text(f"#!/bin/sh\necho release {release}\n")
    (home / "bin/nvcc").chmod(0o755)
    return home
