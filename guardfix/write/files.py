"""Writing fixes into the tree, so that a kill or a full disk at any point loses nothing.

Half of a fix that spans files can hide its own finding, so no order of writes lets a fresh analysis finish
it. Instead all new contents are staged beside their files, under a journal that lists them. Renaming the
journal commits the change. A later run discards what was only staged, and completes what was committed.

A tree can also ship a journal and staged files. So the journal's second line has the inode and the change
time of each staged file, which no clone or archive can choose.
"""

import errno
import json
import os
import signal
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple

from guardfix.files.listing import SOURCE_SUFFIXES
from guardfix.model import Fix, Plan
from guardfix.model.edits import patched_files
from guardfix.model.errors import GuardfixError

STAGING = ".guardfix-staging"
COMMITTED = ".guardfix-committed"
_CHANGED = "changed on disk since it was analysed"
_DIFF_STARTS = (b"--- a/", b'--- "a/', b"--- /dev/null", b"diff -")
_OF_THE_CONTENT = {"security.ima", "security.evm"}  # The kernel's digests, which it renews itself.

Journal = Mapping[str, str | None]  # Each path, and the digest of the content to replace (None: a new file).


class Written(NamedTuple):
    fixes: tuple[Fix, ...]
    refused: Mapping[Fix, str]  # The fixes that were not written, with the file and the reason.


def write_fixes(plan: Plan, fixes: Iterable[Fix]) -> Written:
    """Write each fix whole or not at all. A file that cannot be written costs only the fixes that edit it."""
    remaining = tuple(fixes)
    refused: dict[Fix, str] = {}
    with _alone_in(plan.root):
        while remaining and (faults := _write_all(plan, patched_files(plan, remaining))):
            for fix in remaining:
                if path := next((path for path in fix.paths if path in faults), None):
                    refused[fix] = f"{path}: {faults[path]}"
            remaining = tuple(fix for fix in remaining if fix not in refused)
    return Written(remaining, refused)


def finish_interrupted(root: Path) -> list[str]:
    """Clear up after a run that was killed. Returns the files that this has now written."""
    with _alone_in(root):
        return _finish(root)


@contextmanager
def _alone_in(root: Path) -> Iterator[None]:
    """Or a run would take the journal of another, still at work, for that of a killed one."""
    if sys.platform == "win32":  # It cannot lock a folder.
        yield
        return
    import fcntl

    folder = os.open(root, os.O_RDONLY)
    try:
        with suppress(OSError):  # Nor can NFS.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _finish(root: Path) -> list[str]:
    if os.path.lexists(root / STAGING):
        _discard(root, STAGING, _read_journal(root / STAGING)[0])
    if not os.path.lexists(root / COMMITTED):
        return []
    journal, stamps = _read_journal(root / COMMITTED)
    waiting = {path: old for path, old in journal.items() if os.path.lexists(_staged(root / path))}
    is_own = sys.platform == "win32" or (root / COMMITTED).lstat().st_uid == os.geteuid()
    if waiting and not (is_own and all(stamps.get(path) == _stamp(root / path) for path in waiting)):
        raise GuardfixError(
            f"{COMMITTED} was not left by a run of yours in this folder; "
            "check the tree for half-written fixes, and delete it"
        )
    for path, fault in _faults(root, waiting).items():
        raise GuardfixError(
            f"cannot finish an interrupted run: {path}: {fault}; to go on without it, delete {COMMITTED}"
        )
    _install(root, waiting)
    return list(waiting)


def write_file(path: Path, data: bytes) -> None:
    """Replace one file that the user named, atomically. A pipe or a device is simply written to."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        try:
            _stage(target, data)
            _staged(target).replace(target)
        finally:
            _staged(target).unlink(missing_ok=True)
    except OSError as error:
        raise GuardfixError(f"cannot write {path}: {error.strerror}") from error


def write_diff(path: Path, diff: bytes) -> None:
    check_diff_target(path)
    write_file(path, diff)


def check_diff_target(path: Path) -> None:
    """Refuse a file that holds something else or cannot be written, before the work that is to fill it."""
    target = Path(os.path.realpath(path))
    folder = target.parent
    if path.is_file() and target.suffix not in (".diff", ".patch"):
        with path.open("rb") as file:
            start = file.read(16)
        if not start.startswith(_DIFF_STARTS) and (start or target.name.endswith(SOURCE_SUFFIXES)):
            raise GuardfixError(f"will not write over {path}: it is not a diff")
    if path.is_dir():
        raise GuardfixError(f"cannot write {path}: it is a folder")
    if (path.is_file() or not path.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise GuardfixError(
            f"cannot write {path}: its folder is {'read-only' if folder.is_dir() else 'missing'}"
        )


def way_out(root: Path, path: str) -> str | None:
    """Why a path relative to the root may not be written, if it may not."""
    relative = PurePath(path)
    if relative.anchor or not relative.parts or {"..", ".git"} & {part.lower() for part in relative.parts}:
        return "is outside the source tree"
    if any(os.path.islink(root / step) for step in (relative, *relative.parents[:-1])):
        return "is reached through a symbolic link"
    return None


def _write_all(plan: Plan, files: Mapping[str, bytes]) -> dict[str, str]:
    """Write all of the files, or else none and return the ones at fault."""
    root = plan.root
    journal = {path: _digest(plan.originals.get(path)) for path in files}
    if faults := _faults(root, journal):
        return faults
    try:
        _create(root / STAGING, json.dumps(journal).encode())
        # Staging takes time, so look again at the last moment.
        if faults := _stage_all(root, files) or _faults(root, journal):
            return faults
        with open(root / STAGING, "ab") as file:
            _write_through(file, b"\n" + json.dumps({path: _stamp(root / path) for path in files}).encode())
        with _uninterrupted():
            (root / STAGING).replace(root / COMMITTED)
            _install(root, journal)
    except OSError as error:
        raise GuardfixError(f"cannot write in {root}: {error.strerror}; no file was changed") from error
    finally:
        if os.path.lexists(root / STAGING):
            _discard(root, STAGING, journal)
    return {}


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a closed terminal for the moment that the renames take."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _faults(root: Path, journal: Journal) -> dict[str, str]:
    return {path: fault for path, old in journal.items() if (fault := _fault(root, path, old))}


def _fault(root: Path, path: str, old: str | None) -> str | None:
    if fault := way_out(root, path):
        return fault
    target = root / path
    try:
        unchanged = _digest(target.read_bytes()) == old if target.is_file() else not (old or target.exists())
    except OSError as error:
        return error.strerror
    return None if unchanged else _CHANGED


def _stage_all(root: Path, files: Mapping[str, bytes]) -> dict[str, str]:
    faults = {}
    for path, data in files.items():
        try:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            _stage(root / path, data)
        except OSError as error:
            faults[path] = error.strerror or str(error)
    return faults


def _install(root: Path, journal: Journal) -> None:
    # New files go first and deleted ones last, so that no file ever includes a header that is not there.
    deleted = {path for path in journal if not _staged(root / path).lstat().st_size}
    for path in sorted(journal, key=lambda path: (path in deleted, journal[path] is not None)):
        try:
            _staged(root / path).replace(root / path)
            if path in deleted:
                _delete(root, path)
        except OSError as error:
            raise GuardfixError(f"cannot replace {path}: {error.strerror}; run again to finish") from error
    (root / COMMITTED).unlink()


def _delete(root: Path, path: str) -> None:
    """With the folders that this empties, as `git apply` and `patch` do."""
    (root / path).unlink()
    with suppress(OSError):
        for folder in PurePath(path).parents[:-1]:
            (root / folder).rmdir()


def _discard(root: Path, name: str, journal: Journal) -> None:
    for path in journal:
        if not way_out(root, path):
            with suppress(OSError):
                _staged(root / path).unlink()
    (root / name).unlink()


def _read_journal(path: Path) -> tuple[Journal, Mapping[str, object]]:
    """With its stamps. One that was cut short lists nothing, since nothing is staged until it is whole."""
    paths, _, stamps = (path.read_bytes() if path.is_file() else b"").partition(b"\n")
    return _table(paths), _table(stamps)


def _table(line: bytes) -> dict[str, Any]:
    try:
        table = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}


def _stamp(target: Path) -> list[int]:
    status = _staged(target).lstat()
    return [status.st_ino, status.st_ctime_ns]


def _staged(target: Path) -> Path:
    """Beside the target, since a rename is atomic only within one file system."""
    return target.parent / f".guardfix-{sha256(os.fsencode(target.name)).hexdigest()[:16]}"


def _stage(target: Path, data: bytes) -> None:
    _staged(target).unlink(missing_ok=True)
    _create(_staged(target), data, like=target if target.exists() else None)


def _create(path: Path, data: bytes, like: Path | None = None) -> None:
    mode = 0o600 if like else 0o666  # Nobody else may open it before it has the other's permissions.
    # Exclusive creation follows no link.
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if like:
            _take_after(like, file.fileno())
            path.chmod(stat.S_IMODE(like.stat().st_mode))
        _write_through(file, data)


def _write_through(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _take_after(old: Path, new: int) -> None:
    """Give an open file the owner and the attributes of the one that it is to replace, or raise."""
    before, now = old.stat(), os.fstat(new)
    if before.st_nlink > 1:
        raise OSError(errno.EMLINK, "it has another hard link, which would keep the old text")
    try:
        if sys.platform != "win32" and (before.st_uid, before.st_gid) != (now.st_uid, now.st_gid):
            os.fchown(new, before.st_uid, before.st_gid)
        if sys.platform == "linux":
            wanted, inherited = _attributes(old), _attributes(new)
            for name in inherited.keys() - wanted.keys():
                os.removexattr(new, name)
            # The ACL, under "system.", can take away the right to set those under "user.".
            for name, value in sorted(wanted.items() - inherited.items(), reverse=True):
                os.setxattr(new, name, value)
    except OSError as error:
        raise OSError(error.errno, f"its owner or attributes cannot be kept ({error.strerror})") from error


def _attributes(file: Path | int) -> dict[str, bytes]:
    """The extended ones, ACLs among them."""
    try:
        return {name: os.getxattr(file, name) for name in os.listxattr(file) if name not in _OF_THE_CONTENT}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data).hexdigest()
