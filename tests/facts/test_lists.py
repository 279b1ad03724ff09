"""Whether an entry can be left out of a list."""

import pytest

from guardfix.facts.lists import entry_around, ignores_positions

ARRAY = "const int list[] = {1, @cudaDevAttrIpcEventSupport, 3};"
EACH = "for (size_t i = 0; i < sizeof list / sizeof *list; ++i)"


@pytest.mark.parametrize(
    ("reader", "is_free"),
    [
        ('for (int each : list) printf("%d", each);', True),
        (f'{EACH} printf("%d", list[i]);', True),
        ('puts("a,b,c"); for (int each : list) printf("%d,", each);', False),
        ('out << "a\\tb\\tc"; for (int each : list) out << each << "\\t";', False),
        ('puts("name,value"); for (int each : list) printf("x,%d\\n", each);', True),
        ('puts("Found, in all:"); for (int each : list) printf("%d, ", each);', True),
        ("use(list[2]);", False),
        ('for (int i = 0; i < 3; ++i) printf("%d", list[i]);', False),
        (f"{EACH} use(list[i], values[i]);", False),
        ("for (int each : list) out[n++] = each;", False),
        ("for (int each : list) out.push_back(each);", False),
        ("int last; for (int each : list) last = each; use(last);", False),
        ("int sum = 0; for (int each : list) sum = sum + each;", False),
        ('int half; for (int each : list) { half = each / 2; printf("%d", half); }', True),
        ("load(list, values);", False),
        ("use(sizeof list);", False),
        ('static_assert(sizeof list == 12, "");', False),
        ("use(std::find(std::begin(list), std::end(list), 3) - list);", False),
    ],
)
def test_every_reader_must_do_without_positions(marked, reader, is_free):
    facts, name = marked(f"void f() {{ {ARRAY} {reader} }}")
    assert bool(ignores_positions(facts, entry_around(name), name)) is is_free


@pytest.mark.parametrize("holder", ["int list[3]", "Settings settings", "std::array<int, 3> list"])
def test_what_has_a_fixed_length_has_no_entries_to_drop(marked, holder):
    assert entry_around(marked(f"{holder} = {{1, @cudaDevAttrIpcEventSupport, 3}};")[1]) is None
