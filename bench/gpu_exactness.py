"""Run each exact device polyfill against the native operation on a GPU, bit for bit.

    python bench/gpu_exactness.py [NAME_PATTERN]

Needs nvcc 12.8 or later on PATH, and a GPU of compute capability 9.0 or later. Exits 1 if a result differs.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from guardfix.fallbacks.library import built_in_families
from guardfix.fallbacks.render import polyfills
from guardfix.model import Safety

BUILDS = {
    "default": ["-arch=native"],
    "fast math": ["-arch=native", "--use_fast_math"],
}
DEFINITION = re.compile(r"__device__ __forceinline__ [^(\n]*?(operator[^(]+|\w+)\(([^)]+)\)")
# Parameters that cannot take just any value.
SPECIAL = {"mask": "Mask", "lane": "Lane", "width": "Width"}
# What a helper stands for, where that is no function.
NATIVE = """
__device__ unsigned cuda_compat_movmatrix(unsigned tile) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(tile));
    return tile;
}
"""
# A polyfill with a known fault, to show that the comparison can fail: max(-0, +0) is +0.
CONTROL = """
__device__ __forceinline__ __half __hmax(const __half a, const __half b) { return b > a || a != a ? b : a; }
"""


class Function(NamedTuple):
    name: str
    types: tuple[str, ...]
    text: str

    @property
    def label(self) -> str:
        return f"{'control ' * (self.text == CONTROL)}{self.name}({', '.join(self.types)})"


def parameter_type(parameter: str) -> str:
    type_, name = re.fullmatch(r"(.*?)(\w+)", parameter.split("=")[0].strip()).groups()
    if "*" in type_:
        return type_[: type_.index("*") + 1]
    if type_.startswith("const "):
        type_ = type_.removeprefix("const ").removesuffix("&")
    return SPECIAL.get(name) or type_


def argument(type_: str, slot: int) -> str:
    if type_.endswith("&"):
        return f"*{argument(type_.replace('&', '*'), slot)}"
    return f"argument<{type_}>(input, {slot}, cell + {slot})"


def functions_in(text: str) -> Iterator[Function]:
    for name, parameters in DEFINITION.findall(text):
        types = tuple(parameter_type(parameter).strip() for parameter in parameters.split(","))
        if "Lane" in types:  # A shuffle from a lane outside the mask is undefined.
            types = tuple("AllLanes" if type_ == "Mask" else type_ for type_ in types)
        yield Function(name, types, text)


def exact_functions() -> list[Function]:
    """Removed functions, templates, names in namespaces and last resorts need programs of their own."""
    return [
        function
        for family in built_in_families()
        for fallback in family.fallbacks
        if fallback.safety is Safety.EXACT and fallback.rule != "removed" and not fallback.is_last_resort
        for name in fallback.names
        for polyfill in polyfills(fallback, name)
        if "template" not in polyfill.text and "namespace" not in polyfill.text
        for function in functions_in(polyfill.text)
    ]


def pair(number: int, function: Function) -> str:
    operands = [type_ for type_ in function.types if type_ not in ("Mask", "AllLanes")]
    arguments = ["~0u" if "AllLanes" in function.types else "argument<Mask>(input, 0, cell)"]
    arguments = arguments[: len(function.types) - len(operands)]
    arguments += [argument(type_, slot) for slot, type_ in enumerate(operands)]
    call = f"{function.name}({', '.join(arguments)})"
    # The polyfill hides the native overloads that it builds on; calls of those go to the global ones.
    text = re.sub(rf"= {re.escape(function.name)}\(", f"= ::{function.name}(", function.text)
    return f"""
namespace polyfill{number} {{
{text}
}}
struct Pair{number} {{
    static constexpr bool masked = {int("Mask" in function.types)};
    static constexpr int cells = {len(operands) if any(type_[-1] in "*&" for type_ in operands) else 0};
    __device__ static uint64_t native(uint32_t input, uint64_t *cell) {{ return bits_of(::{call}); }}
    __device__ static uint64_t polyfilled(uint32_t input, uint64_t *cell) {{
        return bits_of(polyfill{number}::{call});
    }}
}};
"""


def program(functions: list[Function]) -> str:
    pairs = "".join(pair(number, function) for number, function in enumerate(functions))
    reports = "".join(f'    report<Pair{n}>("{function.label}");\n' for n, function in enumerate(functions))
    return f'#include "gpu_exactness.cuh"\n{NATIVE}{pairs}\nint main() {{\n{reports}}}\n'


def build(source: Path, name: str) -> Path:
    binary = source.with_name(name.replace(" ", "-"))
    command = ["nvcc", "-std=c++17", f"-I{Path(__file__).parent}", *BUILDS[name], source, "-o", binary]
    subprocess.run(command, check=True)
    return binary


def judge(name: str, binary: Path) -> bool:
    output = subprocess.run([binary], check=True, stdout=subprocess.PIPE, text=True).stdout
    control, *rows = (line.split("\t") for line in output.splitlines())
    differing = [row for row in rows if int(row[1])]
    for label, count, first in differing:
        print(f"{name}: {label} differs on {count} inputs, first on {first}")
    print(f"{name}: {len(differing)} of {len(rows)} differ; the faulty control on {control[1]} inputs")
    return not differing and int(control[1]) > 0


def main() -> None:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    functions = [function for function in exact_functions() if re.search(pattern, function.name)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        source = Path(folder, "exactness.cu")
        source.write_text(program([*functions_in(CONTROL), *functions]))
        binaries = pool.map(lambda name: build(source, name), BUILDS)
        passed = [judge(name, binary) for name, binary in zip(BUILDS, binaries, strict=True)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
