import subprocess
import sys

import pytest

from guardfix.fallbacks.library import Library, built_in_families
from guardfix.fallbacks.names import once_macro
from guardfix.fallbacks.render import check, polyfills
from guardfix.fallbacks.sites import Argument, Site
from guardfix.model import Release, Safety
from guardfix.model.errors import GuardfixError

OWN = """
[[fallback]]
names = ["cudaFuncGetName"]
arguments = 2
safety = "exact"
reason = "Asks the registry."
replacement = "registry_name{{ rest }}"
"""


def site(name, *args, rule="too-new", **details):
    arguments = tuple(Argument(text, "++" not in text) for text in args) if args else None
    return Site(name, name, rule, "c++", args=arguments, **details)


def replacements(use, release=None):
    on = release and Release(*map(int, release.split(".")))
    return [
        rendering.replacement
        for rendering in Library().renderings(use)
        if not on or (rendering.since or on) <= on <= (rendering.until or on)
    ]


def project(tmp_path, content):
    (tmp_path / "own.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return Library([tmp_path])


def test_built_in_templates_pass_the_checks_of_a_project_and_carry_examples():
    for family in built_in_families():
        check(family)
        assert family.title
        assert all(fallback.example for fallback in family.fallbacks), family.source


def test_helpers_of_one_name_have_one_text():
    """Two texts would be two definitions in a file that needs both."""
    texts = {}
    for family in built_in_families():
        for fallback in family.fallbacks:
            for name in fallback.names:
                for polyfill in polyfills(fallback, name):
                    key = once_macro(polyfill) or polyfill.text
                    assert texts.setdefault(key, polyfill.text) == polyfill.text, key


def test_an_unknown_name_has_no_rendering():
    assert Library().renderings(site("cudaMalloc", "&p", "8")) == ()


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (site("cudaFuncGetName", "&name", "f", statement=True), 'name = "(unknown kernel)"'),
        (site("cudaFuncGetName", "names + i", "f"), '(*(names + i) = "(unknown kernel)", cudaSuccess)'),
        (site("cudaFuncGetName", "&n", "f[i++]"), '((void)f[i++], n = "(unknown kernel)", cudaSuccess)'),
        (site("cudaHostRegisterReadOnly", in_flags=True), ""),
        (site("cudaHostRegisterReadOnly"), "0"),
        (site("cudaThreadSynchronize", rule="removed"), "cudaDeviceSynchronize"),
        (site("float2int", "x", "cudaRoundMinInf", rule="removed"), "__float2int_rd(x)"),
        (site("cub::WARP_ANY", "vote", "mask", rule="removed"), "__any_sync(mask, vote)"),
    ],
)
def test_replacements(use, expected):
    assert replacements(use) == [expected]


@pytest.mark.parametrize(
    "use",
    [
        site("cudaDeviceProp.clockRate", object=Argument("prop", True), written=True),
        site("cudaDeviceProp.clockRate", object=Argument("prop", True), on_device=True),
        site("cudaEventRecordWithFlags", "event", "stream", "cudaEventRecordExternal"),
        site("cudaMallocAsync", "&p", "size", "pool", "stream"),
        site("cudaGetDriverEntryPointByVersion", '"cuInit"', "&f", "12000", "0"),
        site(
            "ptx:movmatrix",
            "a",
            "b",
            instruction="movmatrix.sync.aligned.m8n8.trans.b16 %0, %1; not.b32 %0, %0;",
        ),
    ],
    ids=lambda use: use.name,
)
def test_no_fallback_where_it_would_change_a_result(use):
    assert replacements(use) == []


@pytest.mark.parametrize(
    ("call", "release", "expected"),
    [
        ("cudaGraphInstantiate e g 0", "11.2", "cudaGraphInstantiate(e, g, nullptr, nullptr, 0)"),
        ("cudaGraphInstantiate e g flags", "11.4", "cudaGraphInstantiateWithFlags(e, g, flags)"),
        ("cudaGraphInstantiate e g flags", "11.3", "cuda_compat_instantiate_with_flags(e, g, flags)"),
        (
            "cudaMemPrefetchAsync p n i++",
            "13.0",
            "cudaMemPrefetchAsync(p, n, cuda_compat_mem_location(i++), 0)",
        ),
        ("cudaMemPrefetchAsync p n to 0 s", "12.2", "cudaMemPrefetchAsync_v2(p, n, to, 0, s)"),
        (
            "cudaMemPrefetchAsync p n to 0 s",
            "12.1",
            "cudaMemPrefetchAsync(p, n, cuda_compat_location_device(to), s)",
        ),
        ("cudaGraphGetEdges g a b &n", "13.0", "cudaGraphGetEdges(g, a, b, nullptr, &n)"),
        ("cudaGraphGetEdges g a b NULL &n", "12.0", "cudaGraphGetEdges(g, a, b, &n)"),
        ("cuStreamGetCaptureInfo s a b c d &n", "13.0", "cuStreamGetCaptureInfo(s, a, b, c, d, nullptr, &n)"),
        ("cuStreamGetCaptureInfo s a b c d NULL &n", "11.8", "cuStreamGetCaptureInfo_v2(s, a, b, c, d, &n)"),
        ("cuStreamGetCaptureInfo s a b NULL NULL NULL", "11.2", "cuStreamGetCaptureInfo(s, a, b)"),
        (
            "cudaMemcpy3DBatchAsync n ops &bad 0 s",
            "13.0",
            "cuda_compat_unknown_index(cudaMemcpy3DBatchAsync(n, ops, 0, s), &bad)",
        ),
    ],
)
def test_arguments_reach_their_places_on_each_release(call, release, expected):
    found = replacements(site(*call.split(), rule="signature-changed"), release)
    assert [text for text in found if text is not None] == [expected]


def test_a_field_is_asked_of_the_device_that_filled_the_struct():
    field = site("cudaDeviceProp.clockRate", rule="removed", object=Argument("prop", True))
    assert (
        replacements(field._replace(device_index="gpu"))[0]
        == "cuda_compat_device_attribute(cudaDevAttrClockRate, gpu)"
    )
    assert replacements(field) == ["cuda_compat_device_property(cudaDevAttrClockRate, prop)"]


def test_each_overload_is_a_polyfill_with_its_own_header():
    (rendering,) = Library().renderings(site("__hgt2_mask", "a", "b"))
    assert [(p.supplies, p.overload, p.includes) for p in rendering.polyfills] == [
        ("__hgt2_mask", "__half2", ("cuda_fp16.h",)),
        ("__hgt2_mask", "__nv_bfloat162", ("cuda_bf16.h",)),
    ]


def test_source_text_is_never_read_as_a_template():
    assert replacements(site("cudaThreadSetLimit", "{{ 1 + 1 }}", "{% x")) == [
        "cudaDeviceSetLimit({{ 1 + 1 }}, {% x)"
    ]


@pytest.mark.parametrize("saved", [OWN.encode(), OWN.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_project_template_replaces_the_built_in_ones_of_its_names(tmp_path, saved):
    library = project(tmp_path, saved)
    (rendering,) = library.renderings(site("cudaFuncGetName", "&name", "f"))
    assert (rendering.safety, rendering.replacement) == (Safety.EXACT, "registry_name(&name, f)")
    assert library.renderings(site("__builtin_assume", "x"))


def test_the_safest_rendering_comes_first(tmp_path):
    library = project(tmp_path, OWN.replace("exact", "fatal") + OWN)
    found = library.renderings(site("cudaFuncGetName", "&name", "f"))
    assert [rendering.safety for rendering in found] == [Safety.EXACT, Safety.FATAL]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("[[fallback", "line 1|end of document"),
        ("", "has no"),
        ("format = 2\n" + OWN, "format 1 only"),
        (OWN.encode("utf-16"), "UTF-8"),
        (OWN + "sinse = '12.0'", "unknown key `sinse`"),
        (OWN + "since = 12.0", "release in quotes"),
        (OWN + "since = '13.0'\nuntil = '12.0'", "later than"),
        (OWN + "polyfills = 'helper'", r"no \[polyfill.helper\]"),
        (OWN + "when = 'args |'", "fallback 1"),
        (OWN + "definition = 'int {{ args[0] }};'", "`args` is not defined"),
        (OWN.replace("exact", "safe"), "must be one of exact"),
        (OWN.replace('["cudaFuncGetName"]', "3"), "`names` must be"),
        (OWN.replace("= 2", '= "two"'), "`arguments` must be"),
        (OWN.replace("rest }}", "rest"), "fallback 1"),
        (OWN.replace("rest", "rset"), "`rset` is not defined"),
        (OWN.replace("rest", "rest | nonsense"), "nonsense"),
        (OWN.replace("replacement", "example"), "needs a `replacement`"),
    ],
)
def test_a_broken_template_is_one_line_that_names_its_file(tmp_path, content, problem):
    with pytest.raises(GuardfixError, match=problem) as raised:
        project(tmp_path, content)
    assert str(raised.value).startswith(str(tmp_path / "own.toml"))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("expression", ["args[5]", "1 // 0", "name.__class__.__mro__"])
def test_a_template_that_fails_on_a_use_names_its_file(tmp_path, expression):
    library = project(tmp_path, OWN.replace("rest", expression))
    with pytest.raises(GuardfixError, match=r"own\.toml: cannot render cudaFuncGetName"):
        library.renderings(site("cudaFuncGetName", "&name", "f"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "runs for more"),
        ("{{ (name * 4) is matching('(.*)*x') }}", "runs for more"),
        ("{{ 9 ** (9 ** 9) }}", "runs for more"),
        ("{{ name * 99999 }}", "longer than 1 MiB"),
        ("{% for a in args %}" * 30 + "{% endfor %}" * 30, "nested"),
    ],
)
def test_a_template_without_end_is_stopped_and_named(tmp_path, monkeypatch, text, problem):
    monkeypatch.setattr("guardfix.fallbacks.render.MOST_SECONDS", 0.3)
    with pytest.raises(GuardfixError, match=rf"own\.toml: .*{problem}"):
        project(tmp_path, OWN.replace("{{ rest }}", text)).renderings(site("cudaFuncGetName", "&name", "f"))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(GuardfixError, match="absent: no such folder"):
        Library([tmp_path / "absent"])


def test_jinja_is_not_imported_until_a_template_needs_it():
    script = (
        "import sys; from guardfix.fallbacks.library import Library, Site\n"
        "assert Library().renderings(Site('__builtin_assume', '', 'too-new', 'cuda'))\n"
        "assert 'jinja2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
