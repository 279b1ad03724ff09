"""Generated programs beyond the quick run that each showed a kind of fault."""

import pytest

from tests.generator.flow import generate

KINDS = {
    "0-154": "an output is read through an alias",
    "0-224": "bare macros take and give back",
    "0-267": "a wrapper's output is read after a warning",
    "0-358": "a macro puts the call together",
    "1-922": "only a fallback still calls a static check",
    "1-994": "the caller of a lambda drops its status",
    "1-1281": "a function that has nothing to do returns what it returns at its end",
    "1-1534": "a choice between statuses is a condition",
    "1-1628": "a lambda holds a lock",
    "2-864": "the fourth caller drops the status",
    "2-1266": "a header only has a macro for a field",
    "2-1942": "a counter goes up before a region and in it",
    "4-570": "the label of an error path is in the region",
    "4-1092": "an output is given through a pack",
    "4-1393": "a using-declaration comes before an overload",
}


@pytest.mark.parametrize("name", KINDS, ids=KINDS.values())
def test_the_patch_is_right_or_withheld(court, name):
    assert not court.judge(generate(name)).is_fault
