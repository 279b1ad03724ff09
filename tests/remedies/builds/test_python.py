import sys

import pytest

from tests.remedies.builds.scripts import ScriptProject, gencode

RUN = [sys.executable, "-S", "setup.py"]
HEAD = 'import os, re, subprocess\nNVCC = os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc")\n'
TAIL = "\nsubprocess.check_call([NVCC, *flags])\n"
PTX = "-gencode arch=compute_75,code=compute_75"
VERSION = """
def version():
    words = subprocess.check_output([NVCC, "-V"], universal_newlines=True).split()
    return tuple(map(int, words[words.index("release") + 1].split(",")[0].split(".")))
"""
TORCH = {
    "torch/utils/cpp_extension.py": """import os, subprocess
CUDA_HOME = os.environ["CUDA_HOME"]
def CUDAExtension(name, sources, extra_compile_args):
    listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
    subprocess.check_call([CUDA_HOME + "/bin/nvcc", *extra_compile_args["nvcc"], listed])
"""
}


@pytest.mark.parametrize(
    ("script", "on_13"),
    [
        (f"flags = {gencode(35, 60, 80).split()}", gencode(80)),
        (f"flags = {gencode(60, 70).split()}", f"{gencode(75)} {PTX}"),
        (f'flags = "-O2 {gencode(60, 80)}".split()', f"-O2 {gencode(80)}"),
        (
            'listed = "6.0;7.0"\nlisted += ";8.0"\n'
            'flags = ["-gencode=arch=compute_{0},code=sm_{0}".format(n[0] + n[2])\n'
            'for n in listed.split(";")]',
            "-gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=sm_80",
        ),
        (f"flags = ' '.join({[gencode(60), gencode(80)]}).split()", gencode(80)),
        ('flags = ["-O2", "-arch=sm_35"]', "-O2 -arch=sm_75"),
        ('flags = ["-arch=sm_%(n)s" % {"n": 52}]', "-arch=sm_75"),
        (
            "class B:\n    GPU = 52\n    @classmethod\n    def flags(cls):\n"
            '        return [f"-arch=sm_{cls.GPU}"]\nflags = B.flags()',
            "-arch=sm_75",
        ),
        ('arch = 52\nflags = ["-arch=sm_%d" % arch]', "-arch=sm_75"),
        (
            'flags = []\nfor n in (50, 70, 86):\n\tflags += ["-gencode", f"arch=compute_{n},code=sm_{n}"]',
            gencode(86),
        ),
        (
            'numbers = [each.replace(".", "") for each in "6.0;8.0".split(";")]\n'
            'flags = ["-gencode=arch=compute_{0},code=sm_{0}".format(n) for n in numbers]',
            "-gencode=arch=compute_80,code=sm_80",
        ),
        (
            'flags = []\nflags.append("-gencode")\nflags.append("arch=compute_70,code=sm_70")\n'
            'flags.append("-gencode")\nflags.append("arch=compute_80,code=sm_80")',
            gencode(80),
        ),
        (
            'pairs = [("compute_50", "sm_50"), ("compute_80", "sm_80")]\n'
            'flags = [word for a, b in pairs for word in ("-gencode", "arch=" + a + ",code=" + b)]',
            gencode(80),
        ),
        (
            f"{VERSION}flags = {gencode(80).split()}\nif version() < (12, 0):\n"
            f"    flags += {gencode(35).split()}\nelse:\n    flags += {gencode(50).split()}",
            gencode(80),
        ),
    ],
)
def test_13_gets_what_it_can_target_and_11_8_what_it_had(tmp_path, script, on_13):
    project = ScriptProject(tmp_path, {"setup.py": HEAD + script + TAIL})
    before = project.run(RUN, "11.8")
    project.apply()
    assert (project.run(RUN, "11.8"), project.run(RUN, "13.0")) == (before, on_13)


def test_what_is_too_new_is_left_out_on_older_releases(tmp_path):
    script = f"flags = {['--threads', '2', *gencode(80, 90).split()]}"
    project = ScriptProject(tmp_path, {"setup.py": HEAD + script + TAIL}, least="11.0")
    project.apply()
    assert project.run(RUN, "11.0") == gencode(80)
    assert project.run(RUN, "11.8") == f"--threads 2 {gencode(80, 90)}"


def test_a_command_in_a_string_with_crlf_and_nvcc_named_later(tmp_path):
    script = (
        'import os\r\nFLAGS = "-arch=sm_52 -O2"  # \u00e9\r\nNVCC = os.environ["CUDA_HOME"] + "/bin/nvcc"\r\n'
        'os.system(f"{NVCC} {FLAGS} -c a.cu")\r\n'
    )
    project = ScriptProject(tmp_path, {"build.py": script})
    project.apply()
    assert project.run([*RUN[:-1], "build.py"], "13.0") == "-arch=sm_75 -O2 -c a.cu"
    assert b"\n" not in (project.root / "build.py").read_bytes().replace(b"\r\n", b"")


def test_nvcc_is_asked_where_the_script_has_located_it(tmp_path):
    script = """import os, shutil, subprocess
def locate():
    if "CUDA_HOME" in os.environ:
        nvcc = os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc")
    else:
        nvcc = "/usr/local/cuda/bin/nvcc"
    return {"nvcc": nvcc}
CUDA = locate()
def compile_with(arguments):
    subprocess.check_call([CUDA["nvcc"]] + arguments["nvcc"])
compile_with({"nvcc": ["-arch=sm_35"]})
"""
    project = ScriptProject(tmp_path, {"setup.py": script})
    project.apply()
    assert [project.run(RUN, it) for it in ("11.8", "12.4", "13.0")] == [
        f"-arch=sm_{n}" for n in (35, 50, 75)
    ]


def test_a_missing_option_goes_to_nvcc_alone(tmp_path):
    script = """from torch.utils.cpp_extension import CUDAExtension
CUDAExtension("a", ["a.cu", "b.cu"], extra_compile_args={"cxx": ["-O3"], "nvcc": ["-O3"]})
"""
    units = {
        "a.cu": "template <class T> __global__ void k(T);\nvoid f() { k<<<1, 1>>>(1); }\n",
        "b.cu": "template <class T> __global__ void k(T) {}\ntemplate __global__ void k(int);\n",
    }
    project = ScriptProject(tmp_path, {"setup.py": script, **units, **TORCH})
    project.apply()
    assert (project.run(RUN, "12.9"), project.run(RUN, "13.0")) == (
        "-O3",
        "-static-global-template-stub=false -O3",
    )
    assert '"cxx": ["-O3"]' in (project.root / "setup.py").read_text()


def test_a_torch_extension_and_the_users_own_list(tmp_path):
    script = """import os
from torch.utils.cpp_extension import CUDAExtension
os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "6.0;7.0+PTX")
CUDAExtension("a", ["a.cu"], extra_compile_args={"cxx": ["-std=c++20"], "nvcc": ["-std=c++14"]})
"""
    project = ScriptProject(tmp_path, {"setup.py": script, "a.cu": "#include <thrust/sort.h>\n", **TORCH})
    project.apply()
    assert project.run(RUN, "12.9") == "-std=c++14 6.0;7.0+PTX"
    assert project.run(RUN, "13.0") == "-std=c++17 7.5+PTX"
    assert project.run(RUN, "13.0", TORCH_CUDA_ARCH_LIST="9.0") == "-std=c++17 9.0"


@pytest.mark.parametrize(
    "script",
    [
        'flags = []\n"""nvcc -arch=sm_35"""\nprint("try nvcc -arch=sm_35")',
        f'{VERSION}flags = ["-arch=sm_35"] if version()[0] < 12 else []',
        'import torch\nflags = []\nif float(torch.version.cuda) < 13:\n flags = ["-arch=sm_70"]',
        'from other import cuda_version\nflags = ["-arch=sm_35" if cuda_version < 12000 else "-arch=sm_80"]',
        'flags = [f for f in ["-arch=sm_35"] if subprocess.call([NVCC, f, "--dryrun", "a.cu"]) == 0]',
        'known = subprocess.check_output([NVCC, "--list-gpu-code"]).decode().split()\n'
        'flags = ["-arch=" + name for name in ["sm_35"] if name in known]',
        'flags = ["-std=c++14"]',
    ],
)
def test_a_script_that_suits_every_release_has_no_finding(tmp_path, script):
    plan = ScriptProject(tmp_path, {"setup.py": HEAD + script + TAIL}).plan()
    assert plan.complete and not plan.findings


def test_where_nvcc_is_not_known_the_finding_says_what_to_write(tmp_path):
    script = 'FLAGS = ["-arch=sm_60"]\ndef build(nvcc):\n    run([nvcc, *FLAGS])\n'
    (reason,) = ScriptProject(tmp_path, {"setup.py": script}).plan().unfixed.values()
    assert "which nvcc" in reason and ">= (13, 0)" in reason and "-arch=sm_75" in reason


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ('print "nvcc -arch=sm_35"', "not valid Python"),
        ("# nvcc -arch=sm_35\n" * 60_000, "more than 1 MiB"),
        ('s = "nvcc -arch=sm_35"\nfor _ in range(99):\n    s += s', "too long"),
    ],
    ids=["broken", "huge", "endless"],
)
def test_a_script_that_cannot_be_followed_is_named(tmp_path, script, reason):
    (skipped,) = ScriptProject(tmp_path, {"setup.py": script}).plan().skipped
    assert skipped.path == "setup.py" and reason in skipped.reason


LOCATE = """def locate():
    if "NO_CUDA" in os.environ:
        return None
    return {"nvcc": os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc")}
"""
BUILD = 'if CUDA:\n    subprocess.check_call([CUDA["nvcc"], *flags])\n'
LISTED = '[f"-arch=sm_{n}" for n in ARCHS]'


@pytest.mark.parametrize(
    "script",
    [
        f'\n# Old GPUs.\nflags = ["-arch=sm_52"]  # Maxwell\n{LOCATE}CUDA = locate()\n{BUILD}',
        f'def gpus():\n    return ["-arch=sm_52"]\n{LOCATE}CUDA = locate()\nflags = gpus()\n{BUILD}',
        f'{LOCATE}if os.sep:\n    CUDA = locate()\nelse:\n    CUDA = None\nflags = ["-arch=sm_52"]\n{BUILD}',
        f'{LOCATE}CUDA = locate()\nflags = ["-arch=sm_52"]\n{BUILD}',
        f'{LOCATE}CUDA = {{}}\nCUDA.update(locate() or {{}})\nflags = ["-arch=sm_52"]\n{BUILD}',
    ],
)
def test_nvcc_in_a_dictionary_that_a_machine_without_cuda_lacks(tmp_path, script):
    project = ScriptProject(tmp_path, {"setup.py": f"import os, subprocess\n{script}"})
    project.apply()
    assert [project.run(RUN, it) for it in ("12.9", "13.0")] == ["-arch=sm_52", "-arch=sm_75"]
    assert project.run(RUN, "13.0", NO_CUDA="1") == ""


def test_flags_stay_where_something_reads_them_before_nvcc_is_found(tmp_path):
    script = (
        f'flags = ["-arch=sm_52"]\ndef show():\n    print(flags)\nshow()\n{LOCATE}CUDA = locate()\n{BUILD}'
    )
    plan = ScriptProject(tmp_path, {"setup.py": script}).plan()
    assert not plan.fixes and "which nvcc" in next(iter(plan.unfixed.values()))


@pytest.mark.parametrize(
    "files",
    [
        {
            "setup.py": f'from gpus import ARCHS\nimport subprocess\nsubprocess.call(["nvcc", *{LISTED}])\n',
            "gpus.py": "ARCHS = [52]\n",
        },
        {
            "setup.py": "from tools import cuda as helper\nhelper.compile()\n",
            "tools/cuda.py": f"{HEAD}def compile(f=['-arch=sm_52']):\n    subprocess.call([NVCC, *f])\n",
        },
        {
            "setup.py": "import sys\nsys.path.append('install')\nimport cuda\nARCHS = [52]\n"
            "cuda.subprocess.call([cuda.NVCC, *cuda.flags(ARCHS)])\n",
            "install/cuda.py": f"{HEAD}def flags(ARCHS):\n    return {LISTED}\n",
        },
    ],
)
def test_flags_that_pass_through_a_module_of_the_tree(tmp_path, files):
    project = ScriptProject(tmp_path, files)
    project.apply()
    assert [project.run(RUN, it, on_path=True) for it in ("12.9", "13.0")] == ["-arch=sm_52", "-arch=sm_75"]


def test_numbers_in_a_module_that_does_not_know_nvcc_are_named(tmp_path):
    files = {"setup.py": f"{HEAD}from gpus import *\nflags = {LISTED}{TAIL}", "gpus.py": "ARCHS = [52]\n"}
    ((finding, reason),) = ScriptProject(tmp_path, files).plan().unfixed.items()
    assert finding.path == "gpus.py" and ">= (13, 0)" in reason


@pytest.mark.parametrize(
    ("script", "symbol"),
    [
        ("if version() >= (13, 0):\n    raise RuntimeError('too new')\nflags = ['-arch=sm_80']", "raise"),
        ("assert version()[0] in (11, 12)\nflags = ['-arch=sm_80']", "assert"),
        ("if 100 <= cuda_ver < 111:\n    flags = ['-arch=sm_80']", "flags"),
        ("if FLAGS:\n    flags = FLAGS\nelif version() < (13, 0):\n    flags = ['-arch=sm_80']", "flags"),
        ("if version() < (12, 0):\n    sys.exit('too old')\nflags = ['-arch=sm_80']", None),
        (
            "try:\n    assert version()[0] < 13\nexcept AssertionError:\n    pass\nflags = ['-arch=sm_80']",
            None,
        ),
    ],
)
def test_a_script_that_stops_on_newer_releases_is_named(tmp_path, script, symbol):
    plan = ScriptProject(tmp_path, {"setup.py": HEAD + VERSION + script + TAIL}).plan()
    assert [(it.rule, it.symbol) for it in plan.unfixed] == [("refused-release", symbol)] * bool(symbol)


@pytest.mark.parametrize(
    "flags", [["-Xcompiler", "'-fPIC -std=c++14'"], ["--compiler-options=-std=c++14,-O2"]]
)
def test_the_standard_that_nvcc_hands_to_the_host_compiler(tmp_path, flags):
    files = {"setup.py": f"{HEAD}flags = {flags}{TAIL}", "a.cu": "#include <thrust/sort.h>\n"}
    project, before = ScriptProject(tmp_path, files), " ".join(flags)
    project.apply()
    assert [project.run(RUN, it) for it in ("12.9", "13.0")] == [before, before.replace("14", "17")]


@pytest.mark.parametrize(
    ("call", "count"),
    [('CUDAExtension("a", SOURCES', 1), ('Extension("a", ["a.cu"]', 1), ('Extension("a", ["b.cpp"]', 0)],
)
def test_a_plain_list_of_flags_for_an_extension(tmp_path, call, count):
    files = {
        "setup.py": f'# CUDA\n{call}, extra_compile_args=["-std=c++14"])\n',
        "a.cu": "#include <thrust/sort.h>\n",
    }
    assert [it.rule for it in ScriptProject(tmp_path, files).plan().findings] == ["cxx-standard"] * count


def test_a_major_and_a_minor_number_are_not_changed_alone(tmp_path):
    script = f'{HEAD}flags = [f"-arch=sm_{{a}}{{b}}" for a, b in [(6, 0)]]{TAIL}'
    (reason,) = ScriptProject(tmp_path, {"setup.py": script}).plan().unfixed.values()
    assert "written apart" in reason and "-arch=sm_75" in reason


@pytest.mark.parametrize(("declared", "given"), [("", ""), ("a, b=(1, 2),", "len('x')")])
def test_a_function_gets_nvcc_from_its_caller(tmp_path, declared, given):
    script = f"""import os, subprocess
def flags({declared}):
    return ["-arch=sm_52"]
def build():
    nvcc = os.environ["CUDA_HOME"] + "/bin/nvcc"
    subprocess.check_call([nvcc, *flags({given})])
build()
"""
    project = ScriptProject(tmp_path, {"setup.py": script})
    project.apply()
    assert [project.run(RUN, it) for it in ("12.9", "13.0")] == ["-arch=sm_52", "-arch=sm_75"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["-arch=sm_20", "-O2"]', '["-arch=sm_75", "-O2"]'),
        (f"{gencode(30, 80).split()}", f"{gencode(80).split()}"),
        (f"{gencode(80, 30).split()}", f"{gencode(80).split()}"),
        tuple(
            f'[f"-gencode=arch=compute_{{n}},code=sm_{{n}}" for n in {it}]' for it in (("30", "80"), ("80",))
        ),
        ('["-arch=sm_80"]\nflags.append("-gencode=arch=compute_30,code=sm_30")', '["-arch=sm_80"]'),
    ],
)
def test_what_no_release_of_the_range_takes_needs_no_guard(tmp_path, before, after):
    text = 'import subprocess\nflags = {}\nsubprocess.call(["nvcc", *flags])\n'
    project = ScriptProject(tmp_path, {"setup.py": text.format(before)}, least="13.0")
    project.apply()
    assert (project.root / "setup.py").read_text() == text.format(after)
