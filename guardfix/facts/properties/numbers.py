"""The number of the device that a cudaDeviceProp describes, as the code that reads a field can write it."""

from typing import NamedTuple

from guardfix.cpp.effects import is_pure
from guardfix.cpp.nodes import LOOPS, Declaration, Declarator, Form, Node
from guardfix.cpp.scopes import local_named, local_of
from guardfix.cpp.tokens import tokens_in
from guardfix.facts.effects import is_zero
from guardfix.facts.properties.partners import partner_of
from guardfix.facts.properties.steady import (
    between,
    comes_before,
    is_automatic,
    is_changed,
    is_local,
    is_same,
    is_steady,
    may_run,
    parts_of,
    variable_of,
    writes,
)
from guardfix.facts.properties.stores import (
    Slot,
    Store,
    are_all,
    argument_for,
    is_always_run,
    is_still,
    slot_of,
    stores_of,
)
from guardfix.facts.services import Facts
from guardfix.facts.symbols import call_by, is_file_local

_DEEPEST = 4  # Copies and calls.


class DeviceNumber(NamedTuple):
    text: str
    node: Node | None = None  # Where the function has written it already.


def device_of(facts: Facts, access: Node) -> str | None:
    """For `prop.field`. None unless it is proved."""
    if access.syntax.is_macro or len(access.children) < 2:
        return None
    found = _Search(facts, _asks_if_filled(access)).number(access.children[0], 0)
    return found.text if found else None


def _asks_if_filled(access: Node) -> bool:
    """A test for zero may be one for a struct that no query has filled yet."""
    node = access.grouped
    parent = node.parent or node
    is_truth = node.role == "test" or parent.op in ("!", "&&", "||")
    is_chosen = parent.form is Form.CHOICE and not node.position
    return is_truth or is_chosen or (parent.form is Form.BINARY and any(map(is_zero, parent.children)))


def _written(node: Node | None) -> DeviceNumber | None:
    return DeviceNumber(node.written, node) if node and is_pure(node) and "," not in node.text else None


def _is(number: DeviceNumber | None, node: Node | None) -> bool:
    return bool(number and node and tokens_in(number.text) == tokens_in(node.written))


class _Search:
    def __init__(self, facts: Facts, may_be_blank: bool) -> None:
        self._facts, self._may_be_blank = facts, may_be_blank

    def number(self, struct: Node, depth: int) -> DeviceNumber | None:
        """Of a struct or a pointer to one, at the place where it stands."""
        facts, struct = self._facts, struct.bare
        if depth > _DEEPEST or struct.syntax.is_macro:
            return None
        if not (slot := slot_of(facts, struct)):
            return self._of_result(struct, depth) if struct.form is Form.CALL else None
        if not (variable := variable_of(facts, slot.holder)):
            return None
        stores = stores_of(facts, variable)
        if found := self._of_last_store(variable, slot, stores, struct, depth):
            return found
        if variable.declaration.role == "parameter":
            return None if stores or slot.subscript else self._of_callers(variable, struct, depth)
        return self._of_all_stores(variable, slot, stores, struct, depth)

    def _stored(self, store: Store, depth: int) -> DeviceNumber | None:
        return self.number(store.value, depth + 1) if store.value else _written(store.device)

    def _of_last_store(
        self, variable: Declarator, slot: Slot, stores: list[Store], read: Node, depth: int
    ) -> DeviceNumber | None:
        """The function has filled it, and has changed neither it nor the number since."""
        facts, function = self._facts, read.around(Form.FUNCTION) or read
        earlier = [each for each in stores if function.holds(each.at) and each.at.end <= read.start]
        last = max(earlier, key=lambda each: each.at.end, default=None)
        if not last or not last.slot or not is_same(last.slot.subscript, slot.subscript):
            return None
        owners = {local_of(each) if each else None for each in (last.slot.owner, slot.owner)}
        if len(owners) > 1 or not is_still(facts, last.slot, last.at, read):
            return None
        if not comes_before(facts, last.at, read) and not self._is_only_value(variable, stores, read):
            return None
        is_own = is_automatic(variable) and "*" not in variable.marks
        is_aliased = any(each.escapes for each in stores) or (
            is_local(variable) and bool(variable.marks.strip("[]"))
        )
        places = [each.at for each in stores if not is_own or each is not last]
        if is_own and not is_aliased:  # No other function can name it.
            span = between(last.at, read)
            places = [
                it for it in places if it.syntax.is_macro or it.around(Form.LAMBDA) or span.holds(it.start)
            ]
        if owner := owners.pop():  # A whole object can be assigned.
            places += [it for it in writes(facts, owner) if not (it.parent and it.parent.form is Form.MEMBER)]
        if is_changed(facts, places, is_aliased or bool(owner and owner.marks), last.at, read):
            return None
        found = self._stored(last, depth)
        return found if found and found.node and is_steady(facts, found.node, last.at, read) else None

    def _is_only_value(self, variable: Declarator, stores: list[Store], read: Node) -> bool:
        """Of a local that starts with none, and that one run of one query fills."""
        query = stores[0].at
        loop = query.around(*LOOPS)
        return (
            len(stores) == 1
            and is_automatic(variable)
            and not (variable.marks or variable.value or variable.declaration.role)
            and query.around(Form.LAMBDA) is read.around(Form.LAMBDA)
            and (not loop or loop.holds(variable))
            and not any(
                each.form is Form.LABEL and each.start < read.start for each in parts_of(self._facts, read)
            )
        )

    def _of_all_stores(
        self, variable: Declarator, slot: Slot, stores: list[Store], read: Node, depth: int
    ) -> DeviceNumber | None:
        """Whichever query filled it, that was for this device. One that is read is trusted to be filled."""
        function = read.around(Form.FUNCTION) or read
        stores = [each for each in stores if not (each.value and is_zero(each.value))]
        if not stores or self._may_be_blank or any(each.escapes or not each.slot for each in stores):
            return None
        if any(function.holds(each.at) and each.at.start > read.start for each in stores):
            return None
        if (
            "&" in variable.marks
            or variable.declaration.role not in ("", "member")
            or (variable.declaration.in_class and slot.subscript and "*" in variable.marks)
        ):
            return None
        if not are_all(self._facts, variable, stores):
            return None
        if slot.subscript:
            is_indexed = all(self._is_at_own_index(variable, each, len(stores), depth) for each in stores)
            return _written(slot.subscript) if is_indexed else None
        devices = {
            each.device.op if each.device and each.device.form is Form.LITERAL else "" for each in stores
        }
        if len(devices) == 1 and "" not in devices and not variable.declaration.in_class:
            return _written(stores[0].device)
        is_direct = slot.holder is read or slot.holder.holds(read) or read.holds(slot.holder)
        partner = partner_of(self._facts, variable, stores, slot.holder) if is_direct else None
        return DeviceNumber(partner) if partner and is_pure(slot.holder) else None

    def _is_at_own_index(self, variable: Declarator, store: Store, count: int, depth: int) -> bool:
        """A loop that passes over some devices leaves their elements blank."""
        loop, subscript = store.at.around(*LOOPS), store.slot.subscript if store.slot else None
        if loop and not is_always_run(self._facts, store.at):
            return False
        if loop and not subscript and store.value and store.at.form is Form.CALL:  # push_back
            is_empty = count == 1 and is_automatic(variable) and not variable.children
            is_once = is_empty and (not (outer := loop.around(*LOOPS)) or outer.holds(variable))
            subscript = self._counter(loop) if is_once and not self._is_resized(variable) else None
        return bool(subscript and subscript.form is not Form.LITERAL) and _is(
            self._stored(store, depth), subscript
        )

    def _is_resized(self, vector: Declarator) -> bool:
        accesses = (name.parent for name in self._facts.symbols.names_of(vector) if name.parent)
        return any(
            each.form is Form.MEMBER and each.children[-1].op in ("resize", "clear") for each in accesses
        )

    def _counter(self, loop: Node) -> Node | None:
        """The `i` of `for (int i = 0; ...; ++i)`."""
        start, step = loop.part("init"), loop.part("step")
        name = step.children[0] if step and step.op == "++" else None
        counter = local_of(name) if name else None
        is_from_zero = counter and counter.declaration is start and counter.value and is_zero(counter.value)
        return name if counter and is_from_zero and writes(self._facts, counter) == [name] else None

    def _of_result(self, call: Node, depth: int) -> DeviceNumber | None:
        """A function that returns a copy of the struct for the device that it is given."""
        functions = self._facts.symbols.functions(call)
        if len(functions) != 1 or not (body := functions[0].body) or "virtual" in functions[0].specifiers:
            return None
        returns = (
            each for each in body.walk(Form.LAMBDA) if each.is_a(Form.JUMP, "return") and each.children
        )
        numbers = (self.number(each.children[0], depth + 1) for each in returns)
        given = {argument_for(self._facts, call, functions[0], each and each.node) for each in numbers}
        return _written(given.pop()) if len(given) == 1 else None

    def _of_callers(self, parameter: Declarator, read: Node, depth: int) -> DeviceNumber | None:
        """Every call passes the number beside the struct."""
        facts, function = self._facts, read.around(Form.FUNCTION)
        if not isinstance(function, Declaration) or parameter.declaration not in function.parameters:
            return None
        if not function.function or not self._is_closed(function) or read.around(Form.LAMBDA):
            return None
        position = function.parameters.index(parameter.declaration)
        calls = [call_by(name) for name in facts.symbols.names_of(function.function)]
        numbers = [each for it in function.parameters for each in it.declarators if not each.marks]
        numbers = [each for each in numbers if not writes(facts, each) and _is_in_scope(each, read)]
        for call in calls:
            if (
                not call
                or len(call.arguments) != len(function.parameters)
                or not all(map(is_pure, call.arguments))
            ):
                return None
            struct = call.arguments[position]
            if parameter.marks and self._may_be_refilled(struct, call):
                return None
            found = self.number(struct, depth + 1)
            numbers = [
                it for it in numbers if _is(found, call.arguments[function.parameters.index(it.declaration)])
            ]
        names = (name for each in numbers[:1] for name in facts.symbols.names_of(each))
        return DeviceNumber(numbers[0].op, next(names, None)) if calls and numbers else None

    def _is_closed(self, function: Declaration) -> bool:
        """No code outside the tree calls it: it is static, or stands in the file of a `main`."""
        mains = (
            it for it in self._facts.symbols.declarations(function.source, "main") if it.body and not it.scope
        )
        is_program = any(each.source is function.source for each in mains)
        return not function.is_member and (is_file_local(function) or is_program)

    def _may_be_refilled(self, struct: Node, call: Node) -> bool:
        """While a function has a reference to it."""
        slot = slot_of(self._facts, struct)
        if not slot or not (variable := variable_of(self._facts, slot.holder)):
            return True
        stores = stores_of(self._facts, variable)
        if any(each.escapes or each.at is call for each in stores):
            return True
        places = [it.at for it in stores if not is_automatic(variable) or it.at.around(Form.LAMBDA)]
        return bool(places) and may_run(self._facts, call, places)


def _is_in_scope(parameter: Declarator, at: Node) -> bool:
    return local_named(parameter.op, at, at.start) is parameter
