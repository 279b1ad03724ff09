import pytest

from tests.remedies.builds.scripts import ScriptProject, gencode

RUN = ["bash", "build.sh"]
HEAD = '#!/bin/bash\nset -euo pipefail\nNVCC="$CUDA_HOME/bin/nvcc"\n'
PTX = "-gencode arch=compute_75,code=compute_75"
LOOP = 'do FLAGS="$FLAGS -gencode arch=compute_$n,code=sm_$n"; done\n$NVCC $FLAGS'
MAJOR = "major=$($NVCC --version | grep release | awk '{print $6}' | cut -c2- | cut -d. -f1)\n"


@pytest.mark.parametrize(
    ("script", "on_13"),
    [
        (f"$NVCC -O2 \\\n  {gencode(35)} \\\n  {gencode(80)} -c a.cu", f"-O2 {gencode(80)} -c a.cu"),
        (f'FLAGS="{gencode(60, 70)}"\n"$NVCC" $FLAGS', f"{gencode(75)} {PTX}"),
        (
            'flags=("-gencode" "arch=compute_60,code=sm_60" -O2)\n$NVCC "${flags[@]}"',
            f"{gencode(75)} {PTX} -O2",
        ),
        (f'FLAGS=\nLIST="${{ARCHS:-50 70 86}}"\nfor n in $LIST; {LOOP}', gencode(86)),
        (f'FLAGS=\nL=(\n  60\n  70  # Volta\n  86\n)\nfor n in "${{L[@]}}"; {LOOP}', gencode(86)),
        (f"FLAGS=\nfor n in 50 70 86; {LOOP}", gencode(86)),
        ('eval "$NVCC -arch=sm_52"', "-arch=sm_75"),
        ('n=52\nbuild() { $NVCC -arch=sm_$n "$@"; }\nbuild a.cu', "-arch=sm_75 a.cu"),
        ('case "${MODE:-}" in debug) F=-G ;; *) F=-arch=sm_52 ;; esac\n$NVCC $F', "-arch=sm_75"),
        (
            '$NVCC -gencode arch=compute_60,code=\\"sm_60,compute_60\\" ' + gencode(80),
            f"{gencode(75)} {PTX} {gencode(80)}",
        ),
        (
            f'{MAJOR}if [ "$major" -lt 12 ]; then\n  F=-arch=sm_35\nelse\n  F=-arch=sm_50\nfi\n$NVCC $F',
            "-arch=sm_75",
        ),
    ],
)
def test_13_gets_what_it_can_target_and_11_8_what_it_had(tmp_path, script, on_13):
    project = ScriptProject(tmp_path, {"build.sh": f"{HEAD}{script}\n"})
    before = project.run(RUN, "11.8")
    project.apply()
    assert (project.run(RUN, "11.8"), project.run(RUN, "13.0")) == (before, on_13)


def test_posix_sh_with_thrust_and_the_users_own_architecture(tmp_path):
    script = ': ${ARCH:=sm_52}\nnvcc -std=c++14 -arch=$ARCH a.cu && echo "built for sm_52"\n'
    project = ScriptProject(tmp_path, {"build.sh": script, "a.cu": "#include <thrust/sort.h>\n"})
    project.apply()
    command = ["sh", "build.sh"]
    assert project.run(command, "12.9", on_path=True) == "-std=c++14 -arch=sm_52 a.cu"
    assert project.run(command, "13.0", on_path=True) == "-std=c++17 -arch=sm_75 a.cu"
    assert project.run(command, "13.0", on_path=True, ARCH="sm_90") == "-std=c++17 -arch=sm_90 a.cu"


def test_without_nvcc_the_script_does_what_it_did(tmp_path):
    script = 'export CUDAARCHS="80;90"\necho "$CUDAARCHS" > "$LOG"\n'
    project = ScriptProject(tmp_path, {"build.sh": script}, least="11.2")
    project.apply()
    assert (project.run(RUN, "11.2", on_path=True), project.run(RUN, "", CUDACXX="none")) == ("80", "80;90")


def test_later_releases_keep_their_flags(tmp_path):
    project = ScriptProject(tmp_path, {"build.sh": f"{HEAD}$NVCC {gencode(80, 100)}\n"}, most="12.4")
    project.apply()
    assert project.run(RUN, "12.4") == gencode(80)
    assert project.run(RUN, "12.8") == gencode(80, 100)


def test_what_no_release_of_the_range_takes_needs_no_guard(tmp_path):
    text = f'{HEAD}$NVCC {gencode(30, 80)}\nfor n in 30 80; do F+=" {gencode("$n")}"; done\n$NVCC $F\n'
    project = ScriptProject(tmp_path, {"build.sh": text})
    project.apply()
    assert (project.root / "build.sh").read_text() == text.replace(f"{gencode(30)} ", "").replace("30 ", "")


def test_a_c_file_that_is_compiled_as_cuda(tmp_path):
    files = {"build.sh": f"{HEAD}$NVCC -x cu -std=c++11 b.c\n", "b.c": "#include <thrust/complex.h>\n"}
    project = ScriptProject(tmp_path, files)
    project.apply()
    assert project.run(RUN, "13.0") == "-x cu -std=c++17 b.c"


def test_an_exported_list_for_torch(tmp_path):
    script = 'export TORCH_CUDA_ARCH_LIST="6.0;7.0;8.0"\necho "$TORCH_CUDA_ARCH_LIST" > "$LOG"\n'
    project = ScriptProject(tmp_path, {"build.sh": script})
    project.apply()
    assert (project.run(RUN, "12.9"), project.run(RUN, "13.0")) == ("6.0;7.0;8.0", "8.0")


@pytest.mark.parametrize(
    "script",
    [
        '# nvcc -arch=sm_35\necho "try nvcc -arch=sm_35"\nexport UNRELATED=-arch=sm_35',
        f"{MAJOR}if (( major < 12 )); then $NVCC -arch=sm_35; fi",
        "v=$($NVCC -V | grep -oP 'release \\K[0-9.]+')\ncase $v in 11.*) $NVCC -arch=sm_35 ;; esac",
        "v=$($NVCC -V | sed -nE 's/.*se ([0-9.]+),.*/\\1/p')\n[[ ${v%%.*} -ge 13 ]] || $NVCC -arch=sm_70",
        "if $NVCC --list-gpu-code | grep -q sm_70; then $NVCC -arch=sm_70; fi",
        "if $NVCC -arch=sm_35 -c a.cu >/dev/null 2>&1; then $NVCC -arch=sm_35 a.cu; fi",
    ],
)
def test_a_script_that_suits_every_release_has_no_finding(tmp_path, script):
    plan = ScriptProject(tmp_path, {"build.sh": f"{HEAD}{script}\n"}).plan()
    assert plan.complete and not plan.findings


def test_where_nvcc_is_chosen_later_the_finding_says_what_to_write(tmp_path):
    script = "F=-arch=sm_60\nPATH=/opt/cuda/bin:$PATH\nnvcc $F\n"
    (reason,) = ScriptProject(tmp_path, {"build.sh": script}).plan().unfixed.values()
    assert "which nvcc" in reason and "-ge 130" in reason and "-arch=sm_75" in reason


def test_flags_for_a_script_that_sources_them_are_reported(tmp_path):
    (finding,) = ScriptProject(tmp_path, {"flags.sh": f'CUDA_GPUS="{gencode(60)}"\n'}).plan().unfixed
    assert finding.symbol == "compute_60"


def test_a_missing_option_is_added(tmp_path):
    files = {
        "build.sh": "nvcc -Werror all-warnings -arch=sm_52 a.cu\n",
        "a.cu": "__global__ void clear(double4 *values) { values->x = 0; }\n",
    }
    project = ScriptProject(tmp_path, files)
    project.apply()
    assert project.run(RUN, "12.9", on_path=True) == "-Werror all-warnings -arch=sm_52 a.cu"
    assert project.run(RUN, "13.0", on_path=True) == (
        "-D__NV_NO_VECTOR_DEPRECATION_DIAG -Werror all-warnings -arch=sm_75 a.cu"
    )


def test_a_broken_script_is_named(tmp_path):
    (skipped,) = ScriptProject(tmp_path, {"build.sh": 'if true; then\nnvcc "-arch=sm_35\n'}).plan().skipped
    assert "cannot be parsed" in skipped.reason


@pytest.mark.parametrize(
    "files",
    [
        {
            "build.sh": f'{HEAD}. "$(dirname "$0")/cfg/gpus"\n$NVCC -arch=sm_$N\n',
            "cfg/gpus": "N=52\nreturn\nN=35",
        },
        {"build.sh": f"{HEAD}source ./flags.sh\n$NVCC $F\n", "flags.sh": "F=-arch=sm_52\n"},
        {"build.sh": "[ -f env.sh ] && . ./env.sh\n$NVCC -arch=sm_52\n", "env.sh": HEAD},
        {
            "build.sh": f'{HEAD}source "cfg/${{SITE:-a}}.conf"\n$NVCC -arch=sm_$N\n',
            "cfg/a.conf": "N=52\n",
            "cfg/b.conf": "N=80\nsource cfg/b.conf\n",
        },
        {"build.sh": f"{HEAD}timeout 60 env LC_ALL=C nice -n 5 $NVCC -arch=sm_52\n"},
        {"build.sh": f"{HEAD}${{LAUNCHER:-}} $NVCC -arch=sm_52\n"},
        {
            "build.sh": "bash bin/nvcc_wrapper\n",
            "bin/nvcc_wrapper": f"{HEAD}arch=sm_52\nexec $NVCC -arch=$arch\n",
        },
    ],
)
def test_sourced_files_and_wrappers(tmp_path, files):
    project = ScriptProject(tmp_path, files)
    project.apply()
    assert [project.run(RUN, it) for it in ("12.9", "13.0")] == ["-arch=sm_52", "-arch=sm_75"]


@pytest.mark.parametrize("command", ["docker run image nvcc", "./cuda-cc", "PATH=/opt/bin ssh host nvcc"])
def test_an_nvcc_that_cannot_be_asked_is_named(tmp_path, command):
    files = {"build.sh": f"# For CUDA.\n{command} -std=c++14 a.cu\n", "a.cu": "#include <thrust/sort.h>\n"}
    (reason,) = ScriptProject(tmp_path, files).plan().unfixed.values()
    assert "which nvcc" in reason and "-std=c++17" in reason


def test_a_script_that_stops_on_newer_releases_is_named(tmp_path):
    script = f"{HEAD}{MAJOR}case $major in\n11|12) $NVCC -arch=sm_80 ;;\n*) echo unknown; exit 1 ;;\nesac\n"
    (finding,) = ScriptProject(tmp_path, {"build.sh": script}).plan().unfixed
    assert (finding.rule, finding.line, str(finding.fails_on[0])) == ("refused-release", 7, "13.0")
