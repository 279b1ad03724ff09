import pytest

from tests.support import Project

FLAGS = ["-Wno-deprecated-declarations"]
TABLE = "texture<float> table;\n"
KERNEL = "__global__ void read(float *out) { *out = tex1Dfetch(table, 0); }\n"
BIND = "cudaBindTexture(0, table, p, 4);"
SET = "table.normalized = 1;"
LAUNCH = "read<<<1, 1>>>(p);"


def program(body, before=TABLE + KERNEL):
    return f"{before}void run(float *p) {{\n    {body}\n}}\n"


def patched(tmp_path, text, **others):
    project = Project(tmp_path, {"a.cu": text, **others})
    assert not project.plan.unfixed
    return project.patched["a.cu"].decode()


def test_references_in_a_header_are_bound_from_host_code_and_read(fixed):
    files = {
        "image.h": "#pragma once\nstruct textureReference;\nvoid attach(textureReference &, const void *);\n",
        "image.cpp": '#include <cuda_runtime.h>\n#include "image.h"\n'
        "void attach(textureReference &to, const void *p) {\n"
        "    cudaBindTexture(0, &to, p, &to.channelDesc, 64);\n"
        "    to.filterMode = cudaFilterModePoint;\n}\n",
        "kernels.cuh": "#pragma once\n"
        "typedef texture<uchar4, 1, cudaReadModeNormalizedFloat> Colours;\n"
        "namespace gpu { Colours colours; }\n"
        "static texture<short2, 2> plane(1, cudaFilterModePoint);\n"
        "surface<void, 2> canvas;\n"
        "texture<float> forgotten;\n"
        "inline __device__ float alpha(Colours from) { return tex1Dfetch(from, 0).w; }\n",
        "a.cu": '#include "image.h"\n#include "kernels.cuh"\n'
        "__global__ void paint() {\n"
        "    surf2Dwrite(alpha(gpu::colours) + tex2Dgather(plane, 0, 0).w, canvas, 0, 0); }\n"
        "void run(float *p, cudaArray_t array) {\n"
        "    attach(gpu::colours, p);\n"
        "    cudaBindTexture2D<short2, 2>(0, plane, p, 1, 1, 512);\n"
        "    cudaBindSurfaceToArray(canvas, array);\n"
        "    paint<<<1, 1>>>();\n"
        "    cudaUnbindTexture(plane);\n}\n",
    }
    project = fixed(files, flags=FLAGS)
    assert b"cuda_compat_refresh(::gpu::colours) ? (void)0 : paint<<<" in project.patched["a.cu"]
    assert "forgotten" not in project.code_on("12.0")


def test_an_unused_reference_needs_no_polyfill(tmp_path):
    assert patched(tmp_path, TABLE) == f"#if CUDART_VERSION < 12000\n{TABLE}#endif\n"


def test_a_reference_that_only_a_macro_names_is_not_unused(tmp_path):
    text = "texture<float> table_1;\n#define BIND(n) cudaBindTexture(0, table_##n, p)\n"
    assert "CUDA_COMPAT_REFERENCE texture<float> table_1;" in patched(tmp_path, program("BIND(1);", text))


@pytest.mark.parametrize(
    ("body", "is_late"),
    [
        (f"{SET} {BIND} {LAUNCH}", False),
        (f"if (p) {{ {SET} }} cudaMemset(p, 0, 4); if ({BIND[:-1]}) return; {LAUNCH}", False),
        (f"cudaTextureDesc d; d.normalizedCoords = 1; d.sRGB = 1; use(&table); {BIND} {LAUNCH}", False),
        (f"{BIND} {SET} {LAUNCH}", True),
        (f"{SET} {LAUNCH} {BIND}", True),
        (f"{SET} other(); {BIND} {LAUNCH}", True),
        (f"{SET} if (p) {BIND} {LAUNCH}", True),
        (f"if (p) {SET} else {BIND} {LAUNCH}", True),
        (f"{SET} p && {BIND} {LAUNCH}", True),
        (f"{SET}\n#ifdef AGAIN\n{BIND}\n#endif\n{LAUNCH}", True),
        (f"for (;;) {{ {LAUNCH} {SET} }} {BIND}", True),
        (f"int &same = table.sRGB; {BIND} same = 1; {LAUNCH}", True),
        (f"table.addressMode[0] = table.addressMode[1] = cudaAddressModeWrap; {BIND} {LAUNCH}", False),
        (f"auto &same = table; {BIND} same.sRGB = 1; {LAUNCH}", True),
    ],
)
def test_a_launch_takes_up_attributes_unless_a_bind_does(tmp_path, body, is_late):
    assert ("cuda_compat_refresh(table) ? (void)0 : read<<<" in patched(tmp_path, program(body))) == is_late


def test_only_launches_that_reach_a_fetch_take_up_attributes(tmp_path):
    before = (
        f"{TABLE}__device__ float get() {{ return tex1Dfetch(table, 0); }}\n"
        "__global__ void read(float *out) { *out = get(); }\n__global__ void idle() {}\n"
    )
    text = patched(tmp_path, program(f"{BIND} {SET}\n{LAUNCH}\nidle<<<1, 1>>>();", before))
    assert ": read<<<" in text
    assert ": idle<<<" not in text


FUNCTOR = f"{TABLE}struct Get {{ __device__ float operator()() {{ return tex1Dfetch(table, 0); }} }};\n"
POLLING = f"{TABLE}__global__ void read(volatile int *go) {{ while (!*go) {{}} tex1Dfetch(table, 0); }}\n"


@pytest.mark.parametrize(
    ("text", "why", "advice"),
    [
        (
            program(f"{BIND} {SET} cudaLaunchKernel((void *)read, 1, 1, 0);"),
            "every launch",
            "before the bind",
        ),
        (program(f"{BIND} {SET} each(Get());", FUNCTOR), "every kernel", "before the bind"),
        (program(f"{BIND} cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);"), "graphs", "argument"),
        (program(f"{BIND} cudaMallocHost(&p, 4);", POLLING), "wait for the host", "argument"),
        (program('const textureReference *r; cudaGetTextureReference(&r, "table");'), "its name", "argument"),
        (program(BIND, f'extern "C" {TABLE}{KERNEL}'), "extern", "argument"),
        (
            program(BIND, "texture<float> table(0, filter(), cudaAddressModeWrap);\n"),
            "no constants",
            "argument",
        ),
        (TABLE + KERNEL, "no host code binds", "argument"),
        ("struct Holder { static texture<float> table; };\n", "no plain variable", "argument"),
        ("__global__ void read(texture<float> table) {}\n", "a kernel takes", "argument"),
    ],
)
def test_what_is_not_proved_is_withheld_with_what_to_write(tmp_path, text, why, advice):
    plan = Project(tmp_path, {"a.cu": text}).plan
    assert not plan.fixes
    assert plan.unfixed
    assert all(why in reason and advice in reason for reason in plan.unfixed.values())


def test_a_launch_in_another_unit_cannot_take_up_attributes(tmp_path):
    elsewhere = program(LAUNCH, "__global__ void read(float *);\n").replace("run", "other")
    plan = Project(tmp_path, {"a.cu": program(f"{BIND} {SET}"), "b.cu": elsewhere}).plan
    assert any("a launch cannot name it (b.cu:3)" in reason for reason in plan.unfixed.values())


def test_more_references_than_could_be_switched_off_are_kept(tmp_path):
    tables = "".join(f"texture<float> table{at};\n" for at in range(70))
    binds = " ".join(f"cudaBindTexture(0, table{at}, p);" for at in range(70))
    assert patched(tmp_path, program(binds, tables)).count("static CUDA_COMPAT_REFERENCE") == 70


@pytest.mark.parametrize("head", ["", "#pragma once\n"])
def test_the_polyfills_stay_outside_a_namespace_that_includes_the_references(tmp_path, head):
    files = {"a.cu": 'namespace gpu {\n#include "b.cuh"\n}\n', "b.cuh": head + program(f"{BIND} {LAUNCH}")}
    project = Project(tmp_path, files)
    project.assert_settled()
    assert b"struct texture " in project.patched["a.cu"].partition(b"namespace gpu")[0]
    assert b"struct" not in project.patched["b.cuh"]


def test_a_macro_may_leave_the_semicolon_to_its_user(tmp_path):
    text = patched(
        tmp_path, program(BIND, f"#define DECLARE(name) texture<float> name\nDECLARE(table);\n{KERNEL}")
    )
    assert "#define DECLARE(name) static CUDA_COMPAT_REFERENCE texture<float> name\n" in text


def test_the_project_may_overload_a_fetch(tmp_path):
    own = "__device__ float tex1Dfetch(texture<float> from, long2 at) { return tex1Dfetch(from, at.x); }\n"
    assert "&reference, int x)" in patched(tmp_path, program(BIND, TABLE + own + KERNEL))


def test_units_share_an_extern_reference(fixed):
    files = {
        "table.cuh": f"#pragma once\nextern {TABLE}__global__ void read(float *);\n",
        "a.cu": program(f"{BIND}\n{SET}\n{LAUNCH}", f'#include "table.cuh"\n{TABLE}'),
        "b.cu": f'#include "table.cuh"\n{KERNEL}',
    }
    project = fixed(files, flags=[*FLAGS, "-rdc=true"])
    assert b"CUDA_COMPAT_LINKAGE(extern) CUDA_COMPAT_REFERENCE texture<" in project.patched["table.cuh"]
    assert b"CUDA_COMPAT_LINKAGE() CUDA_COMPAT_REFERENCE texture<" in project.patched["a.cu"]
    assert project.patched["a.cu"].count(b"cuda_compat_refresh(table) ?") == 1


def test_a_definition_that_only_other_units_name_is_not_unused(tmp_path):
    other = program(f"{BIND} {LAUNCH}", f"extern {TABLE}{KERNEL}")
    assert "CUDA_COMPAT_LINKAGE() " in patched(tmp_path, TABLE, **{"b.cu": other})


CAPTURE = "void capture() { cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal); }\n"
CALLER = "void run(float *);\nint main() { run(0); }\n"


@pytest.mark.parametrize(
    ("others", "is_fixed"),
    [
        ([CALLER, CAPTURE + "int main() {}"], True),
        ([CALLER, CAPTURE + "void run(float *) {}\nint main() { run(0); }"], True),
        ([CALLER, CAPTURE + CALLER], False),
        ([CALLER, CAPTURE], False),
        ([CAPTURE + "int main() {}"], False),
        ([CAPTURE, "void capture(), run(float *);\nint main() { capture(); run(0); }"], False),
        (
            [
                "void run(float *);\nvoid step() { run(0); }\n#ifdef TEST\nint main() {}\n#endif\n",
                CAPTURE + "void step();\nint main() { step(); }",
            ],
            False,
        ),
    ],
)
def test_only_the_graphs_of_another_program_do_no_harm(tmp_path, others, is_fixed):
    files = {"a.cu": program(f"{BIND} {LAUNCH}"), **{f"{at}.cu": text for at, text in enumerate(others)}}
    assert bool(Project(tmp_path, files).plan.unfixed) != is_fixed


def test_a_macro_may_paste_the_name_of_a_fetch(tmp_path):
    kernel = "#define FETCH(how) tex1D##how\n" + KERNEL.replace("tex1Dfetch", "FETCH(fetch)")
    text = patched(tmp_path, program(BIND, TABLE + kernel))
    assert "tex1Dfetch(const texture<" in text
    assert "tex2D" not in text
