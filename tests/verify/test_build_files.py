"""Units are compiled as the patched build files say."""

from guardfix.engine import Engine
from guardfix.model.settings import Settings
from guardfix.verify import run
from guardfix.verify.session import Scope
from tests.support import between, write

RULE = "a.o: a.cu\n\tnvcc {} -c a.cu\n"
RELEASES = between("12.0", "13.0")


def verified(root, flags, code, with_fixes=True, standard=None):
    write(root, {"Makefile": RULE.format(flags), "a.cu": code})
    engine = Engine(Settings(root, (root,), RELEASES))
    plan = engine.plan()
    scope = Scope(RELEASES[-1:], ("a.cu",), standard)
    return run.verify(engine, plan, plan.fixes if with_fixes else (), scope=scope)


def test_the_standard_and_the_architectures_are_the_builds(project):
    code = 'static_assert(__cplusplus == 201402L, "");\n'
    verification = verified(project.root, "-std=c++14 -arch=sm_60", code)
    assert verification.releases[0].units[0].architectures == ("sm_75",)
    assert not verification.broken
    assert verified(project.root, "-std=c++14 -arch=sm_60", code, standard="c++17").broken


def test_thrust_under_cxx14_is_broken_on_13_until_the_build_file_is_fixed(project):
    code = "#include <thrust/detail/config.h>\n"
    assert "Broken on 13.0" in verified(project.root, "-std=c++14 -arch=sm_80", code, False).conclusion()
    assert "Verified on 13.0" in verified(project.root, "-std=c++14 -arch=sm_80", code).conclusion()


def test_a_release_that_a_build_file_stops_is_not_verified(project):
    verification = verified(project.root, "-arch=sm_60", "", with_fixes=False)
    assert verification.conclusion() == "Not verified on 13.0. The build files still have 1 finding."
    assert not verification.passed
