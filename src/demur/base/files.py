"""Outputs that appear whole or not at all, and that only their owner can read."""

import ctypes
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from demur.base.errors import InputError
from demur.base.process import on_interrupt

_UNWRITABLE = {
    errno.EACCES,
    errno.EBUSY,
    errno.EDQUOT,
    errno.EEXIST,
    errno.EFBIG,
    errno.ENAMETOOLONG,
    errno.ENOSPC,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
}


@contextmanager
def replacing(path: Path | str, *, inputs: Iterable[Path | str] = ()) -> Iterator[Path]:
    """Yield a temporary file, which takes the place of `path` if the block succeeds."""
    with _drafting(path, inputs) as (target, draft):
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not an ordinary file: name a file to write.")
        draft.touch()
        yield draft
        _make_private_and_sync(draft)
        draft.replace(target)


@contextmanager
def replacing_folder(
    path: Path | str, *, marker: str, inputs: Iterable[Path | str] = ()
) -> Iterator[Path]:
    """Yield a temporary folder, which takes the place of `path` if the block succeeds.

    An existing folder is ours to replace if it is empty or holds the file `marker`. Whatever it
    holds that the new one lacks is carried over, since a user may have put it there.
    """
    check_folder(path, marker=marker, inputs=inputs)
    with _drafting(path, ()) as (target, draft):
        draft.mkdir()
        yield draft
        for entry in [*draft.rglob("*"), draft]:
            _make_private_and_sync(entry)
        if target.exists():
            _carry_over(target, draft)
            _exchange(draft, target)
        else:
            draft.rename(target)


def check_folder(path: Path | str, *, marker: str, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse a folder that `replacing_folder` would, before the work of filling it is done."""
    with _drafting(path, inputs) as (target, _):
        if target.exists() and not target.is_dir():
            raise InputError(f"{path} is a file: name a folder to write.")
        if target.exists() and any(target.iterdir()) and not (target / marker).is_file():
            raise InputError(f"{path} holds other files and no {marker}: name a new folder.")
        if Path.cwd().is_relative_to(target):
            raise InputError(f"{path} is in use as the current folder: name another.")


@contextmanager
def _drafting(path: Path | str, inputs: Iterable[Path | str]) -> Iterator[tuple[Path, Path]]:
    """The real place of `path`, and a free name in a private folder on the same disk."""
    try:
        target = Path(path).resolve()
        for source in inputs:
            if _within(target, Path(source)) or _within(Path(source).resolve(), target):
                raise InputError(f"Writing {path} would alter the input {source}: name another.")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = tempfile.TemporaryDirectory(prefix=".demur-", dir=target.parent)
        with on_interrupt(temporary.cleanup), temporary as scratch:
            yield target, Path(scratch, target.name)
            _sync(target.parent)
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        raise InputError(f"{path} can't be written: {os.strerror(error.errno).lower()}.") from None


def _within(path: Path, other: Path) -> bool:
    places = (path, *path.parents)
    return other.exists() and any(place.exists() and place.samefile(other) for place in places)


def _make_private_and_sync(path: Path) -> None:
    path.chmod(0o700 if path.is_dir() else 0o600)
    _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _carry_over(old: Path, new: Path) -> None:
    for entry in old.iterdir():
        twin = new / entry.name
        if entry.is_dir() and not entry.is_symlink():
            twin.mkdir(exist_ok=True)
            _carry_over(entry, twin)
            shutil.copymode(entry, twin)
        elif not twin.exists():
            shutil.copy2(entry, twin, follow_symlinks=False)
            if not twin.is_symlink():
                _sync(twin)


def _exchange(draft: Path, target: Path) -> None:
    """Swap two folders in one step, which a plain rename refuses to do."""
    libc, here, swap = ctypes.CDLL(None), -100, 2  # AT_FDCWD; RENAME_EXCHANGE or RENAME_SWAP
    new, old = os.fsencode(draft), os.fsencode(target)
    if hasattr(libc, "renameat2") and libc.renameat2(here, new, here, old, swap) == 0:
        return
    if hasattr(libc, "renamex_np") and libc.renamex_np(new, old, swap) == 0:
        return
    # Network disks can't swap. A kill between these renames leaves the earlier folder beside it.
    earlier = target.with_name(f"{target.name}.earlier{draft.parent.name}")

    def restore() -> None:
        if not target.exists():
            earlier.rename(target)

    with on_interrupt(restore):
        try:
            target.rename(earlier)
            draft.rename(target)
        finally:
            restore()
    earlier.rename(draft)
