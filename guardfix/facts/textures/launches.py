"""The launches that can reach a fetch, and what else decides when a kernel reads a reference."""

from collections.abc import Iterator

from guardfix.catalog import buildsets
from guardfix.cpp.nodes import Declaration, Declarator, Form, Node
from guardfix.cpp.reader import function_at
from guardfix.cpp.scopes import local_of
from guardfix.cpp.text import Source
from guardfix.cpp.words import offsets_of
from guardfix.facts.answers import YES, Answer, no, unknown
from guardfix.facts.expansions import Place, is_code
from guardfix.facts.programs import in_different_programs
from guardfix.facts.services import Facts
from guardfix.facts.symbols import call_by, is_file_local
from guardfix.facts.textures.declarations import has_hidden_mentions, is_kernel, mentions, places_in_code
from guardfix.model.reach import both, without

_GRAPHS = ("cudaStreamBeginCapture", "cuStreamBeginCapture", "cudaGraphAddKernelNode", "cuGraphAddKernelNode")
_BY_NAME = ("cuModuleGetTexRef", "cuModuleGetSurfRef")
_ONLY_ASKING = ("cudaFuncGet", "cudaFuncSet", "cudaOccupancy")
_SHARED_WITH_HOST = ("cudaHostAlloc", "cudaHostRegister", "cudaMallocHost", "cudaMallocManaged")


def launches_reading(facts: Facts, reference: Declarator) -> Iterator[Node | Answer]:
    """Each `kernel<<<...>>>(...)` that can reach a fetch. For a way that is not known comes the reason."""
    if has_hidden_mentions(facts, reference):
        yield unknown("a macro builds its name, so the kernels that read it are not known", reference)
        return
    pending = [name for name in mentions(facts, reference) if _is_on_device(facts, name)]
    seen: set[Declaration] = set()
    while pending:
        for place in places_in_code(facts, name := pending.pop()):
            function = function_at(facts.program.syntax(*place), place.offset)
            if not function or not _is_called_by_name(facts, function, place):
                yield unknown("not every kernel that reads it is known", name)
            elif function not in seen:
                seen.add(function)
                for other in _names_of(facts, function):
                    call = call_by(other)
                    if call and (_is_on_device(facts, other) or not is_kernel(facts, function)):
                        pending += [other] * _is_on_device(facts, other)
                    elif call and call.children[0].form is Form.LAUNCH:
                        yield call if _sees(facts, call, reference) else no("a launch cannot name it", call)
                    elif not _is_only_asked_about(other):
                        yield unknown(f"not every launch that reaches {function.name} is known", other)


def _is_on_device(facts: Facts, name: Node) -> bool:
    return facts.on_device(Place(name.source, name.start))


def _is_called_by_name(facts: Facts, function: Declaration, place: Place) -> bool:
    """Not so an operator, a constructor or a lambda that host code hands on."""
    if is_kernel(facts, function):
        return True
    is_named = (
        function.name.isidentifier() and "operator" not in function.text[: function.head.end - function.start]
    )
    in_lambda = facts.symbols.node(*place).around(Form.LAMBDA) is not None
    return is_named and not function.is_structor and not in_lambda


def _names_of(facts: Facts, function: Declaration) -> Iterator[Node]:
    """In its units, and for a kernel in all others that have no kernel of that name themselves."""
    near = facts.program.companions(function.source.path)
    is_exported = is_kernel(facts, function) and not is_file_local(function)
    for source in facts.symbols.files_naming(function.name):
        if source in near or (
            is_exported and not any(each.body for each in facts.symbols.declarations(source, function.name))
        ):
            yield from (name for name in facts.symbols.names_in(source, function.name) if not local_of(name))


def _is_only_asked_about(kernel: Node) -> bool:
    call = kernel.around(Form.CALL)
    return bool(call and call.callee and call.callee.word.startswith(_ONLY_ASKING))


def _sees(facts: Facts, launch: Node, reference: Declarator) -> bool:
    """Whether the reference is declared before the launch, in every build that compiles that."""
    program, home = facts.program, reference.source
    for source, offset in places_in_code(facts, launch):
        inclusions = (each for visit in program.visits(source.path) for each in visit.inclusions)
        is_earlier = (source is home and reference.start < offset) or any(
            each.directive.start < offset and each.visit and each.visit.holds(home.path)
            for each in inclusions
        )
        compiled = both(program.reach_at(source, offset), program.selected & buildsets.NVCC)
        if not is_earlier or without(compiled, program.reach_at(home, reference.start)):
            return False
    return True


def read_only_after_launch(facts: Facts, source: Source) -> Answer:
    """Whether the runtime's binds and plain launches are all that decides what a fetch reads."""
    for call in (name for word in _GRAPHS for name in _named(facts, word)):
        if not in_different_programs(facts, source, call.source):
            return unknown("the project builds graphs, and one would see later binds", call)
    if name := _first_named(facts, _BY_NAME):
        return no("the project looks references up in a module", name)
    for getter in ("cudaGetTextureReference", "cudaGetSurfaceReference"):
        for call in filter(None, map(call_by, _named(facts, getter))):
            if any(each.is_a(Form.LITERAL, '"') for each in call.walk()):
                return no("the project looks a reference up by its name", call)
    return _no_kernel_polls(facts, source)


def _no_kernel_polls(facts: Facts, source: Source) -> Answer:
    """A bind waits for the device, so the device must not wait for the host."""
    if not any(any(facts.symbols.names_near(source, word)) for word in _SHARED_WITH_HOST):
        return YES
    for other in facts.program.companions_naming(source.path, "volatile"):
        for offset in offsets_of(other, "while"):
            if is_code(other, offset) and facts.on_device(Place(other, offset)):
                test = facts.symbols.node(other, offset).part("test")
                locals_ = filter(None, map(local_of, test.walk())) if test else ()
                if test and any(
                    "volatile" in it.text for it in (test, *(each.declaration for each in locals_))
                ):
                    return unknown(
                        "a kernel may wait for the host, which a bind would make wait for it", test
                    )
    return YES


def _named(facts: Facts, word: str) -> Iterator[Node]:
    return (
        name for source in facts.symbols.files_naming(word) for name in facts.symbols.names_in(source, word)
    )


def _first_named(facts: Facts, words: tuple[str, ...]) -> Node | None:
    return next((name for word in words for name in _named(facts, word)), None)
