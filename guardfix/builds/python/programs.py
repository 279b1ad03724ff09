"""What a Python script asks of nvcc, and the flags that it hands to other programs."""

import re
from collections.abc import Iterator
from typing import Any

from guardfix.builds.commands import Tool
from guardfix.builds.python.choices import choices_of, varying
from guardfix.builds.python.operations import Finished, as_text
from guardfix.builds.scripts.calls import Call, calls_in, calls_with_variable, names_a_tool, without_launcher
from guardfix.builds.scripts.toolkit import AskedToolkit, is_trial
from guardfix.builds.scripts.values import fields, is_nvcc

TORCH_ARCHITECTURES = re.compile(r"\d+\.\da?(?:\+PTX)?(?:;\d+\.\da?(?:\+PTX)?)+")
_TOOL_OF_KEY = dict.fromkeys(("nvcc", "extra_cuda_cflags", "nvcc_dlink"), Tool.NVCC) | {
    "libraries": Tool.LINKER
}


class NvccFails(Exception):
    """What `check_call` and `check_output` raise."""


def nvcc_answer(toolkit: AskedToolkit, function: str, command: Any) -> Any:
    """The result of a call that runs nvcc only to learn something. None for any other."""
    lines = map(without_launcher, _command_lines(command))
    if not (line := next((each for each in lines if each and is_nvcc(each[0])), None)):
        return None
    output = varying(toolkit, lambda: toolkit.output(line[1:]))
    if output is None and not is_trial(line):
        return None
    works, name = output is not None or toolkit.accepts(line[1:]), function.rpartition(".")[2]
    if name in ("call", "system"):
        return int(not works)
    if not works and name.startswith("check_"):
        raise NvccFails
    return output or Finished(int(not works))


def with_nvcc_key(function: str, given: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    """An extension's plain list of flags is nvcc's under PyTorch, or if all that it compiles is CUDA."""
    flags, sources = named.get("extra_compile_args"), named.get("sources", given[1:] and given[1])
    is_cuda = type(sources) is list and sources and all(as_text(each).endswith(".cu") for each in sources)
    if type(flags) is list and (is_cuda or function.endswith("CUDAExtension")):
        return named | {"extra_compile_args": {"nvcc": flags}}
    return named


def calls_with(value: Any, key: str = "") -> Iterator[Call]:
    """A value leaves the script, under the name of an argument, a key or an environment variable."""
    for each in choices_of(value):
        if isinstance(each, dict):
            for inner_key, inner in each.items():
                yield from calls_with(inner, as_text(inner_key))
            continue
        if key and isinstance(each, str):
            yield from calls_with_variable(key, each)
        tool = _TOOL_OF_KEY.get(key)
        for line in _command_lines(each, is_for_tool=bool(tool)):
            yield from [Call(tool, tuple(line), None)] if tool else calls_in(line)


def _command_lines(value: Any, is_for_tool: bool = False) -> Iterator[list[str]]:
    """A list or a string as arguments, so many times that each choice of each item occurs."""
    for each in choices_of(value):
        if isinstance(each, str) and (is_for_tool or names_a_tool(each)):
            yield from (fields(line) for line in fields(each, r"\n&|"))
        elif isinstance(each, list | tuple):
            items = list(map(choices_of, each))
            for index in range(max(map(len, items), default=0)):
                texts = [as_text(item[index if index < len(item) else -1]) for item in items]
                if is_for_tool or names_a_tool(" ".join(texts)):
                    yield [word for text in texts for word in (fields(text) if _has_value(text) else [text])]


def _has_value(text: str) -> bool:
    """A build that joins the list for a shell may keep an option and its value in one item."""
    return text.startswith(("-gencode ", "-arch ", "--generate-code "))
