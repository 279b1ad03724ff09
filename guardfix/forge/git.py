"""A scratch repository for the pull request's commits, which shares nothing with the user's checkout.

A linked worktree would bring that checkout's hooks, filters, proxies and URL rewrites along.
"""

import base64
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from guardfix.forge import http
from guardfix.model.errors import GuardfixError

# Git is given this in place of the URL. It rewrites an address once, so the user's `insteadOf` has no turn.
REMOTE = "guardfix-remote:"
OPTIONS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.askPass=",
    "credential.helper=",  # The user's helpers would store the token.
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "i18n.commitEncoding=UTF-8",
    "push.pushOption=",
    "push.recurseSubmodules=no",
    "submodule.recurse=false",
)
# These would point git at another repository, print its traffic, or ask a person.
UNWANTED_VARIABLES = re.compile(
    r"GIT_(CONFIG|DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|TRACE\w*|CURL_VERBOSE)"
    r"|GIT_DIFF_OPTS|(GIT|SSH)_ASKPASS"
)
# Files are checked out as the bytes of their blobs, and no filter program runs.
RAW_ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"
PASSING_TROUBLE = re.compile(
    r"(error: |HTTP )(5\d\d|429)|timed out|too slow|Failed to connect|Empty reply|early EOF|Connection reset"
)
REFUSED = re.compile(
    r"(error: |HTTP )40[13]|Authentication failed|could not read Username|[Pp]ermission.* denied"
)
SHA256_DIGITS = 64
FORK_WAITS_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)  # GitHub allows itself five minutes.


class GitError(GuardfixError):
    def __init__(self, command: str, stderr: bytes) -> None:
        lines = stderr.decode(errors="replace").splitlines()
        self.detail = " ".join(" ".join(line for line in lines if not line.startswith("hint:")).split())
        super().__init__(f"git {command} failed: {self.detail}")

    @property
    def refused(self) -> bool:
        return bool(REFUSED.search(self.detail))


class Identity(NamedTuple):
    name: str
    email: str


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    message: str


def run_git(
    folder: Path, *arguments: str, options: tuple[str, ...] = (), stdin: bytes = b"", **variables: str
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not UNWANTED_VARIABLES.fullmatch(name)}
    command = ["git", *(word for option in OPTIONS + options for word in ("-c", option)), *arguments]
    environment = {**inherited, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **variables}
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise GuardfixError("git is not installed") from None
    if done.returncode:
        raise GitError(arguments[0], done.stderr)
    return done.stdout


def _word(output: bytes) -> str:
    return os.fsdecode(output).strip()


def _ask(checkout: Path, *arguments: str, options: tuple[str, ...] = ()) -> bytes:
    """Only to read its configuration. Git would not discover another user's checkout, as in a container."""
    return run_git(checkout, *arguments, options=options, GIT_DIR=".git")


def remote_urls(checkout: Path) -> dict[str, str]:
    """As written, before any `insteadOf` of the checkout rewrites them."""
    try:
        _ask(checkout, "rev-parse", "--git-dir")
    except GitError as error:
        raise GuardfixError(f"{checkout} is not a usable git checkout ({error.detail})") from None
    entries = re.findall(
        rb"(?:^|\0)remote\.([^\0\n]+)\.url\n([^\0]*)", _ask(checkout, "config", "-z", "--list")
    )
    # Git fetches from the first of a remote's URLs.
    return {_word(name): _word(url) for name, url in reversed(entries)}


def check_branch_names(checkout: Path, *names: str | None) -> None:
    for name in names:
        if name is not None:
            try:
                run_git(checkout, "check-ref-format", f"refs/heads/{name}")
            except GitError:
                raise GuardfixError(f"'{name}' is not a valid name for a branch") from None


def identity(checkout: Path) -> Identity:
    """The user's, since projects ask who contributes. A CI job has none."""
    try:
        line = _ask(checkout, "var", "GIT_AUTHOR_IDENT", options=("user.useConfigOnly=true",))
    except GitError:
        return Identity("guardfix", "guardfix@noreply.invalid")
    name, _, rest = _word(line).partition(" <")
    return Identity(name, rest.partition(">")[0])


class Scratch:
    def __init__(self, root: Path, token: str | None, author: Identity) -> None:
        self.root = root
        self._token = token
        self._author = author
        self._modes: dict[str, str] = {}
        root.mkdir()
        self._create("sha1")

    def branches(self, url: str) -> dict[str, str]:
        """The commit of each, by name."""
        listed = os.fsdecode(self._talk(url, "ls-remote", "--heads", REMOTE))
        return {name: commit for commit, name in re.findall(r"(\w+)\trefs/heads/(.+)", listed)}

    def fetch(self, url: str, branch: str) -> str | None:
        """The branch's newest commit, or None where there is no such branch."""
        try:
            self._talk(url, "fetch", "--quiet", "--no-tags", "--depth=1", REMOTE, f"refs/heads/{branch}")
        except GitError as error:
            if "couldn't find remote ref" in error.detail:
                return None
            raise
        return _word(self._git("rev-parse", "FETCH_HEAD"))

    def check_out(self, url: str, branch: str) -> str | None:
        """Links that lead out of the tree are left out: through them a repository could read the machine."""
        if len(self.branches(url).get(branch, "")) == SHA256_DIGITS:
            shutil.rmtree(self.root / ".git")
            self._create("sha256")
        if not (commit := self.fetch(url, branch)):
            return None
        self._git("read-tree", "--reset", "-u", commit)
        # With a ref to it, later fetches bring only what differs.
        self._git("update-ref", "HEAD", commit)
        entries = os.fsdecode(self._git("ls-files", "--stage", "-z")).split("\0")[:-1]
        self._modes = {entry.partition("\t")[2]: entry[:6] for entry in entries}
        links = [self.root / path for path, mode in self._modes.items() if mode == "120000"]
        for link in [link for link in links if not self.holds(link)]:
            link.unlink()
        return commit

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def write_tree(self, files: Mapping[str, bytes]) -> str:
        """The tree of the previous call, or else of the checkout, with these files changed. Empty ones go."""
        blobs = b"".join(
            b"blob\nmark :%d\ndata %d\n%b\nget-mark :%d\n" % (mark, len(data), data, mark)
            for mark, data in enumerate(files.values(), 1)
        )
        ids = self._git("fast-import", "--quiet", stdin=blobs).decode().split()
        entries = ""
        for path, blob in zip(files, ids, strict=True):
            # An edit to a link is an edit to the file behind it.
            real = Path(os.path.realpath(self.root / path))
            if not self.holds(real):
                raise GuardfixError(f"{path} is outside the repository")
            name = real.relative_to(self.root).as_posix()
            mode = self._modes.get(name, "100644") if files[path] else "0"
            entries += f"{mode} {blob}\t{name}\0"
        self._git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
        return _word(self._git("write-tree"))

    def write_commit(self, commit: Commit) -> str:
        parents = [word for parent in commit.parents for word in ("-p", parent)]
        name, email = self._author
        return _word(
            run_git(
                self.root,
                *("commit-tree", commit.tree, *parents),
                stdin=commit.message.encode(errors="replace"),
                GIT_AUTHOR_NAME=name,
                GIT_AUTHOR_EMAIL=email,
                GIT_COMMITTER_NAME=name,
                GIT_COMMITTER_EMAIL=email,
            )
        )

    def read_commit(self, commit: str) -> Commit:
        header, _, message = (
            self._git("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")
        )
        return Commit(header.split()[1], tuple(re.findall(r"^parent (\w+)", header, re.MULTILINE)), message)

    def diff(self, old: str, new: str) -> bytes:
        return self._git("diff-tree", "-p", "--text", "--no-renames", old, new)

    def wait_for(self, url: str) -> None:
        """GitHub answers a request for a fork before the fork has its objects."""
        for wait in FORK_WAITS_SECONDS:
            try:
                if self.branches(url):
                    return
            except GitError as error:
                if "not found" not in error.detail and "not ready" not in error.detail:
                    raise
            http.pause(wait)
        raise GuardfixError(f"the fork {url} is not ready yet; run the command again later")

    def push(self, url: str, commit: str, branch: str, replacing: str | None) -> None:
        """Fails unless the branch is still at `replacing`, so a commit pushed meanwhile is not lost."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{replacing or ''}"
        self._talk(
            url, "push", "--quiet", "--no-signed", "--no-follow-tags", lease, REMOTE, f"{commit}:{ref}"
        )

    def fetch_history(self, url: str, branch: str) -> None:
        self._talk(url, "fetch", "--quiet", "--no-tags", "--unshallow", REMOTE, f"refs/heads/{branch}")

    def _create(self, hash_name: str) -> None:
        run_git(self.root, "init", "--quiet", "--template=", GIT_DEFAULT_HASH=hash_name)
        (self.root / ".git/info").mkdir(exist_ok=True)
        (self.root / ".git/info/attributes").write_text(RAW_ATTRIBUTES)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git(self.root, *arguments, stdin=stdin)

    def _talk(self, url: str, *arguments: str, attempt: int = 0) -> bytes:
        try:
            return run_git(self.root, *arguments, GIT_CONFIG_PARAMETERS=_transfer_options(url, self._token))
        except GitError as error:
            if attempt + 1 == http.ATTEMPTS or not PASSING_TROUBLE.search(error.detail):
                raise
        http.pause(http.backoff(attempt))
        return self._talk(url, *arguments, attempt=attempt + 1)


def _transfer_options(url: str, token: str | None) -> str:
    """In the form in which git hands `-c` to its children, which keeps the token out of any command line.

    Of the `http.URL.*` settings the longest match wins, so these name the whole URL. The token goes in a
    header because curl prefers the user's .netrc to a credential helper.
    """
    url = quote(url, safe=":/[]%")
    options = [f"url.{url}.{key}={REMOTE}" for key in ("insteadOf", "pushInsteadOf")]
    options.append(f"http.{url}.followRedirects=false")
    if token:
        secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        options += [f"http.{url}.extraHeader={header}" for header in ("", f"Authorization: Basic {secret}")]
    return " ".join(f"'{option}'" for option in options)
