"""What the pipelines with which a Makefile asks for nvcc's release would print. Nothing is run."""

import operator
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from guardfix.builds.make.marks import UNKNOWN
from guardfix.catalog.releases import architectures
from guardfix.model import Release

_BANNER = """nvcc: NVIDIA (R) Cuda compiler driver
Copyright (c) 2005-2025 NVIDIA Corporation
Built on Mon_Jan__6_12:00:00_PST_2025
Cuda compilation tools, release {0}, V{0}.0
Build cuda_{0}.r{0}/compiler.0_0
"""
_ASKS = re.compile(
    r"(?i)nvcc\S*(?:\s.*)?\s(?:--version|-V|--help|--list-gpu|-arch-ls|-code-ls)|include/cccl|cuda\S*/version\."
)
LAUNCHER = re.compile(rf"\w+=|(?:\S*ccache|env|{UNKNOWN})$")
_REDIRECTION = re.compile(r"\s2>\s*(?:&1|/dev/null)")
_DISCARDED = ">/dev/null"
_SUBSTITUTION = re.compile(r"`([^`]*)`|\$\(([^()]*)\)")
_IF = re.compile(r"\s*if (.*?);\s*then (.*?);\s*(?:else (.*?);\s*)?fi\b;?\s*")
_FOR = re.compile(r"\s*for (\w+) in ([^;$`]*);\s*do (.*?);\s*done;?\s*")
# What a machine without a GPU gets, as most that build packages are.
_WITHOUT_GPU = re.compile(
    r"""(?i)(?:nvidia-smi|query|arch|gpu|cuda).*\|\|\s*echo (["']?)((?:sm_|compute_)?[2-9]\.?\d)\1\s*\Z"""
)
_COMPARISON = re.compile(r"\s*\(?\s*([\d.]+)\s*([<>]=?|[=!]=|=)\s*([\d.]+)\s*\)?\s*")
_OPERATORS = {
    spelling: getattr(operator, name)
    for name, signs in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "= ==", "ne": "!="}.items()
    for spelling in (f"-{name}", *signs.split())
}
_CLASSES = {"[:digit:]": "0-9", "[:space:]": r"\s", "[:upper:]": "A-Z", "[:lower:]": "a-z"}


class _Opaque(Exception):
    """Only running it would tell."""


def output(command: str, release: Release) -> tuple[str | None, bool]:
    """The text, if it is known, and whether the command asks the toolkit."""
    with suppress(_Opaque, ValueError, LookupError, re.error):
        return _list(command, release), bool(_ASKS.search(command))
    if _ASKS.search(command):
        return None, True
    fallback = _WITHOUT_GPU.search(command)
    return fallback and fallback[2], False


def with_variable(text: str, name: str, value: str) -> str:
    """With a variable of the shell expanded. A mark may stand after the dollar sign."""
    return re.sub(rf"(?a)\$([^\x00-\xff]*)(?:{name}\b|\{{{name}\}})", lambda it: it[1] + value, text)


def _list(command: str, release: Release) -> str:
    if loop := _FOR.fullmatch(command):
        return "".join(_list(with_variable(loop[3], loop[1], item), release) for item in loop[2].split())
    command = _SUBSTITUTION.sub(lambda m: _list(m[1] or m[2] or "", release).strip(), command)
    if choice := _IF.fullmatch(command):
        command = f"{choice[1]} && {choice[2]} || {choice[3] or 'true'}"
    printed, text, status, joint, runs = "", "", 0, ";", True
    words: list[str] = []
    for token in (*_tokens(command), ";"):
        if token not in (";", "&&", "||", "|"):
            words.append(token.replace("$?", str(status)))
            continue
        runs = runs if joint == "|" else joint == ";" or (joint == "&&") == (status == 0)
        if runs and words:
            text, status = _program([word for word in words if word != _DISCARDED], text, release)
            text = "" if _DISCARDED in words else text
        if token != "|":
            printed, text = printed + text, ""
        words, joint = [], token
    return printed


@lru_cache(8)  # Each release gets the same command in turn.
def _tokens(command: str) -> tuple[str, ...]:
    command = re.sub(r"\s1?>\s*/dev/null", f" {_DISCARDED}", command)
    lexer = shlex.shlex(_REDIRECTION.sub(" ", command), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters = True, ""
    return tuple(lexer)


def _program(words: list[str], text: str, release: Release) -> tuple[str, int]:
    while LAUNCHER.match(words[0]):
        words = words[1:]
    name, *arguments = words
    if name.startswith("@") and name.count("@") % 2:  # The shell knows no such program.
        raise _Opaque
    name = posixpath.basename(name)
    if name in ("nvcc", "nvcc_wrapper", "@NVCC@"):
        return _nvcc(arguments, release), 0
    if name in ("which", "command") and "nvcc" in arguments[-1]:
        return f"{UNKNOWN}/bin/nvcc\n", 0
    if name in ("test", "["):
        return "", int(not _test([each for each in arguments if each != "]"], release))
    if any(UNKNOWN in each for each in arguments) or UNKNOWN in text:
        raise _Opaque
    if name == "echo":
        return " ".join(each for each in arguments if not re.fullmatch("-[neE]+", each)) + "\n", 0
    if name == "expr":
        holds = _compared(" ".join(arguments))
        return f"{holds}\n", 1 - holds
    options = "".join(each[1:] for each in arguments if re.fullmatch("-[a-zA-Z]+", each))
    operands = [each for each in arguments if not re.fullmatch("-[a-zA-Z]+", each)]
    lines = list(_FILTERS[name](options + "E" * (name == "egrep"), operands, text.splitlines()))
    return "".join(f"{line}\n" for line in lines), int("grep" in name and not lines)


def _nvcc(arguments: list[str], release: Release) -> str:
    if {"--version", "-V"} & set(arguments):
        return _BANNER.format(release)
    prefix = {"--list-gpu-arch": "compute", "-arch-ls": "compute", "--list-gpu-code": "sm", "-code-ls": "sm"}
    return "".join(f"{prefix[arguments[-1]]}_{arch // 10}\n" for arch in architectures(release))


def _test(words: list[str], release: Release) -> bool:
    for joint, combined in (("-o", any), ("-a", all)):
        if joint in words:
            at = words.index(joint)
            return combined(_test(part, release) for part in (words[:at], words[at + 1 :]))
    if words[0] in ("-d", "-e") and words[1].endswith("include/cccl"):
        return release.major >= 13
    left, sign, right = words
    return bool(_OPERATORS[sign](*((int(left), int(right)) if sign[0] == "-" else (left, right))))


def _compared(text: str) -> int:
    if not (match := _COMPARISON.fullmatch(text)):
        raise _Opaque
    return int(_OPERATORS[match[2]](float(match[1]), float(match[3])))


def _pattern(text: str, options: str) -> re.Pattern[str]:
    if re.search(r"[*+}]\\?\)\\?[*+{]", text):  # It could take for ever.
        raise _Opaque
    for name, members in _CLASSES.items():
        text = text.replace(name, members)
    if not set(options) & set("ErP"):
        text = re.sub(r"\[\^?\]?[^]]*\]|\\?[(){}+?|]", lambda m: _swapped(m[0]), text)
    return re.compile(text.replace(r"\K", "(?P<kept>)"), re.I * ("i" in options))


def _swapped(token: str) -> str:
    """In a basic expression a backslash gives a sign its meaning."""
    return token if token[0] == "[" else token[1] if len(token) > 1 else f"\\{token}"


def _grep(options: str, operands: list[str], lines: list[str]) -> Iterator[str]:
    (text,) = operands
    if set(options) - set("EPioe"):
        raise _Opaque
    pattern = _pattern(text, options)
    for line in lines:
        found = [line[m.start("kept" if r"\K" in text else 0) : m.end()] for m in pattern.finditer(line)]
        yield from filter(None, found) if "o" in options else [line] * bool(found)


def _sed(options: str, operands: list[str], lines: list[str]) -> Iterator[str]:
    script = ";".join(operands)
    steps = list(re.finditer(r"\s*(?:/([^/]*)/\s*)?s(.)(.*?)(?<!\\)\2(.*?)\2([gp]*)\s*(?:;|\Z)", script))
    if "".join(step[0] for step in steps) != script:
        raise _Opaque
    for line in lines:
        for address, _, old, new, flags in (step.groups() for step in steps):
            if not address or _pattern(address, options).search(line):
                new = re.sub(r"\\(\d)", r"\\g<\1>", new).replace("&", r"\g<0>")
                line, count = _pattern(old, options).subn(new, line, count=int("g" not in flags))
                yield from [line] * (count > 0 and "p" in flags)
        yield from [line] * ("n" not in options)


def _cut(options: str, operands: list[str], lines: list[str]) -> Iterator[str]:
    text = "\n".join(operands)
    found = {name: match[1] for name in "dfc" if (match := re.search(f"(?m)^-{name}(.+)", text))}
    found |= dict(zip(options, (each for each in operands if not re.match("-[dfc].", each)), strict=True))
    separator, spans = found.get("d", "\t") * ("f" in found), found.get("f") or found["c"]
    bounds = [each.partition("-") for each in spans.split(",")]
    for line in lines:
        cells = line.split(separator) if separator else list(line)
        picked = (cells[int(a or 1) - 1 : int(b or len(cells)) if dash else int(a)] for a, dash, b in bounds)
        yield separator.join(cell for part in picked for cell in part) if separator in line else line


def _tr(options: str, operands: list[str], lines: list[str]) -> Iterator[str]:
    if options == "d":
        return (re.sub(f"[{re.escape(operands[0])}]", "", line) for line in lines)
    if not options and "upper" in operands[0] + "upper" * (operands[0] == "A-Z"):
        return map(str.lower, lines)
    return (line.translate(str.maketrans(operands[0], operands[1])) for line in lines)


def _awk(options: str, operands: list[str], lines: list[str]) -> Iterator[str]:
    """A field of the matching lines, or one comparison."""
    *given, program = operands
    if test := re.fullmatch(r"\s*BEGIN\s*\{\s*print\s*(.*?);?\s*\}\s*", program):
        values = dict(each.split("=", 1) for each in given)
        yield str(_compared(re.sub(r"[a-z]\w*", lambda name: values[name[0]], test[1])))
        return
    rule = re.fullmatch(
        r"\s*(?:/(.*?)/)?\s*(?:&& \$(\d) \+ 0 (.*?))?\{\s*print\s*(?:\$(\d|NF)|\"(\w*)\");?\s*\}\s*", program
    )
    if not rule or options not in ("", "F"):
        raise _Opaque
    separator = given[0].removeprefix("-F") if given else None
    for line in (line for line in lines if _pattern(rule[1] or "", "E").search(line)):
        cells = [line, *(re.split(separator, line) if separator and separator[1:] else line.split(separator))]
        if not rule[2] or _compared(f"{cells[int(rule[2])].rstrip(',')} {rule[3]}"):
            yield rule[5] or (cells[-1] if rule[4] == "NF" else "".join(cells[int(rule[4] or 0) :][:1]))


def _count(operands: list[str]) -> int:
    return int(operands[0].lstrip("-n")) if operands else 10


_FILTERS: dict[str, Callable[[str, list[str], list[str]], Iterator[str] | list[str]]] = {
    "awk": _awk,
    "bc": lambda _, __, lines: [str(_compared(line)) for line in lines],
    "cut": _cut,
    "egrep": _grep,
    "grep": _grep,
    "head": lambda _, operands, lines: lines[: _count(operands)],
    "sed": _sed,
    "tail": lambda _, operands, lines: lines[-_count(operands) :],
    "tr": _tr,
    "true": lambda *_: [],
    # The usual machine. Lines for others are reached by setting the variable that holds the answer.
    "uname": lambda options, *_: [{"": "Linux", "s": "Linux", "m": "x86_64", "p": "x86_64"}[options]],
}
