"""Whether a texture reference's attributes may change between its bind and a launch."""

from collections.abc import Iterator

from guardfix.catalog.names import lookup
from guardfix.cpp.nodes import SIMPLE_STATEMENTS, Declarator, Form, Node
from guardfix.cpp.text import Source
from guardfix.cpp.words import offsets_of
from guardfix.facts.code import is_always_passed
from guardfix.facts.expansions import Place
from guardfix.facts.services import Facts
from guardfix.facts.symbols import argument_of
from guardfix.facts.textures.declarations import has_hidden_mentions, mentions, redeclarations

ATTRIBUTES = tuple(
    """addressMode disableTrilinearOptimization filterMode maxAnisotropy maxMipmapLevelClamp
    minMipmapLevelClamp mipmapFilterMode mipmapLevelBias normalized sRGB""".split()
)
# With the position of the reference among the arguments.
_BINDS = {
    "cudaBindTexture": 2,
    "cudaBindTexture2D": 2,
    "cudaBindTextureToArray": 1,
    "cudaBindTextureToMipmappedArray": 1,
}
_KEEPING_NO_ADDRESS = (*_BINDS, "cudaUnbindTexture", "cudaGetTextureAlignmentOffset")


def late_attribute(facts: Facts, reference: Declarator, all_names: frozenset[str]) -> Node | None:
    """An access to an attribute that no bind is shown to follow. `all_names` are the units' references."""
    escapes = has_hidden_mentions(facts, reference)
    for name in mentions(facts, reference):
        if (access := name.grouped.parent) and access.is_a(Form.MEMBER, "."):
            if access.children[-1].word in ATTRIBUTES and not _is_followed_by_bind(access):
                return access
        elif not facts.on_device(Place(name.source, name.start)):
            escapes |= _called_with(name) not in _KEEPING_NO_ADDRESS
    homes = [reference.source, *(each.source for each in redeclarations(facts.symbols, facts, reference))]
    indirect = _through_aliases(facts, homes, all_names) if escapes else ()
    return next((access for access in indirect if not _is_followed_by_bind(access)), None)


def _through_aliases(facts: Facts, homes: list[Source], all_names: frozenset[str]) -> Iterator[Node]:
    """Accesses to attributes of an object that is not known to be something else."""
    near = (other for home in homes for other in facts.program.companions(home.path))
    for other in dict.fromkeys((*near, *facts.symbols.files_naming("textureReference"))):
        for word in (word for word in ATTRIBUTES if offsets_of(other, word)):
            for name in facts.symbols.names_in(other, word):
                access = name.parent
                if access and access.is_a(Form.MEMBER, ".", "->") and name.previous and not name.next:
                    is_direct = name.previous.form is Form.NAME and name.previous.word in all_names
                    if (not is_direct or name.syntax.is_macro) and _may_be_reference(facts, name.previous):
                        yield access


def _may_be_reference(facts: Facts, value: Node) -> bool:
    return any(
        each.name in ("texture", "textureReference")
        or not (lookup(each.name) or each.declared)
        or each.parameter
        for each in facts.types.as_declared(value)
    )


def _is_followed_by_bind(access: Node) -> bool:
    """On every path, and before anything that may launch a kernel. Any use but an assignment may alias it."""
    written = access.parent if access.parent and access.parent.form is Form.INDEX else access
    if not written.parent or written.parent.form is not Form.ASSIGN or written.position:
        return False
    statement, target = access.statement, _spelling(access.children[0])
    while statement and _cannot_launch(statement):
        while (outer := statement.parent) and outer.is_statement and (statement.role or not statement.next):
            statement = outer  # What it is nested in must not launch either.
            if not _cannot_launch(statement):
                return False
        statement = statement.next
        if not statement or not statement.parent or statement.parent.form is not Form.BLOCK:
            return False
        if _binds(statement, target):
            return is_always_passed(access.source, statement.start, access.start)
    return False


def _cannot_launch(statement: Node) -> bool:
    """Nor leave the block. Any function that is not the toolkit's might."""
    return not any(
        node.form in (Form.LAUNCH, Form.JUMP, Form.MACRO, Form.HEADED, Form.UNKNOWN)
        or (node.form is Form.CALL and not _is_harmless(node))
        for node in statement.walk()
    )


def _is_harmless(call: Node) -> bool:
    entry = lookup(call.callee.op) if call.callee else None
    return bool(entry and entry.library == "runtime" and "Launch" not in entry.name)


def _binds(statement: Node, target: str) -> bool:
    """Whatever else the statement does comes after the bind, or is done with its status."""
    if statement.form is Form.IF and (test := statement.part("test")):
        statement = test
    elif statement.form not in SIMPLE_STATEMENTS:
        return False
    for call in statement.walk(Form.CHOICE, Form.LAMBDA):
        if call.is_a(Form.BINARY, "&&", "||", ",") or call.form is Form.LAUNCH:
            return False
        position = _BINDS.get(call.callee.word, 0) if call.form is Form.CALL and call.callee else 0
        if 0 < position < len(call.children) and _spelling(call.children[position]) == target:
            return True
    return False


def _spelling(value: Node) -> str:
    """The same for a reference and its address."""
    value = value.bare
    return _spelling(value.children[0]) if value.is_a(Form.UNARY, "&", "*") else "".join(value.text.split())


def _called_with(name: Node) -> str:
    """The function of which the name, or its address, is an argument."""
    value = name.grouped
    call = argument_of(value.parent if value.parent and value.parent.is_a(Form.UNARY, "&") else value)
    return call.callee.word if call and call.callee else ""
