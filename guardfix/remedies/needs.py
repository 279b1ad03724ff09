"""The facts that a template can name under `needs`. docs/templates.md describes each."""

from collections.abc import Callable, Iterator
from fnmatch import filter as matching
from itertools import chain

from guardfix.catalog.buildsets import HOST
from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.tokens import TYPE_WORDS, tokens_in
from guardfix.facts.answers import YES, Answer, every, no, unknown
from guardfix.facts.device import specifiers
from guardfix.facts.effects import is_zero
from guardfix.facts.npp import left_on_own_stream
from guardfix.facts.specialisations import specialised_by
from guardfix.facts.statuses import failing_status
from guardfix.facts.switches import writes_case
from guardfix.facts.symbols import argument_of, call_by
from guardfix.facts.values import consumers, only_read, only_shown, readers, written_through
from guardfix.facts.warps import whole_warp_reaches
from guardfix.fallbacks.names import outline
from guardfix.fallbacks.sites import Rendering
from guardfix.model.reach import ever
from guardfix.remedies.context import UseContext

_PREFETCHING = ("cudaMemAdvise", "cudaMemPrefetchAsync", "cuMemAdvise", "cuMemPrefetchAsync")


def needs_of(context: UseContext, rendering: Rendering) -> Answer:
    """A definition serves every use of its name, so each of them has to allow it."""

    def holds(need: str) -> Answer:
        def fact(use: UseContext) -> Answer:
            """Of several, one is enough. The first gives the reason."""
            ways = (each.partition(":") for each in need.split("|"))
            answers = (_FACTS[name](use, pattern or rendering.replacement or "") for name, _, pattern in ways)
            first = next(answers)
            return first or next(filter(None, answers), first)

        return fact(context) if rendering.replacement is not None else for_all_uses(context, need, fact)

    tokens = (outline(each.text).tokens for each in rendering.polyfills)
    if any("__device__" in each and "__host__" not in each for each in tokens) and _is_host_code(context):
        return no("its fallback is device code, and this function runs on the host", context.name)
    return every(map(holds, rendering.needs))


def _is_host_code(context: UseContext) -> bool:
    """A word beside the result type may be a macro for `__device__`, as may one that starts a lambda."""
    function = context.function
    if not function or function.is_structor or context.name.around(Form.LAMBDA, Form.HEADED, Form.UNKNOWN):
        return False
    if context.on_device:  # A template is only compiled for the side that calls it.
        is_generic = any(isinstance(it, Declaration) and it.is_template for it in context.name.ancestors())
        is_both = "__host__" in specifiers(context.program, context.source, function.specifiers)
        return is_both and not is_generic and bool(ever(context.use.reach) & HOST)
    words = ["int" if word in TYPE_WORDS else word for word in function.result.strip("*& ").split()]
    return len(set(words)) == 1


def for_all_uses(context: UseContext, key: str, fact: Callable[[UseContext], Answer]) -> Answer:
    outlook, name = context.outlook, context.use.entry.name
    if (name, key) not in outlook.proved:
        outlook.proved[name, key] = every(
            fact(context.of(use)) for use in outlook.uses_of[name] or [context.use]
        )
    return outlook.proved[name, key]


def status_is_handled(context: UseContext, _: str = "") -> Answer:
    """Of the use's own call, or of the one that it is an argument of."""
    call = context.status_call or context
    use, handling = call.use, context.facts.handling
    if call.kind is not Kind.FUNCTION:
        return unknown("it is no part of a call that returns a status", context.name)
    status, site = (
        failing_status(use.entry, use) or "1",
        context.name.around(Form.CALL) if use.pasted else None,
    )
    return every(
        handling.of_status(each, use.entry, status, use.failing, None if each.syntax is call.syntax else site)
        if each.form is Form.CALL
        else unknown("a macro puts the call together", each)
        for each in _calls(call)
    )


def _calls(context: UseContext) -> Iterator[Node]:
    """Those of the function: by its name, by one that a macro builds, or through its address."""
    if context.call:
        yield context.call
        return
    name = context.symbols.node(*context.use.pasted) if context.use.pasted else context.node
    if context.use.pasted and (call := call_by(name)):
        yield call
        return
    whole = context.name.around(Form.CALL) or name if context.use.pasted else name
    start = whole.parent if whole.parent and whole.parent.is_a(Form.UNARY, "&") else whole
    for node in consumers(context.symbols, [start]):
        if node.parent and node.parent.form is Form.CALL and not node.position:
            yield node.parent
        elif node.parent and node.parent.form in (Form.UNKNOWN, Form.TYPE, Form.MACRO):
            yield node


def _not_specialised(context: UseContext, _: str) -> Answer:
    if specialised_by(context.name, context.use.name.end):
        return no("it is specialised, which its stand-in cannot be", context.name)
    return YES


def _name_only_shown(context: UseContext, _: str) -> Answer:
    places = written_through(context.symbols, context.arguments[0]) if context.arguments else None
    return only_shown(context.symbols, places, context.name)


def _not_told_apart(context: UseContext, replacement: str) -> Answer:
    """A stand-in that equals another value is only right where no code tells the two apart."""
    others = (
        name for name in context.symbols.names_near(context.source, replacement) if replacement.isidentifier()
    )
    answer = for_all_uses(context, "not-told-apart", lambda each: _not_tested(each, each.node))
    return answer and every(_not_tested(context, name) for name in others)


def _not_tested(context: UseContext, value: Node) -> Answer:
    for node in consumers(context.symbols, [value]):
        parent = node.parent
        is_key = parent and (
            parent.form is Form.INDEX or (parent.form is Form.LIST and parent.around(Form.LIST))
        )
        if parent and (
            is_key or parent.form is Form.CASE or parent.is_a(Form.BINARY, "==", "!=") or node.role == "test"
        ):
            return no("the code tells this value from the one that would stand in for it", node)
    return YES


def _not_a_label(context: UseContext, _: str) -> Answer:
    """In any use: once the name has a stand-in, no label for it can be dropped."""

    return for_all_uses(context, "not-a-label", _is_no_label)


def _is_no_label(context: UseContext) -> Answer:
    label = context.statement
    is_label = label and (label.form is Form.CASE or writes_case(context.facts, label, context.node))
    return no("it is a case label", context.name) if is_label else YES


def _made_by_the_code(context: UseContext, _: str) -> Answer:
    """A test can go with the labels, unless another use needs the value."""
    is_test = (context.node.grouped.parent or context.node).is_a(Form.BINARY, "==", "!=")
    if is_test and not context.outlook.is_produced(context.use.entry.name):
        return _not_a_label(context, "")
    return _is_no_label(context)


def _never_written(context: UseContext, _: str) -> Answer:
    """What stands for a read would not see a write. Clearing a struct before its query does no harm."""

    def fact(each: UseContext) -> Answer:
        parent = each.node.parent
        is_cleared = parent and parent.is_a(Form.ASSIGN, "=") and is_zero(parent.children[1])
        is_read = is_cleared or only_read(each.symbols, each.node)
        return YES if is_read else no("the code also writes the field", each.name)

    return for_all_uses(context, "never-written", fact)


def _no_second_label(context: UseContext, replacement: str) -> Answer:
    label = context.statement
    labels = (
        (each for each in label.parent.children if each.form is Form.CASE)
        if label and label.parent and label.form is Form.CASE
        else ()
    )
    twin = next((each for each in labels if each is not label and replacement in tokens_in(each.text)), None)
    return no(f"its switch has a label for {replacement} too", twin) if twin else YES


def _absent(context: UseContext, pattern: str) -> Answer:
    """In the words of strings too, which may be PTX."""
    literal = max(pattern.replace("?", "*").replace("[", "*").replace("]", "*").split("*"), key=len)
    for source in context.program.companions(context.source.path):
        lines = source.text.replace('"', " ").split("\n") if literal in source.text else ()
        words = {word for line in lines if literal in line for word in tokens_in(line)}
        if found := matching(words, pattern):
            return no(f"{source.path} uses {min(found)}", None)
    return YES


def _no_own_npp_stream(context: UseContext, _: str) -> Answer:
    """A function without _Ctx that a release still has runs on NPP's stream, and not on the fallback's."""
    for call in left_on_own_stream(context.facts, context.use):
        if isinstance(call, Answer):
            return call
        return no(
            f"{call.entry.name} would stay on the default stream: call its _Ctx twin, "
            "with the stream in an NppStreamContext",
            context.of(call).name,
        )
    return YES


def _not_overloaded(context: UseContext, other: str) -> Answer:
    """A stand-in that is an alias of another type would make two overloads, or two instances, into one."""

    def fact(each: UseContext) -> Answer:
        holder = each.name.around(Form.NAME, Form.DECLARATOR, Form.BLOCK)
        if holder and holder.form is Form.NAME and (holder.role == "name" or "is_same" in holder.op):
            return no("a template tells the type from others", holder)
        if (
            isinstance(holder, Declarator)
            and holder.is_function
            and _has_twin(each, holder.declaration, other)
        ):
            return no("a function is overloaded on the type", holder)
        return YES

    return for_all_uses(context, "not-overloaded", fact)


def _has_twin(context: UseContext, function: Declaration, other: str) -> bool:
    """Whether an overload takes the other type, or an alias, which may be that type."""
    others = [each for each in context.symbols.declarations(context.source, function.name) if each.function]
    alike = (
        each
        for each in others
        if each.scope == function.scope and len(each.parameters) == len(function.parameters)
    )
    own = set(tokens_in(" ".join(chain(*function.parameter_types))))
    words = {word for each in alike for word in tokens_in(" ".join(chain(*each.parameter_types)))} - own
    named = (each for word in sorted(words) for each in context.symbols.declarations(context.source, word))
    return bool(matching(words, other)) or any(each.is_alias for each in named)


def _overloadable(context: UseContext, _: str) -> Answer:
    """A second function of the name would make its address ambiguous."""
    symbols, name = context.symbols, context.use.entry.name
    units = (walked.unit for walked in context.program.units(context.source.path))
    if any(unit.is_header or unit.path != context.source.path for unit in units):
        return unknown("the file is included by others", context.name)
    holders = (each for each in context.name.ancestors() if isinstance(each, Declaration))
    if context.syntax.is_macro or any(each.braces and "extern" in each.specifiers for each in holders):
        return unknown('the overload could land in an extern "C" block', context.name)
    if using := next(symbols.using_declarations(context.source, name), None):
        return no("a using-declaration would miss the overload", using)

    def fact(_: UseContext) -> Answer:
        mentions = (each for source in symbols.files_naming(name) for each in symbols.names_in(source, name))
        uncalled = next((each for each in mentions if not call_by(each)), None)
        return no("it is named without being called", uncalled) if uncalled else YES

    return for_all_uses(context, "only-called", fact)


def _only_prefetched(context: UseContext, _: str) -> Answer:
    """The location that gets the value reaches no function but those that move managed memory."""
    node, parent = context.node, context.node.parent
    if parent and parent.is_a(Form.ASSIGN, "=") and (field := parent.children[0]).form is Form.MEMBER:
        holder = field.children[0] if len(field.children) == 2 else parent.parent
        places = readers(context.symbols, holder) if holder and holder.form is not Form.LIST else [holder]
    else:
        places = [parent if parent and parent.form is Form.LIST else node]
    if places is None:
        return unknown("where the location goes could not be followed", node)
    starts = [
        each.parent if each.parent and each.parent.is_a(Form.UNARY, "*", "&") else each
        for each in places
        if each
    ]
    for each in consumers(context.symbols, starts):
        call = argument_of(each)
        is_stored = each.parent is not None and each.parent.form is Form.LIST
        if is_stored or (call and not (call.callee and call.callee.word.startswith(_PREFETCHING))):
            return unknown("the location is used for more than moving managed memory", each)
    return YES


_FACTS: dict[str, Callable[[UseContext, str], Answer]] = {
    "absent": _absent,
    "name-only-shown": _name_only_shown,
    "never-written": _never_written,
    "no-own-npp-stream": _no_own_npp_stream,
    "no-second-label": _no_second_label,
    "not-specialised": _not_specialised,
    "made-by-the-code": _made_by_the_code,
    "not-a-label": _not_a_label,
    "not-overloaded": _not_overloaded,
    "not-told-apart": _not_told_apart,
    "only-prefetched": _only_prefetched,
    "overloadable": _overloadable,
    "status-handled": status_is_handled,
    "whole-warp": lambda context, _: whole_warp_reaches(context.symbols, context.name),
}
