import subprocess

import pytest

from guardfix.catalog.releases import parse_release
from tests.support import Project, errors, tokens, tokens_without_cuda, units


class Fixed(Project):
    """A project whose patch has met real compilers."""

    def __init__(self, toolkit, *arguments, flags=(), **settings):
        super().__init__(*arguments, **settings)
        self._toolkit, self._flags = toolkit, flags

    def assert_promises(self):
        self.assert_settled()
        broken = {release for finding in self.findings for release in finding.fails_on}
        for release in self.compilers:
            nvcc = self._toolkit(release)
            if parse_release(release) in broken or not all(fix.guarded for fix in self.plan.fixes):
                assert errors(nvcc, self.after, *self._flags) == "", release
            if parse_release(release) not in broken:
                assert self.code_on(release) == tokens(nvcc, self.respelt, *self._flags), release

    def code_on(self, release):
        """The patched tree's preprocessed tokens, joined by spaces."""
        return tokens(self._toolkit(release), self.after, *self._flags)

    def assert_same_without_cuda(self, *flags):
        nvcc = self._toolkit("12.0")
        assert tokens_without_cuda(nvcc, self.after, *flags) == tokens_without_cuda(nvcc, self.before, *flags)

    def run_on(self, release):
        """No CUDA library is linked, so on that release the program may call none."""
        toolkit, program = self._toolkit(release), self.after.with_name("program")
        includes = [f"-I{folder}" for folder in toolkit.include_dirs()]
        command = [toolkit.nvcc().host, *includes, *units(self.after), "-o", program]
        subprocess.run(command, cwd=self.after, check=True)
        return subprocess.run([program], capture_output=True, text=True)


@pytest.fixture
def fixed(tmp_path, toolkit):
    """Patches a tree, and requires that it builds where it did not, and keeps its tokens where it did."""

    def fix(*arguments, **settings):
        project = Fixed(toolkit, tmp_path, *arguments, **settings)
        project.assert_promises()
        return project

    return fix
