"""All that is taken on trust about code outside the tree. docs/how-it-works.md lists it too.

None of this is asked of a function or macro whose definition the tree has.
"""

import re

STOPPING = frozenset(
    """abort exit _exit _Exit quick_exit terminate longjmp rethrow_exception err errx __assert_fail __trap
    __builtin_trap __builtin_unreachable MPI_Abort mexErrMsgTxt mexErrMsgIdAndTxt Rf_error""".split()
)
FATAL_LOG = "LOG(FATAL)"  # Even in the tree: it is a destructor that ends the program there.
PRINTING = frozenset("printf fprintf vprintf vfprintf puts fputs perror syslog print println".split())
FORMATTING = frozenset(("sprintf", "snprintf", "strcpy", "strncpy", "strcat"))  # Into their first argument.
# Their result is their argument in another form.
CONVERTING = frozenset(
    """__builtin_expect __cxa_demangle c_str data format forward move str string string_view strdup substr
    to_string""".split()
)
OBSERVING = frozenset(("c_str", "data", "empty", "length", "size"))  # Methods that change nothing.
CHANGING = frozenset(("swap", "exchange", "tie", "ref", "forward_as_tuple"))  # They take references.
# They call a function, and drop its result.
DISCARDING = frozenset(
    name for word in "call_once for_each for_each_n jthread thread".split() for name in (word, f"std::{word}")
)
DEFERRING = frozenset(("async", "std::async"))  # They keep its result, or its exception, in a future.
BUNDLING = frozenset(("make_pair", "make_tuple", "pair", "tuple"))
MAKING = frozenset(("make_shared", "make_unique"))
LOCKING = frozenset(
    """lock try_lock lock_shared pthread_mutex_lock pthread_spin_lock pthread_rwlock_rdlock
    pthread_rwlock_wrlock mtx_lock sem_wait omp_set_lock EnterCriticalSection cuCtxPushCurrent""".split()
)
RELEASING = frozenset(
    """free fclose close dlclose munmap unlock unlock_shared pthread_mutex_unlock pthread_spin_unlock
    pthread_rwlock_unlock mtx_unlock sem_post omp_unset_lock LeaveCriticalSection join pthread_join
    notify_one notify_all pthread_cond_signal pthread_cond_broadcast pthread_barrier_wait
    arrive_and_wait arrive_and_drop count_down set_value MPI_Barrier""".split()
)
# The verbs with which NVIDIA's libraries name what undoes an earlier call.
_UNDOING = frozenset("close destroy end free pop release unload unmap unregister".split())
_CHECKING = frozenset("assert check chk enforce errchk expects safecall try verify".split())
_FAILING = frozenset(("abort", "fatal", "throw"))
_LOGGING = frozenset("debug error info log logger nvtx print trace vlog warn warning".split())
# How a project names its status values, best first.
_UNSUPPORTED = (
    r"(?:UNSUPPORTED_?(?:FEATURE|OPERATION)?|NOT_?SUPP(?:ORTED)?)$",
    r"(?:NOT_?|UN)(?:IMPLEMENTED|AVAILABLE)$",
)
_ANY_ERROR = (
    r"(?:CUDA|DEVICE|BACKEND|DRIVER|RUNTIME|INTERNAL|UNKNOWN)_?(?:ERROR|FAIL\w*)$",
    r"ERR(?:OR)?_?(?:CUDA|UNKNOWN|INTERNAL)$",
    r"(?:ERROR|FAILURE|FAILED|FAIL)$",
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> set[str]:
    """`cudaSafeCall` has cuda, safe, call, and neighbours joined: safecall."""
    words = [word.lower() for word in _WORD.findall(name)]
    return {*words, *map(str.__add__, words, words[1:])}


def is_check(name: str) -> bool:
    """Such as CUDA_CHECK or checkCudaErrors: it does not return from a failing status or a false claim."""
    words = words_of(name)
    is_joined = name.isupper() and name.endswith(("CHECK", "CHK"))
    return (is_joined or not words.isdisjoint(_CHECKING)) and words.isdisjoint(("warn", "log", "ignore"))


def is_stop(name: str) -> bool:
    words = words_of(name)
    return name in STOPPING or "fatal" in words or (name.isupper() and not words.isdisjoint(_FAILING))


def is_output(name: str) -> bool:
    """It shows its arguments to a person, and does nothing else with them."""
    return name in PRINTING or not words_of(name).isdisjoint(_LOGGING)


def begins(toolkit_function: str) -> bool:
    return not words_of(toolkit_function).isdisjoint(("begin", "map", "register", "retain"))


def undoes(toolkit_function: str) -> bool:
    return not words_of(toolkit_function).isdisjoint(_UNDOING)


def is_status_type(name: str) -> bool:
    return not words_of(name).isdisjoint(("result", "status", "error"))


def is_success(name: str) -> bool:
    return not words_of(name).isdisjoint(("success", "ok", "noerror"))


def best_error(values: list[str], is_status: bool = False) -> str | None:
    """Of the project's own status values. A plain "error" only counts beside a value for success."""
    patterns = _UNSUPPORTED + (_ANY_ERROR if is_status or any(map(is_success, values)) else ())
    errors = [value for value in values if not is_success(value)]
    return next((value for pattern in patterns for value in errors if re.search(pattern, value, re.I)), None)
