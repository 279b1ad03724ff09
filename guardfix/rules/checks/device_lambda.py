"""A `__device__` lambda whose result type Thrust or CUB asks for on the host, where nvcc hides it."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.cpp.nodes import Form, Node
from guardfix.cpp.scopes import local_of
from guardfix.cpp.syntax import Span
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.device import specifiers
from guardfix.facts.symbols import call_by
from guardfix.facts.use import Use
from guardfix.model import Release
from guardfix.model.reach import both
from guardfix.rules.checks import Check
from guardfix.rules.reference import Reference
from guardfix.rules.registry import DEVICE_LAMBDA

_CCCL_2 = Release(12, 0)
_LAST_WITHOUT_ARROWS = Release(12, 5)  # Later releases read a trailing result type.
# For each function that asks: positions of arguments from the end, with the first release that asks.
_ASKING = {
    "thrust::reduce": {-1: _CCCL_2},
    "thrust::transform_reduce": {-1: _CCCL_2, -3: Release(12, 5)},
    "thrust::transform_inclusive_scan": {-2: _CCCL_2},
    "thrust::inner_product": {-2: _CCCL_2},
    "thrust::make_transform_iterator": {-1: _CCCL_2},
    "cub::DeviceReduce::Reduce": dict.fromkeys((-4, -3, -2), _CCCL_2),
    "cub::DeviceSegmentedReduce::Reduce": dict.fromkeys((-4, -3, -2), _CCCL_2),
    "cub::DeviceScan::ExclusiveScan": dict.fromkeys((-5, -4, -3), _CCCL_2),
    "cub::DeviceScan::InclusiveScan": dict.fromkeys((-4, -3, -2), _CCCL_2),
}


def _device_lambdas(reference: Reference) -> Iterator[Use]:
    program, entry = reference.program, reference.entry
    if entry.name not in _ASKING or not (call := call_by(reference.node)):
        return
    for position, first in _ASKING[entry.name].items():
        for function in filter(
            None, map(_lambda_of, call.arguments[position:][:1] if len(call.arguments) >= -position else ())
        ):
            head = tokens_in(function.syntax.code, function.start, function.children[-1].start)
            words = specifiers(program, function.source, frozenset(head))
            if (
                "__device__" not in words
                or "__host__" in words
                or reference.facts.on_device(reference.mention.place)
            ):
                continue
            last = _LAST_WITHOUT_ARROWS if function.part("result") else None
            builds = buildsets.between(first, last) & buildsets.NVCC
            if failing := both(reference.reach, builds & program.selected):
                place = Span(function.start, function.start + 1)
                yield Use(function.source, place, entry, DEVICE_LAMBDA, builds, reference.reach, failing)


def _lambda_of(argument: Node) -> Node | None:
    """The one that it is, or that its `auto` variable holds."""
    local = local_of(argument.bare)
    value = local.value if local and "auto" in local.declaration.specifiers else argument.bare
    return value if value and value.form is Form.LAMBDA else None


CHECK = Check(
    lambda use: f"{use.symbol} needs the result type of this __device__ lambda from CUDA {use.gap_start} on",
    _device_lambdas,
)
