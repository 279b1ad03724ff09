"""Keeps texture and surface references working where only objects are left."""

from collections.abc import Iterable, Iterator

from guardfix.catalog.entries import Kind
from guardfix.cpp.nodes import Declarator
from guardfix.cpp.scopes import local_named
from guardfix.cpp.syntax import Span
from guardfix.cpp.text import readable
from guardfix.facts.answers import require
from guardfix.model import Safety
from guardfix.model.errors import NoFix
from guardfix.remedies.context import UseContext
from guardfix.remedies.registry import Stage, remedy
from guardfix.remedies.remedy import Extent, Remedy, Rewrite, Supply
from guardfix.rules.registry import REMOVED

_DECLARING = ("texture", "surface")
REFERENCE_TYPES = (*_DECLARING, "textureReference", "surfaceReference")
_FUNCTIONS = """cudaBindSurfaceToArray cudaBindTexture cudaBindTexture2D cudaBindTextureToArray
    cudaBindTextureToMipmappedArray cudaGetSurfaceReference cudaGetTextureAlignmentOffset
    cudaGetTextureReference cudaUnbindTexture""".split()
_THROUGH_OBJECTS = "Keeps the reference on top of an object. A bind waits for the device."
_UNUSED = "Leaves out a reference that nothing binds or reads."


@remedy(Stage.ADAPTED, [REMOVED], [Kind.TYPE, Kind.FUNCTION, Kind.FIELD])
def keep_reference(context: UseContext) -> Iterator[Remedy]:
    use, facts, name = context.use, context.facts, context.use.entry.name.partition(".")[0]
    if name not in (*REFERENCE_TYPES, *_FUNCTIONS) or use.is_member:
        return
    from guardfix.facts.textures.declarations import may_be_named, redeclarations
    from guardfix.facts.textures.references import references_of
    from guardfix.fallbacks.textures import fetch_names, texture_snippet

    if context.language == "c":
        raise NoFix("the stand-in for references is C++; move the code into a .cu file, or use objects")
    near = set(facts.program.companions(use.source.path))
    declaring = (each for word in _DECLARING for each in context.outlook.uses_of.get(word, ()))
    references = references_of(facts.symbols, facts, tuple(each for each in declaring if each.source in near))
    require(references.proof)

    declarations, needed = references.declarations.get(use, []), [name]
    rewrites: list[Rewrite] = []
    for each in declarations:
        if each in references.unused:
            rewrites.append(Rewrite(each.source, each.span, "", use.gap, use, Extent.DECLARATION))
        elif written := each.type:
            is_shared = any(redeclarations(facts.symbols, facts, it) for it in each.declarators)
            form = "shared" if is_shared else "declaration"
            text = texture_snippet(form, specifiers=each.specifiers, type=readable(written.written))
            needed += ["linkage"] * is_shared
            rewrites.append(Rewrite(each.source, written.span, text, use.gap, use))
    if any(each.holds(context.name) for each in references.unused):
        yield Remedy((use,), Safety.EXACT, _UNUSED, tuple(rewrites))
        return
    for launch, stale in references.stale:
        if stale[0].declaration in declarations:
            names = [_qualified(each, bool(local_named(each.word, launch, launch.start))) for each in stale]
            kernel = launch.children[0].children[0]
            text = texture_snippet("launch", names=names, launch=readable(kernel.written))
            rewrites.append(Rewrite(launch.source, kernel.span, text, use.gap, use))
            needed.append("refresh")
    if name in _FUNCTIONS and context.template_arguments:  # They only repeat the reference's.
        rewrites.append(context.cut(Span(use.name.end, context.name.end)))
    if name == "texture":
        needed += (fetch for fetch in fetch_names() if may_be_named(facts, use.source, fetch))
    yield Remedy((use,), Safety.DEGRADED, _THROUGH_OBJECTS, tuple(rewrites), _supplies(context, needed))


def _supplies(context: UseContext, names: Iterable[str]) -> tuple[Supply, ...]:
    from guardfix.facts.textures.declarations import outside_braces
    from guardfix.fallbacks.textures import texture_polyfills

    polyfills = dict.fromkeys(polyfill for name in names for polyfill in texture_polyfills(name))
    use = context.use
    anchors = [
        use._replace(source=source, name=Span(offset, offset + 1)) if source is not use.source else use
        for source, offset in outside_braces(context.facts, use.place)
    ]
    return tuple(Supply(polyfill, use.gap, anchor) for anchor in anchors for polyfill in polyfills)


def _qualified(reference: Declarator, is_hidden: bool) -> str:
    scope = reference.declaration.scope
    return "::".join(("", *scope, reference.word)) if scope or is_hidden else reference.word
