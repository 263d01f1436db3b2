"""Find the files that texts cite and that a worktree would lack. Nothing here writes."""

import glob
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from loopctl.git.relative_paths import prefixes
from loopctl.repository import is_inside, real_path
from loopctl.worktrees.furnish.citations import Citing, cited_paths
from loopctl.worktrees.furnish.file_kinds import is_document
from loopctl.worktrees.furnish.selection import Need, Selection, leads_out

_DOCUMENT_BYTES_READ = 2**20


def select_cited(selection: Selection, texts: Iterable[Citing], *, except_for: Collection[str] = ()) -> set[str]:
    """Add what the texts cite, and what the documents among that cite in turn. Return every path that was cited."""
    cited: set[tuple[str, Need]] = set()
    unread = deque(texts)
    documents_read: set[str] = set()
    while unread:
        citing = unread.popleft()
        for path in paths_in(selection.checkout.top, citing):
            need = _need_for(path, citing)
            if (path, need) not in cited and path not in except_for:
                cited.add((path, need))
                _add(selection, path, need)
        for path in selection.files.keys() - documents_read:
            documents_read.add(path)
            if is_document(path) and path not in except_for:
                unread.append(read_citing(selection.checkout.top, path, citing.folders))
    return {path for path, _ in cited}


def paths_in(top: str, citing: Citing) -> Iterator[str]:
    """Give the path from the top of each thing that the text cites in this checkout. A pattern stays a pattern."""
    yield from (path for path in citing.paths if _exists(top, path))
    for spelling in cited_paths(citing):
        for path in _readings(top, spelling, citing.folders):
            if _exists(top, path):
                yield path


def read_citing(top: str, path: str, folders: tuple[str, ...]) -> Citing:
    """Read a file whose paths start from its own folder or from one of these."""
    try:
        with open(os.open(os.path.join(top, path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            text = file.read(_DOCUMENT_BYTES_READ).decode(errors="replace")
    except OSError:
        text = ""
    return Citing(text, tuple(dict.fromkeys((os.path.dirname(path), *folders))))


def path_from_top(top: str, full_path: str) -> str:
    """Spell an absolute path from the top of the checkout, or return "" if it is not inside."""
    names = os.path.normpath(full_path).strip("/").split("/")
    ancestor = "/"
    for depth, name in enumerate(names, 1):
        ancestor = os.path.join(ancestor, name)
        if not os.path.isdir(ancestor):
            break
        # The top may be reached through a link, and links below it are left for the caller to see.
        if real_path(ancestor) == top:
            return "/".join(names[depth:])
    return ""


def _readings(top: str, spelling: str, folders: tuple[str, ...]) -> list[str]:
    if spelling.startswith(("/", "~/")):
        # In a Markdown link, a leading slash means the top of the repository.
        paths = [path_from_top(top, os.path.expanduser(spelling)) or spelling.lstrip("/")]
    else:
        paths = [os.path.join(folder, spelling) for folder in folders]
    return [os.path.normpath(path) for path in paths if not leads_out(path) and os.path.normpath(path) != os.curdir]


def _exists(top: str, path: str) -> bool:
    if _is_pattern(path):
        return os.path.isdir(os.path.join(top, os.path.dirname(path)))
    return os.path.lexists(os.path.join(top, path))


def _is_pattern(path: str) -> bool:
    folder, name = os.path.split(path)
    return bool(folder) and "*" in name


def _need_for(path: str, citing: Citing) -> Need:
    if path in citing.paths:
        return Need.TOOL
    return Need.COMMAND if citing.is_command else Need.MENTIONED


def _add(selection: Selection, path: str, need: Need) -> None:
    checkout = selection.checkout
    if link := _first_link(checkout.top, path):
        selection.add_file(link, need)
    real = real_path(checkout.full_path(path))
    if real == checkout.top or not is_inside(real, checkout.top):
        return
    path = os.path.relpath(real, checkout.top)
    if _is_pattern(path):
        selection.add_group(path, _matching(selection, path), need)
    elif os.path.isdir(real):
        selection.add_folder(path, need)
    elif os.path.exists(real):
        selection.add_file(path, need)


def _first_link(top: str, path: str) -> str:
    return next((prefix for prefix in prefixes(path) if os.path.islink(os.path.join(top, prefix))), "")


def _matching(selection: Selection, pattern: str) -> Iterator[str]:
    folder, name = os.path.split(pattern)
    checkout = selection.checkout
    for match in sorted(glob.glob(name, root_dir=checkout.full_path(folder))):
        path = f"{folder}/{match}"
        if os.path.isfile(checkout.full_path(path)) and checkout.differs(path):
            yield path
