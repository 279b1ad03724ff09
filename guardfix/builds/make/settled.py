"""The statements of a Makefile that lead to a command, and which of them are a user's to choose."""

import re
from collections.abc import Iterator, Sequence

from guardfix.builds.commands import Command
from guardfix.builds.make import syntax
from guardfix.builds.make.evaluate import GUARD, OWN_GUARD
from guardfix.builds.make.variables import Event
from guardfix.builds.settled import BuildStep

# A choice within a line, other than a guard's.
_CHOOSES = re.compile(rf"\$[({{](?:if|or|and)\s++(?!\$\((?:and \$\()?call {GUARD},|\$\(shell {OWN_GUARD})")
_COMPUTED_NAME = re.compile(r"\$[({](\w*)\$")


def files(command: Command) -> set[str]:
    return set(command.detail.evaluation.paths)


def steps(command: Command) -> list[BuildStep] | None:
    """None if some are not in the tree, or are those of a Makefile that runs this one."""
    make, recipe = command.detail.evaluation, command.detail.recipe
    # The compiler writes .d files, which only hold prerequisites.
    if not recipe or make.handed or not all(name.endswith(".d") for name in make.events(Event.MISSING)):
        return None
    found = [BuildStep(recipe.raw, is_optional=bool(_CHOOSES.search(recipe.raw)))]
    for _, assignment in (*make.events(Event.ASSIGNED), *make.events(Event.OWN_VARIABLE)):
        is_optional = assignment.operator == "?=" or bool(_CHOOSES.search(assignment.value.raw))
        found.append(_step(assignment)._replace(is_optional=is_optional))
    ladders = (*make.events(Event.OPTIONAL), *make.events(Event.LOST))
    for arm in dict.fromkeys(arm for ladder in ladders for arm in ladder):
        inside = list(_within(arm.body))
        if syntax.Recipe(recipe) not in inside:  # Or the command is only run there.
            found += (_step(statement)._replace(is_optional=True) for statement in inside)
    variables = {step.variable for step in found}
    for step in [each for each in found if _COMPUTED_NAME.search(each.text)]:
        starts = tuple(_COMPUTED_NAME.findall(step.text))
        found.append(BuildStep(" ".join(it for it in variables if it.startswith(starts)), is_optional=True))
    return found


def _within(body: Sequence[syntax.Statement]) -> Iterator[syntax.Statement]:
    for statement in body:
        if isinstance(statement, syntax.Conditional):
            yield from (inner for arm in statement.arms for inner in _within(arm.body))
        else:
            yield statement


def _step(statement: syntax.Statement) -> BuildStep:
    if isinstance(statement, syntax.Rule) and statement.assignment:
        statement = statement.assignment
    if isinstance(statement, syntax.Assignment):
        name, value = statement.name.raw, statement.value.raw
        return BuildStep(value, name, statement.operator != "+=" and f"({name})" not in value)
    return BuildStep(statement.text.raw if isinstance(statement, syntax.Recipe | syntax.Expansion) else "")
