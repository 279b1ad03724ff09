import json
import shlex
import subprocess
import sys

NO_STATUS_READ = """\
#include <cuda_runtime.h>

void drop(cudaGraph_t graph) {
    cudaGraphAddNode(0, graph, 0, 0, 0);
}
"""


def editor(old, new):
    script = "from sys import argv as a; t = open(a[3]).read(); open(a[3], 'w').write(t.replace(*a[1:3]))"
    return shlex.join([sys.executable, "-c", script, old, new])


def test_yes_no_quit_writes_exactly_the_first_fix(tree, terminal):
    before = tree.contents()
    review = terminal("review", NO_COLOR="1").press("y", "n", "q")
    assert review.finish() == 1
    assert tree.guarded() == ["a"]
    assert tree.contents() | {"a.cu": before["a.cu"]} == before
    screen = review.seen.decode()
    for text in ("1 of 3: cudaFuncGetName", "a.cu:5:5", "CUDA 12.0 to 12.2", "degraded", "\n+#if", "3 of 3"):
        assert text in screen
    assert "1 finding guarded for CUDA 12.0 to 12.4, 1 file written; 2 findings left." in screen
    assert "\x1b" not in screen
    assert review.is_in_line_mode()


def test_keys_typed_ahead_count_and_enter_and_arrows_do_not(tree, terminal):
    assert terminal("review").expect("]?").type("n\n\x1b[A\x1b[1;5a\x1bay\nq\n").finish() == 1
    assert tree.guarded() == ["b"]


def test_accepting_all_gives_what_patch_gives(tree, terminal):
    before = tree.contents()
    assert terminal("review", "-o", "../out.diff").press("a").finish() == 0
    assert tree.contents() == before
    assert tree.read("../out.diff") == tree.run("patch").stdout != ""


def test_help_and_going_back(tree, terminal):
    review = terminal("review").press("?").expect("go back").press("y", "i", "k", "k", "n", "k", "y", "q")
    assert review.finish() == 1
    assert tree.guarded() == ["b"]
    assert ".guardfix-baseline" not in tree.contents()


def test_an_ignored_finding_stays_away_after_its_line_moves(tree, terminal):
    assert terminal("review").press("y", "i", "y").finish() == 0
    tree.write("b.cu", "// Moved.\n\n" + tree.read("b.cu"))
    assert "\tb.cu\ttoo-new\tcudaFuncGetName\n" in tree.read(".guardfix-baseline")
    assert tree.run("check").returncode == 0
    assert tree.run("apply").returncode == 0
    assert tree.guarded() == ["a", "c"]


def test_of_identical_lines_the_ignored_one_stays_ignored(tree, terminal):
    tree.write("a.cu", tree.read("a.cu") + tree.read("b.cu").partition("\n")[2])
    assert terminal("review", "a.cu").press("y", "i").finish() == 0
    assert json.loads(tree.run("check", "a.cu", "--format", "json").stdout)["findings"] == []


def test_a_finding_without_a_fix_shows_why_and_offers_the_fatal_fallback(tree, terminal):
    tree.write("d.cu", NO_STATUS_READ)
    review = (
        terminal("review", "d.cu").expect("No fix").press("f").expect("STOPS THE PROGRAM").press("1", "y")
    )
    assert review.finish() == 0
    assert "abort()" in tree.read("d.cu")


def test_an_edit_is_written(tree, terminal):
    assert (
        terminal("review", "a.cu", EDITOR=editor("#else\n", "#else\n    // Mine.\n")).press("e").finish() == 0
    )
    assert "#else\n    // Mine.\n" in tree.read("a.cu")


def test_an_edit_that_fails_the_self_check_is_refused(tree, terminal):
    review = terminal("review", "a.cu", EDITOR=editor("12030", "12010")).press("e").expect("not accepted")
    assert review.press("q").finish() == 1
    assert tree.guarded() == []


def test_a_missing_editor_loses_no_answers(tree, terminal):
    terminal("review", EDITOR="./no-editor").press("y", "e").expect("No such file").press("q").finish()
    assert tree.guarded() == ["a"]


def test_ctrl_c_writes_nothing_and_restores_the_terminal(tree, terminal):
    before = tree.contents()
    review = terminal("review").press("y", "i", "\x03")
    assert review.finish() == 130
    assert tree.contents() == before
    assert review.is_in_line_mode()


def test_a_closed_terminal_writes_nothing(tree, terminal):
    before = tree.contents()
    review = terminal("review").press("y").expect("]?")
    review.close()
    assert review.process.wait(60) != 0
    assert tree.contents() == before


def test_a_file_changed_meanwhile_is_kept_and_not_counted(tree, terminal):
    review = terminal("review").press("y", "y")
    tree.write("a.cu", "// Mine.\n")
    assert review.press("y").finish() == 1
    assert (tree.read("a.cu"), tree.guarded()) == ("// Mine.\n", ["b", "c"])
    assert b"a.cu: changed on disk" in review.seen
    assert b"2 files written; 1 finding left" in review.seen


def test_source_text_stays_text_on_every_screen(tree, terminal):
    tree.write(
        "a.cu", tree.read("a.cu").replace("kernel);", "kernel); // \x1b]0;title\x07 \udc9b [/bold] :smile:")
    )
    for screen in (terminal("review").press("q"), terminal("check"), terminal("patch")):
        screen.finish()
        assert "\\x1b]0;title\\x07 \\x9b [/bold] :smile:" in screen.seen.decode()
        assert b"\x07" not in screen.seen
        assert b"\x1b[3" in screen.seen  # Colour.


def test_without_a_terminal(tree):
    done = tree.run("review", stdin=subprocess.PIPE)
    assert done.returncode == 2
    assert "needs a terminal" in done.stderr


def test_pruning_is_reviewed_and_can_delete_a_header(tree, terminal):
    tree.write("old/old.h", "#pragma once\n#if CUDART_VERSION < 11000\nint old;\n#endif\n")
    tree.write("old/a.cu", '#include "old.h"\nint a;\n')
    tree.write("old/b.cu", kept := "#if CUDART_VERSION >= 11000\nint b;\n#endif\n")
    review = terminal("review", "old", "--prune", NO_COLOR="1").press("n", "y")
    assert review.finish() == 1
    assert "+++ /dev/null" in review.seen.decode()
    assert "old/old.h" not in tree.contents()
    assert (tree.read("old/a.cu"), tree.read("old/b.cu")) == ("int a;\n", kept)
