"""Read declarations out of a libclang syntax tree."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from clang.cindex import AccessSpecifier, Cursor, CursorKind, TypeKind, conf

from guardfix.catalog.entries import ALIAS, Kind, Members, Parameter, Signature

RECORDS = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL, CursorKind.CLASS_DECL)
FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
TYPEDEFS = (CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL)
_CLASSES = (*RECORDS, CursorKind.CLASS_TEMPLATE, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_METHODS = (CursorKind.CXX_METHOD, CursorKind.FUNCTION_TEMPLATE, CursorKind.USING_DECLARATION)
_TEMPLATE_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)
_WITH_METHODS = ("cub", "cooperative_groups")
_SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC)
_TAGS = {
    CursorKind.STRUCT_DECL: "struct",
    CursorKind.UNION_DECL: "union",
    CursorKind.CLASS_DECL: "class",
    CursorKind.ENUM_DECL: "enum",
    CursorKind.CLASS_TEMPLATE: "template",
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL: ALIAS,
}


class Seen(NamedTuple):
    """One declaration. Its kind is None where only a using-declaration shows the name."""

    name: str
    kind: Kind | None
    file: str
    type: str = ""
    signature: Signature | None = None
    target: str = ""  # The tag that a type's name resolves to, or a macro's body.
    members: Members | None = None


def children(cursor: Cursor) -> list[Any]:
    return list(cursor.get_children())


def is_inline_namespace(cursor: Cursor) -> bool:
    function = conf.lib.clang_Cursor_isInlineNamespace
    function.argtypes = [Cursor]
    return bool(function(cursor))


def included_file(directive: Cursor) -> Any:
    """None for a missing file, on which the binding's own method fails."""
    return directive.get_included_file() if conf.lib.clang_getIncludedFile(directive) else None


def namespace_name(cursor: Cursor) -> str:
    """As users write it, without inline namespaces."""
    parts = []
    scope: Any = cursor
    while scope is not None and scope.kind != CursorKind.TRANSLATION_UNIT:
        if scope.kind == CursorKind.NAMESPACE and scope.spelling and not is_inline_namespace(scope):
            parts.append(scope.spelling)
        scope = scope.semantic_parent
    return "::".join(reversed(parts))


def global_declarations(cursor: Cursor, file: str) -> Iterator[Seen]:
    """What one declaration at file scope declares, with types and signatures."""
    kind, name = cursor.kind, cursor.spelling
    if kind in FUNCTIONS:
        yield Seen(name, Kind.FUNCTION, file, signature=_signature(cursor))
    elif kind == CursorKind.VAR_DECL:
        yield Seen(name, Kind.VARIABLE, file, cursor.type.spelling)
    elif kind in TYPEDEFS:
        tag = cursor.underlying_typedef_type.get_canonical().get_declaration()
        target = tag.spelling if tag is not None and tag.kind in _TAGS else ""
        spelled = _TAGS[tag.kind] if target == name else cursor.underlying_typedef_type.spelling
        yield Seen(name, Kind.TYPE, file, spelled, target=target)
    elif kind == CursorKind.USING_DECLARATION:
        yield Seen(name, None, file)
    elif kind in _TAGS:
        # An unnamed struct or enum is spelled as its typedef, if it has one.
        if name.isidentifier():
            yield Seen(name, Kind.TYPE, file, _TAGS[kind], target=name, members=_members(cursor))
        if kind == CursorKind.ENUM_DECL:
            enum = name if name.isidentifier() else "int"
            yield from (Seen(value, Kind.ENUMERATOR, file, enum) for value in _enumerators(cursor))
        elif kind in RECORDS and name.isidentifier():
            yield from _fields(cursor, name, file)


def scoped_declarations(cursor: Cursor, namespace: str, file: str) -> Iterator[Seen]:
    """What one declaration in a namespace declares: names only, since templates have no one signature."""
    kind, name = cursor.kind, f"{namespace}::{cursor.spelling}"
    if kind == CursorKind.ENUM_DECL:
        yield from (Seen(f"{namespace}::{value}", Kind.ENUMERATOR, file) for value in _enumerators(cursor))
    # A class's member can be defined out here too.
    if not cursor.spelling.isidentifier() or cursor.semantic_parent.kind not in _SCOPES:
        return
    if has_methods(cursor, namespace):
        yield from _methods(cursor, name, file)
    if kind in FUNCTIONS:
        yield Seen(name, Kind.FUNCTION, file, _group_made_by(cursor, namespace))
    elif kind in _TAGS or kind in TYPEDEFS or kind == CursorKind.CONCEPT_DECL:
        is_cub_template = _TAGS.get(kind) in ("template", ALIAS) and namespace == "cub"
        signature = _template_signature(cursor) if is_cub_template else None
        yield Seen(name, Kind.TYPE, file, _TAGS.get(kind, ""), signature)
    elif kind in (CursorKind.VAR_DECL, CursorKind.UNEXPOSED_DECL):  # libclang hides variable templates.
        yield Seen(name, Kind.VARIABLE, file)
    elif kind == CursorKind.USING_DECLARATION:
        yield Seen(name, None, file, ALIAS)


def has_methods(cursor: Cursor, namespace: str) -> bool:
    """Whether it is a class whose methods are catalogued."""
    is_internal = cursor.spelling.startswith("Agent")
    return cursor.kind in _CLASSES and namespace.partition("::")[0] in _WITH_METHODS and not is_internal


def base_classes(record: Cursor) -> Iterator[str]:
    for base in children(record):
        if base.kind == CursorKind.CXX_BASE_SPECIFIER and base.access_specifier == AccessSpecifier.PUBLIC:
            named = (part.referenced for part in children(base) if part.kind != CursorKind.NAMESPACE_REF)
            if (found := next(named, None)) is not None and found.kind in _CLASSES:
                yield f"{namespace_name(found)}::{found.spelling}"


def macro_definition(cursor: Cursor, file: str) -> Seen:
    tokens = [token.spelling for token in cursor.get_tokens()][1:]
    is_function_like = conf.lib.clang_Cursor_isMacroFunctionLike
    is_function_like.argtypes = [Cursor]
    signature = None
    if tokens[:1] == ["("] and is_function_like(cursor):
        end = tokens.index(")")
        names = tuple(Parameter("", token) for token in tokens[:end] if token.isidentifier())
        signature, tokens = Signature("", names, variadic="..." in tokens[:end]), tokens[end + 1 :]
    return Seen(cursor.spelling, Kind.MACRO, file, signature=signature, target=" ".join(tokens))


def _enumerators(enum: Cursor) -> list[str]:
    members = [] if enum.is_scoped_enum() else children(enum)
    return [member.spelling for member in members if member.kind == CursorKind.ENUM_CONSTANT_DECL]


def _methods(record: Cursor, owner: str, file: str) -> Iterator[Seen]:
    for member in children(record):
        is_named = member.spelling.isidentifier() and member.spelling != record.spelling
        if member.kind in _METHODS and is_named and member.access_specifier == AccessSpecifier.PUBLIC:
            is_static = (
                owner.startswith("cub::") and member.kind in _METHODS[:2] and member.is_static_method()
            )
            signature = _outline(_signature(member)) if is_static else None
            yield Seen(f"{owner}::{member.spelling}", Kind.FUNCTION, file, signature=signature)


def _outline(signature: Signature) -> Signature:
    """Most types in a template's signature depend on its arguments, so only packs and flags keep theirs."""
    parameters = tuple(
        each._replace(type="..." if "..." in each.type else "bool" if each.type == "bool" else "")
        for each in signature.parameters
    )
    return Signature(signature.result if signature.result == "cudaError_t" else "", parameters, template=True)


def _template_signature(template: Cursor) -> Signature:
    parameters = []
    for parameter in (each for each in children(template) if each.kind in _TEMPLATE_PARAMETERS):
        tokens = [token.spelling for token in parameter.get_tokens()]
        parameters.append(
            Parameter("..." if "..." in tokens else "".join(tokens[:1]), parameter.spelling, "=" in tokens)
        )
    return _outline(Signature("", tuple(parameters)))


def _group_made_by(function: Cursor, namespace: str) -> str:
    """The name of the class that a function such as `this_grid` returns."""
    result = function.result_type.spelling.partition("<")[0].rpartition("::")[2]
    return result if namespace.startswith("cooperative_groups") and re.search("group|block", result) else ""


def _members(tag: Cursor) -> Members | None:
    """None unless they are all that it takes to declare the type again, with the same layout."""
    if (definition := tag.get_definition()) is None:
        return ()
    parts = children(definition)
    if tag.kind == CursorKind.ENUM_DECL:
        is_plain = not definition.is_scoped_enum() and definition.enum_type.get_size() == 4
        values = (part for part in parts if part.kind == CursorKind.ENUM_CONSTANT_DECL)
        return tuple((value.spelling, str(value.enum_value)) for value in values) if is_plain else None
    fields = [part for part in parts if part.kind == CursorKind.FIELD_DECL and not part.is_bitfield()]
    if (
        tag.kind not in RECORDS
        or not fields
        or fields != parts
        or any("(" in f.type.spelling for f in fields)
    ):
        return None
    members = [(field.spelling, field.type.spelling) for field in fields]
    alignment, natural = definition.type.get_align(), max(field.type.get_align() for field in fields)
    if alignment > natural:
        members[0] = (members[0][0], f"alignas({alignment}) {members[0][1]}")
    return tuple(members) if alignment >= natural else None


def _fields(record: Cursor, owner: str, file: str) -> Iterator[Seen]:
    for member in children(record):
        if member.kind in RECORDS and member.is_anonymous_record_decl():
            yield from _fields(member, owner, file)
        elif member.kind == CursorKind.FIELD_DECL and member.spelling.isidentifier():
            if member.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED):
                continue
            name, inner = f"{owner}.{member.spelling}", member.type.get_declaration()
            if inner is not None and inner.kind in RECORDS and not inner.spelling.isidentifier():
                yield Seen(name, Kind.FIELD, file, _TAGS[inner.kind], target=name)
                yield from _fields(inner, name, file)
            else:
                yield Seen(
                    name, Kind.FIELD, file, re.sub(r" ?[\w:]*\(unnamed.*?\)", "", member.type.spelling)
                )


def _signature(function: Cursor) -> Signature:
    members = children(function)
    spaces = {member.spelling for member in members if member.kind == CursorKind.ANNOTATE_ATTR}
    return Signature(
        result=function.result_type.spelling,
        parameters=tuple(_parameter(member) for member in members if member.kind == CursorKind.PARM_DECL),
        variadic=function.type.kind == TypeKind.FUNCTIONPROTO and function.type.is_function_variadic(),
        template=function.kind == CursorKind.FUNCTION_TEMPLATE,
        device_only=spaces == {"device"},
    )


def _parameter(cursor: Cursor) -> Parameter:
    # An expression before the name is a template argument, and one in an array's type is its size.
    has_default = cursor.type.kind != TypeKind.CONSTANTARRAY and any(
        child.kind.is_expression() and child.extent.end.offset > cursor.location.offset
        for child in children(cursor)
    )
    return Parameter(cursor.type.spelling, cursor.spelling, has_default)
