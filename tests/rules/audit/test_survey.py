from click import unstyle

from guardfix.report.survey import render

NEW = "cudaError_t id(unsigned long long *n) {\n    return cudaStreamGetId(0, n);\n}\n"
GONE = "cudaError_t wait() {\n    return cudaThreadSynchronize();\n}\n"


def survey(audit, files):
    return unstyle(render(audit(files, "11.2", "13.2", repair=False).plan))


def test_it_names_both_ends_their_causes_and_what_the_fixes_add(audit):
    assert survey(audit, NEW + GONE).splitlines()[:7] == [
        "Found nothing that stops CUDA 12.0 to 12.9.",
        "  CUDA 11.8 is stopped by:",
        "    a.cu:2:12: cudaStreamGetId needs CUDA 12.0",
        "  CUDA 13.0 is stopped by:",
        "    a.cu:5:12: cudaThreadSynchronize was removed in CUDA 13.0",
        "",
        "After guardfix's fixes, nothing that it found stops CUDA 11.2 to 13.2.",
    ]


def test_what_has_no_fix_still_sets_an_end(audit):
    text = survey(audit, {"a.cu": NEW, "build.sh": "docker run cuda nvcc -arch=sm_89 a.cu\n"})
    assert "found stops CUDA 11.8 to 13.2.\n  CUDA 11.7 is stopped by:\n    build.sh:1:28" in text


def test_an_option_narrows_the_range_without_setting_it(audit):
    text = survey(audit, f"#ifdef TRACE\n{NEW}#endif\n")
    assert text.startswith("Found nothing that stops CUDA 11.2 to 13.2")
    assert "not 11.2 to 11.8 with defined(TRACE) (cudaStreamGetId, a.cu:3:12)" in text


def test_a_wrong_guard_stops_no_build(audit):
    text = survey(audit, "#if CUDART_VERSION >= 11400\n#endif\n")
    assert "every release that was checked" in text
    assert "1 finding besides" in text
    assert text.endswith('--build "COMMAND" --min-cuda 11.2` would show whether it builds.')


def test_a_tree_that_builds_nowhere(audit):
    text = survey(audit, {"a.cu": NEW, "build.sh": "docker run cuda nvcc -arch=sm_35 a.cu\n"})
    assert text.startswith("Found something that stops every release")
    assert "found stops CUDA 11.2 to 11.8." in text
