"""Releases that are followed together get what each would get alone, and share runs."""

import pytest

from guardfix.builds.python.interpreter import PythonRun
from guardfix.builds.python.modules import PythonModules
from guardfix.builds.scripts.toolkit import AskedToolkit, for_each_release
from guardfix.builds.shell.interpreter import ShellRun
from guardfix.builds.shell.source import ShellScript
from guardfix.catalog.releases import RELEASES
from guardfix.files.tree import Tree
from guardfix.model.settings import Settings

MAJORS = len({release.major for release in RELEASES})
PYTHON = """
def version():
    text = subprocess.check_output(["nvcc", "--version"]).decode()
    major, minor = map(int, re.findall(r"release (\\d+)\\.(\\d+)", text)[0])
    return major, minor
flags = ["-O3"]
{}
subprocess.run(["nvcc", *flags])
"""
SHELL = """
release=`nvcc --version | sed -n 's/.*release \\([0-9]*\\)\\.\\(.\\).*/\\1\\2/p'`
flags=-O3
{}
nvcc $flags a.cu
"""


def runs_needed(follow):
    runs = list(for_each_release(RELEASES, follow))
    together = {release: calls for releases, calls in runs for release in releases}
    assert together == {release: follow(AskedToolkit([release])) for release in RELEASES}
    assert all(together.values())
    return len(runs)


@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ("print(version()); setup(version='1+cu{v}'.format(v=version()[0]), info={'cuda': version()})", 1),
        ("if version() >= (11, 8): flags.append('-arch=sm_90')", 2),
        ("if cuda_version >= 11080: flags.append('-arch=sm_90')", 2),
        ("if Version(torch.version.cuda) >= Version('11.8'): flags += ['-arch=sm_90']", 2),
        ("flags.append(f'-DMAJOR={version()[0]}')", MAJORS),
        ("info = {'major': version()[0]}\nflags += [str(each) for each in info.values()]", len(RELEASES)),
        ("if {'major': version()[0]} == {'major': 12}: flags.append('-g')", 2),
        ("{12: flags}.get(version()[0], []).append('-g')", 2),
        (
            "parts = torch.version.cuda.split('.')\nalias = parts\nalias.append('-g')\nflags += parts",
            len(RELEASES),
        ),
        ("if unknown(): major = version()[0]\nif major == 12: flags.append('-g')", 2),
        ("os.environ['NVCC_FLAGS'] = f'-DMAJOR={version()[0]}'", MAJORS),
    ],
)
def test_python(tmp_path, code, runs):
    (tmp_path / "setup.py").write_text(PYTHON.format(code))
    script = PythonModules(Tree(Settings(tmp_path, (tmp_path,), RELEASES)), "setup.py")
    assert runs_needed(lambda toolkit: PythonRun(script, toolkit).calls()) == runs


@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ('nvcc --version; nvcc -V | tail -1; echo "CUDA $release"; export release', 1),
        ('if test "${release:-0}" -ge 118; then flags=-arch=sm_90; fi', 2),
        ('[ -n "$GPU" ] || release=0\n[ $release -ge 118 ] && flags=-arch=sm_90', 2),
        ('if nvcc --version | grep -q "release 12"; then flags=-g; fi', 2),
        ('flags="$flags -DMAJOR=${release%?}"', MAJORS),
        ("log=$(nvcc -DMAJOR=${release%?} b.cu)", MAJORS),
        ('test -n "${major:=${release%?}}"; flags=-D$major', len(RELEASES)),
    ],
)
def test_shell(code, runs):
    script = ShellScript("build.sh", SHELL.format(code))
    assert runs_needed(lambda toolkit: ShellRun(script, toolkit).calls()) == runs


def test_a_function_in_a_pipeline_hands_on_what_it_exports():
    script = ShellScript("build.sh", "f() { export NVCC_FLAGS=-g; make; }\nf | tee log\n")
    assert [call.arguments for call in ShellRun(script, AskedToolkit(RELEASES)).calls()] == [("-g",)]
