"""What `guardfix pr` must leave alone, and how it recovers."""

import json
import shutil

import pytest

from tests.forge.fake_github import Reply, Trouble
from tests.forge.project import CLEAN, NAMES, STREAMS, UNREADABLE, Project, git, write
from tests.support import made_up_toolkit

CREATE = "POST /api/v3/repos/owner/project/pulls"


@pytest.fixture
def opened(project):
    project.commit({"src/names.cu": NAMES, "lib/streams.cu": STREAMS})
    project.succeed()
    project.forge.requests.clear()
    return project


def test_a_base_that_moves_without_changing_the_patch_causes_no_write(opened):
    opened.commit({"other.cu": CLEAN, "src/names.cu": NAMES + "\n" * 4})
    opened.succeed()
    opened.commit({"other.cu": "", "src/names.cu": NAMES + "\n" * 4 + CLEAN})
    opened.forge.requests.clear()
    assert "Nothing has changed" in opened.succeed().err
    assert opened.forge.writes == []


def test_a_dry_run_prints_the_pull_request_and_writes_nothing(project):
    project.commit({"names.cu": NAMES})
    for options in ({"user": None}, {"user": "visitor"}):
        result = project.succeed("--dry-run", "--fork", **options)
        assert result.out.startswith("# Guard cudaFuncGetName for CUDA 11.8 to 12.2\n")
        assert "`names.cu:4`" in result.out and "Would open" in result.err
    assert project.forge.writes == []
    assert "set GITHUB_TOKEN" in project.fail(user=None)


def test_a_dry_run_closes_nothing(opened):
    opened.commit({"src/names.cu": CLEAN, "lib/streams.cu": CLEAN})
    assert "Would close" in opened.succeed("--dry-run").err
    assert opened.forge.writes == []


def test_a_persons_changes_to_the_branch_are_never_overwritten(opened):
    bots = opened.tip()
    opened.commit({"more.cu": NAMES})
    changes = {
        "added": ["commit", "-q", "-a", "-m", "Tweak"],
        "amended": ["commit", "-q", "-a", "--amend", "--no-edit"],
        "dropped": ["reset", "-q", "--hard", "HEAD~"],
        "merged": ["merge", "-q", "--no-edit", "main"],
    }
    for command in changes.values():
        git(opened.clone, "checkout", "-q", "-f", "--detach", bots)
        write(opened.clone, {"src/names.cu": "// Better.\n"})
        git(opened.clone, *command)
        git(opened.clone, "push", "-q", "-f", "origin", "HEAD:guardfix/main")
        result = opened.run()
        assert result.status == 1 and "someone has committed to guardfix/main" in result.err

    git(opened.clone, "checkout", "-q", "-f", "main")
    opened.commit({"more.cu": CLEAN, "src/names.cu": CLEAN, "lib/streams.cu": CLEAN})
    assert opened.run().status == 1
    assert opened.forge.writes == []


def test_a_commit_pushed_during_the_run_survives(opened):
    opened.commit({"more.cu": NAMES})

    def push_first(request):
        if "service=git-receive-pack" in request:
            git(opened.clone, "push", "-q", "-f", "origin", "main:guardfix/main")

    opened.forge.on_request = push_first
    assert "someone pushed to guardfix/main during this run" in opened.fail()
    assert opened.subjects() == []


def test_a_pull_request_closed_during_the_run_gains_no_findings(opened):
    opened.commit({"more.cu": NAMES})

    def close(request):
        if "upload-pack" in request:
            opened.forge.edit_pull(opened.name, 1, state="closed")

    opened.forge.on_request = close
    assert "was closed during this run" in opened.fail()
    assert opened.forge.writes == []


def test_a_partial_scan_never_closes_or_shrinks_the_pull_request(opened):
    def left_because(*arguments):
        result = opened.run(*arguments)
        assert result.status == 1 and opened.forge.writes == []
        return result.err

    assert "it covers ., and this run did not" in left_because("lib")
    assert "--exclude left out" in left_because("--exclude", "src", "--exclude", "lib")
    opened.commit({"src/names.cu": CLEAN})
    assert "its findings are still there" in left_because("--safety", "exact")
    opened.commit({"lib/streams.cu": UNREADABLE})
    assert "1 file could not be analysed" in left_because()


def test_findings_return_after_guardfix_closed_or_someone_merged_their_pull_request(project):
    project.commit({"names.cu": NAMES})
    project.succeed()
    project.commit({"names.cu": CLEAN})
    project.succeed()
    project.commit({"names.cu": NAMES})
    project.succeed()
    project.forge.edit_pull(project.name, 2, state="closed", merged_at="2026-01-01T00:00:00Z")
    project.succeed()
    assert [pull["state"] for pull in project.pulls] == ["closed", "closed", "open"]

    git(project.clone, "merge", "-q", project.tip("guardfix/main--3"))
    project.commit({})
    project.forge.edit_pull(project.name, 3, state="closed", merged_at="2026-01-02T00:00:00Z")
    assert "Nothing to propose" in project.succeed().err


def test_a_strangers_pull_request_with_the_same_branch_and_marker_counts_for_nothing(project):
    project.commit({"names.cu": NAMES})
    project.forge.fork_delay = 2
    project.succeed("--fork", user="visitor")
    project.forge.edit_pull(project.name, 1, state="closed")
    assert "Opened" in project.succeed().err
    assert project.forge.fork_delay == 0


def test_the_next_run_completes_one_that_died_after_its_push(project):
    project.commit({"names.cu": NAMES})
    project.forge.troubles += [Trouble(CREATE, Reply(502))] * 4
    assert "502" in project.fail()
    pushed = project.tip()
    project.forge.requests.clear()
    assert "Opened" in project.succeed().err
    assert (project.tip(), project.forge.writes) == (pushed, [CREATE])

    project.commit({"streams.cu": STREAMS})
    project.forge.troubles += [Trouble("PATCH", Reply(0))] * 4
    project.fail()
    assert "Updated" in project.succeed().err
    assert "cudaStreamGetId" in project.pulls[0]["body"]


def test_lost_answers_and_a_busy_git_server_still_give_one_pull_request(project, waits):
    project.commit({"names.cu": NAMES})
    project.forge.troubles += [
        Trouble("GET .*upload-pack", Reply(503, b"")),
        Trouble("POST .*receive-pack", Reply(502, b""), after=True),
        Trouble(CREATE, Reply(504), after=True),
    ]
    assert project.succeed().out == project.pulls[0]["html_url"] + "\n"
    assert (len(project.pulls), waits) == (1, [1, 1, 1])


def test_a_refusal_names_what_the_token_lacks(project):
    project.commit({"names.cu": NAMES})
    refusals = {
        "`pull-requests: write` and `contents: read`": Reply(
            403,
            {"message": "Resource not accessible by integration"},
            {"X-Accepted-GitHub-Permissions": "pull_requests=write,contents=read; issues=write"},
        ),
        "Allow GitHub Actions to create and approve pull requests": Reply(
            403, {"message": "GitHub Actions is not permitted to create or approve pull requests."}
        ),
        "(no ***); it needs `pull-requests: write`": Reply(404, {"message": "no token-of-the-owner"}),
    }
    for expected, reply in refusals.items():
        project.forge.troubles.append(Trouble(CREATE, reply))
        assert expected in project.fail()
    assert "wrong, expired or revoked" in project.fail(token="stale")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--base", "nowhere"], "owner/project has no branch 'nowhere'"),
        (["--branch", "a..b"], "not a valid name"),
        (["--branch", "main"], "for guardfix alone"),
        (["--remote", "other"], "--remote takes origin"),
        (["--fork"], "owner/project is yours"),
        (["--forge", "gitea", "--server", "https://me:secret@127.0.0.1"], "with no credentials"),
    ],
)
def test_a_wrong_call_gets_one_line(project, arguments, error):
    project.commit({"names.cu": NAMES})
    [line] = project.fail(*arguments).splitlines()
    assert error in line and "secret" not in line


def test_verify_adds_what_a_real_compiler_said(project):
    project.commit({"names.cu": NAMES})
    project.succeed("--verify", "--min-cuda", "12.0", "--max-cuda", "12.0")
    body = project.pulls[0]["body"]
    assert "Verified on 12.0." in body and "broken before and builds now: 1 unit |" in body


def test_only_a_build_that_succeeds_gives_a_pull_request(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CUDA_HOME", str(made_up_toolkit(tmp_path / "cuda", "12.0")))
    project.commit({"names.cu": NAMES})
    arguments = ("--verify", "--min-cuda", "12.0", "--max-cuda", "12.0", "--build")
    assert project.run(*arguments, "false").status == 1 and not project.pulls
    project.succeed(*arguments, "grep CUDART_VERSION names.cu > out")
    body = project.pulls[0]["body"]
    assert "The build succeeds on 12.0." in body and str(tmp_path) not in body


def test_the_range_is_the_one_in_the_base_that_is_asked_for(project):
    project.commit({"names.cu": NAMES, "streams.cu": STREAMS, "guardfix.toml": ""})
    project.commit({"guardfix.toml": 'min-cuda = "12.1"\n'}, "release/2")
    project.succeed("--base", "release/2")
    [pull] = project.pulls
    assert (pull["base"]["ref"], pull["head"]["ref"]) == ("release/2", "guardfix/release/2")
    assert pull["title"] == "Guard cudaFuncGetName for CUDA 12.1, 12.2"


def test_the_database_that_check_finds_by_itself_counts(project):
    project.commit({"names.cu": f"#if LEVEL == 3\n{NAMES}#endif\n", "streams.cu": STREAMS})
    entry = {"directory": str(project.checkout), "file": "names.cu", "command": "nvcc -DLEVEL=2 names.cu"}
    write(project.checkout, {"build/compile_commands.json": json.dumps([entry])})
    project.succeed()
    assert project.subjects() == ["Guard cudaStreamGetId for CUDA 11.8"]


def test_a_push_that_brings_workflows_to_a_fork_names_the_scope(project):
    project.commit({"names.cu": NAMES})
    project.forge.fork(project.name, "project")
    hook = project.forge.folder / "visitor/project.git/hooks/pre-receive"
    refusal = "refusing to allow a Personal Access Token to create or update workflow ci.yml"
    write(hook.parent, {hook.name: f"#!/bin/sh\necho {refusal}\nexit 1\n"})
    hook.chmod(0o755)
    assert "it needs the `workflow` scope, or a fork that is synced" in project.fail("--fork", user="visitor")


def test_a_named_branch_is_neither_adopted_nor_taken_from_another_base(project):
    project.commit({"names.cu": NAMES})
    project.succeed("--branch", "guardfix/names")
    first = project.tip("guardfix/names")
    project.succeed()
    project.commit({"streams.cu": STREAMS}, "next")
    project.succeed("--branch", "guardfix/names", "--base", "next")
    heads = [pull["head"]["ref"] for pull in project.pulls]
    assert heads == ["guardfix/names", "guardfix/main", "guardfix/names--2"]
    assert project.tip("guardfix/names") == first


@pytest.mark.parametrize("existing", ["guardfix", "guardfix/main/old"])
def test_a_branch_that_is_in_the_way_is_gone_round(project, existing):
    project.commit({"names.cu": NAMES})
    project.commit({}, existing)
    project.succeed()
    assert project.pulls[0]["head"]["ref"] == "guardfix-main"
    assert "name another with --branch" in project.fail("--branch", f"{existing}/mine")

    git(project.clone, "push", "-q", "origin", f":{existing}")
    assert "Nothing has changed" in project.succeed().err
    project.forge.edit_pull(project.name, 1, state="closed")
    assert "Nothing to propose" in project.succeed().err


@pytest.mark.parametrize(("theirs", "users"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_the_repository_decides_the_hash(github, tmp_path, monkeypatch, capsys, theirs, users):
    monkeypatch.setenv("GIT_DEFAULT_HASH", theirs)
    project = Project(github, tmp_path, monkeypatch, capsys)
    shutil.rmtree(github.git_url(project.name))
    git(tmp_path, "init", "-q", "--bare", "-b", "main", github.git_url(project.name))
    project.commit({"names.cu": NAMES})
    monkeypatch.setenv("GIT_DEFAULT_HASH", users)
    project.succeed()
    assert len(project.tip()) == {"sha1": 40, "sha256": 64}[theirs]
    assert "Nothing has changed" in project.succeed().err


def test_a_folder_that_the_repository_ignores_is_not_taken_for_it(project):
    project.commit({"names.cu": NAMES, ".gitignore": "download/\n"})
    write(project.checkout, {"download/streams.cu": STREAMS})
    assert "not a usable git checkout" in project.fail("download", "--min-cuda", "11.8")


def test_the_users_settings_for_pushes_and_submodules_play_no_part(project):
    project.commit({"names.cu": NAMES})
    git(project.checkout, "config", "--global", "push.recurseSubmodules", "only")
    git(project.checkout, "config", "--global", "push.pushOption", "ci.skip")
    assert "Opened" in project.succeed().err


def test_a_linked_worktree_will_do(project, tmp_path):
    project.commit({"src/names.cu": NAMES})
    git(project.checkout, "worktree", "add", "-q", tmp_path / "linked")
    project.checkout = tmp_path / "linked/src"
    assert "Opened" in project.succeed().err


def test_pruning_is_a_last_commit_which_can_delete_a_header(project):
    old = "#pragma once\n#if CUDART_VERSION < 11000\nint old;\n#endif\n"
    project.commit({"names.cu": NAMES, "old.h": old, "a.cu": '#include "old.h"\nint a;\n'})
    result = project.succeed("--prune", "--dry-run")
    assert "and remove dead code\n" in result.out and "### Removed" in result.out
    project.succeed("--prune")
    last = git(project.clone, "show", "--name-status", "--format=%s", project.tip())
    assert last.startswith("Remove code that is dead on CUDA 11.8")
    assert last.split()[-4:] == ["M", "a.cu", "D", "old.h"]
