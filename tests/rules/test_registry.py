import re
from importlib import import_module
from pathlib import Path

from click.testing import CliRunner

from guardfix.cli.explain import explain
from guardfix.rules.registry import RULES

DOCS = Path(__file__).parents[2] / "docs" / "rules.md"


def test_every_rule_has_a_row_and_a_section_in_the_manual():
    manual = DOCS.read_text("utf-8")
    assert sorted(re.findall(r"^## ([a-z-]+)$", manual, re.M)) == sorted(RULES)
    assert sorted(re.findall(r"^\| \[([a-z-]+)\]", manual, re.M)) == sorted(RULES)


def test_explain_knows_every_rule():
    for rule in RULES.values():
        output = CliRunner().invoke(explain, [rule.name], catch_exceptions=False).output
        assert rule.summary in output
        assert "By hand" in output


def test_every_audit_rule_names_its_function():
    for rule in (rule for rule in RULES.values() if rule.reads):
        module, function = rule.finder.split(":")
        assert callable(getattr(import_module(f"guardfix.rules.audit.{module}"), function))
