"""What a cub::CachingDeviceAllocator is constructed with."""

from guardfix.cpp.nodes import Declaration, Form, Node
from guardfix.facts.arguments import Argument, Frame
from guardfix.facts.kinds import is_flag
from guardfix.facts.services import Facts

ALLOCATOR = "cub::CachingDeviceAllocator"
_MAKERS = ("std::make_unique", "std::make_shared")
_WITH_BINS, _WITHOUT_BINS = 6, 2  # How many arguments end in the flag.


def debug_argument(facts: Facts, name: Node) -> Node | None:
    """The flag, where the class's name stands in a construction that passes it."""
    arguments = _constructor_arguments(name) if ALLOCATOR.endswith(f"::{name.word}") else []
    is_short = len(arguments) == _WITHOUT_BINS and any(
        each.text in ("true", "false") or is_flag(facts, Argument(each, Frame({}))) for each in arguments
    )
    return arguments[-1] if is_short or len(arguments) == _WITH_BINS else None


def _constructor_arguments(name: Node) -> list[Node]:
    holder = name.parent
    if holder and holder.form is Form.TYPE and isinstance(holder.parent, Declaration):
        for variable in holder.parent.declarators[:1]:
            if (value := variable.value) and value.form is Form.LIST:
                return value.children
            # Outside functions, `name(true, false)` is read as a prototype.
            words = [each for each in variable.parts("parameter") if each.text.isidentifier()]
            return variable.parts("argument") or words
    called = holder if holder and holder.is_a(Form.NAME, *_MAKERS) else name
    call = called.parent
    return call.arguments if call and call.form is Form.CALL and not called.position else []
