"""Every rule, as one record. Baselines and code scanning store the names, so a name never changes."""

from enum import Enum, auto
from typing import NamedTuple

from guardfix.catalog import availability
from guardfix.model import Finding


class Reads(Enum):
    """The files that a rule of the audit is run on. rules/audit/screen.py picks them out."""

    GUARDS = auto()
    TABLES = auto()
    DRIVER_CALLS = auto()
    LEAST_DRIVER = auto()  # Once, if --min-driver is given.


class Rule(NamedTuple):
    name: str
    summary: str
    breaks_build: bool  # Otherwise the project still builds, and behaves wrongly.
    reads: Reads | None = None
    finder: str = ""  # `module:function` in rules/audit/, from an Audit and a path to verdicts.


RULES: dict[str, Rule] = {}


def _rule(name: str, summary: str, reads: Reads | None = None, finder: str = "") -> str:
    RULES[name] = Rule(name, summary, False, reads, finder)
    return name


def _breaking(name: str, summary: str, reads: Reads | None = None, finder: str = "") -> str:
    RULES[name] = Rule(name, summary, True, reads, finder)
    return name


TOO_NEW = _breaking(availability.TOO_NEW, "An API is newer than the oldest supported CUDA release")
REMOVED = _breaking(availability.REMOVED, "An API is gone from a supported CUDA release")
SIGNATURE_CHANGED = _breaking(
    availability.SIGNATURE_CHANGED, "A call does not fit the function's signature in a supported CUDA release"
)
NOT_INCLUDED = _breaking(
    "not-included", "A name's header is not included by the others in a supported CUDA release"
)
OUTDATED_COPY = _breaking(
    "outdated-copy", "The project's own copy of CUB does not compile on a supported CUDA release"
)
REDECLARED = _breaking(
    "redeclared", "A definition of the project's clashes with one that a supported CUDA release brings"
)
STALE_SPECIALISATION = _breaking(
    "stale-specialisation", "A supported CUDA release no longer takes a specialisation of the project's"
)
DEVICE_LAMBDA = _breaking(
    "device-lambda", "Thrust or CUB of a supported CUDA release needs the result type of a __device__ lambda"
)
HEADER_CLASH = _breaking(
    "header-clash", "A supported CUDA release refuses one of its headers after what a unit has before it"
)
VERSION_ERROR = _breaking("version-error", "An #error stops the build on a supported CUDA release")

REJECTED_OPTION = _breaking("nvcc-option", "A build file passes an option that a supported nvcc rejects")
REJECTED_ARCHITECTURE = _breaking(
    "nvcc-architecture", "A build file names an architecture that a supported nvcc rejects"
)
OLD_STANDARD = _breaking(
    "cxx-standard", "A build file asks for a C++ standard that a supported release's Thrust and CUB refuse"
)
CCCL_FOLDER = _breaking(
    "cccl-folder", "The host compiler is not told where a supported release keeps Thrust, CUB and libcu++"
)
THRUST_IN_CPP = _breaking(
    "thrust-in-cpp",
    "nvcc compiles a C++ file with Thrust or CUB, which a supported release only takes as CUDA",
)
REMOVED_LIBRARY = _breaking("removed-library", "A build file links a library that a supported release lacks")
REFUSED_RELEASE = _breaking(
    "refused-release", "A build file stops with an error on a newer supported release"
)
KERNEL_LINKAGE = _breaking(
    "kernel-linkage", "A kernel is launched from a unit or library that a supported nvcc hides it from"
)
DEPRECATED_VECTOR = _breaking(
    "deprecated-vector",
    "A build with warnings as errors uses a vector type that a supported release deprecates",
)
WRONG_NUMBER = _rule(
    "wrong-version-number",
    "A version macro is compared with a number that encodes no CUDA release",
    Reads.GUARDS,
    "numbers:wrong_numbers",
)
SPLIT_TEST = _rule(
    "split-version-test",
    "A guard compares the major and the minor version apart",
    Reads.GUARDS,
    "split:split_tests",
)
MISSPELT_MACRO = _rule(
    "misspelt-version-macro", "A guard tests a misspelt version macro", Reads.GUARDS, "misspelt:misspellings"
)
UNDEFINED_MACRO = _rule(
    "undefined-version-macro",
    "A guard tests a version macro that is not defined there",
    Reads.GUARDS,
    "undefined:undefined_macros",
)
LOW_THRESHOLD = _rule(
    "threshold-too-low",
    "A feature macro is on for releases that lack what it enables",
    Reads.GUARDS,
    "thresholds:low_thresholds",
)
STRICT_GUARD = _rule(
    "strict-guard",
    "A guard asks for a newer release than its contents need",
    Reads.GUARDS,
    "slack:slack_guards",
)
DEAD_GUARD = _rule(
    "dead-guard",
    "A guard has the same outcome on every supported CUDA release",
    Reads.GUARDS,
    "slack:slack_guards",
)
MISSING_ROW = _rule(
    "table-missing-release",
    "A table of CUDA releases lacks a supported one",
    Reads.TABLES,
    "tables:table_faults",
)
WRONG_VALUE = _rule(
    "table-wrong-value",
    "A table of CUDA releases disagrees with the release data",
    Reads.TABLES,
    "tables:table_faults",
)
DRIVER_FUNCTION = _rule(
    "driver-function",
    "A directly linked driver function is newer than the oldest supported driver",
    Reads.DRIVER_CALLS,
    "drivers:linked_functions",
)
DRIVER_TOOLKIT = _rule(
    "driver-too-old",
    "Programs built with a supported CUDA release cannot run on the oldest supported driver",
    Reads.LEAST_DRIVER,
    "drivers:stranded_toolkits",
)

BREAKING = frozenset(rule.name for rule in RULES.values() if rule.breaks_build)


def subject_of(finding: Finding) -> tuple[object, ...]:
    """The same for twins: the findings of one use that needs several fallbacks. The audit has none."""
    rule = RULES.get(finding.rule)
    return (*finding.site, finding.message if rule and rule.reads else "")
