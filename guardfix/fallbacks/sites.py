"""What a fallback template is told about a use, and what it answers."""

from typing import NamedTuple

from guardfix.model import Release, Safety


class Argument(NamedTuple):
    text: str
    pure: bool  # It has no side effect, so it may be repeated or left out.

    def __str__(self) -> str:
        return self.text


class Site(NamedTuple):
    """A use. It spans the qualified name with its template and call arguments, or a whole field access."""

    name: str  # The catalog's name.
    spelling: str  # As written, with its qualifiers.
    rule: str  # too-new, removed or signature-changed.
    language: str  # c, c++ or cuda.
    template_args: str = ""  # With the angle brackets.
    args: tuple[Argument, ...] | None = None  # None unless it is called. Of inline PTX: the C operands.
    object: Argument | None = None  # The struct that a field is read from: `prop`, or `(*prop)` for `prop->`.
    device_index: str | None = None  # The device that filled that struct, where the code shows it.
    variable: str | None = None  # A name that can take the field's value before the statement.
    check: str | None = None  # What checks the status of the query there.
    member: str = ""  # What stands before the name of a field or method: `prop.` or `prop->`.
    tested: bool = False  # Only its truth is read.
    written: bool = False  # The field is assigned, or its address is taken.
    statement: bool = False  # The use is a whole statement, so its value is not read.
    on_device: bool = False  # It stands in a __device__ or __global__ function.
    in_flags: bool = False  # It is an operand of `|` or `|=`, or a whole argument.
    callee: str | None = None  # The function that it is an argument of.
    instruction: str = ""  # The text of an inline PTX statement. The use spans the `asm(...)`.
    function: str = ""  # The code of the enclosing function, without comments.


class Polyfill(NamedTuple):
    """Code that goes outside all functions, once for any number of uses."""

    text: str
    includes: tuple[str, ...] = ()  # Headers that the text needs.
    # Set where the text supplies the missing name itself, and so must be live exactly where that is missing.
    supplies: str | None = None
    overload: str | None = None  # A parameter type that picks the overload it supplies, such as __half2.

    @property
    def has_tokens(self) -> bool:
        """Whether it adds code to a build that does not use it. A macro does not."""
        lines = self.text.replace("\\\n", " ").split("\n")
        return bool(self.includes) or any(line.strip() and not line.startswith(("#", "//")) for line in lines)


class Rendering(NamedTuple):
    safety: Safety
    reason: str
    replacement: str | None = None  # New text for the use's span. None leaves the use as it is.
    polyfills: tuple[Polyfill, ...] = ()
    since: Release | None = None  # The releases on which this fallback can stand.
    until: Release | None = None
    is_last_resort: bool = False  # Only for a name whose users cannot all be switched off.
    before: str = ""  # Statements to put before the one that holds the use.
    query: str | None = None  # A helper to call in place of the call that filled the struct.
    needs: tuple[str, ...] = ()  # The facts that make it right.
    respelling: str = ""  # Another name of the same thing, which needs no guard where every build has it.
