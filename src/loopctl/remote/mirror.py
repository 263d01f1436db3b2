"""Make a bare repository at a path, as the safety net for a single machine."""

import os
import shutil

from loopctl.checkpoints.save.blobs import hash_algorithm
from loopctl.checkpoints.stored_format import NESTED_FOLDER
from loopctl.config import Config
from loopctl.git.admin_files import head_branch, is_object_id
from loopctl.git.lfs import content_folder, content_name, content_path, read_pointers
from loopctl.git.plumbing import Git
from loopctl.git.program import TIMEOUT_SECONDS, GitError, run_git, try_git
from loopctl.git.transport import Transport
from loopctl.remote.outgoing.private_files import private_among
from loopctl.repository import Repository
from loopctl.system.atomic_files import DRAFT_SUFFIX
from loopctl.system.folder_removal import remove_tree


def create_mirror(repo: Repository, config: Config, path: str) -> bool:
    """It gets the present branch, so that it can be cloned. Return whether its objects are hard links to ours."""
    draft = path + DRAFT_SUFFIX
    if os.path.lexists(draft):
        remove_tree(draft)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.mkdir(draft, 0o700)
    try:
        is_linked = _fill(repo, config, draft)
        _bring_lfs_content(repo, draft)
        os.rename(draft, path)
    except BaseException:
        remove_tree(draft)
        raise
    return is_linked


def _fill(repo: Repository, config: Config, folder: str) -> bool:
    """git can't clone a partial clone, and some versions give the clone of an empty one the wrong hash function."""
    git = Git(repo.common_dir)
    head = git.commit_of("HEAD")
    branch = head_branch(repo.common_dir)
    is_partial = bool(try_git(repo.root, "config", "--get-regexp", r"^remote\..*\.promisor$"))
    if head and not is_partial:
        if _may_link(repo, config, folder) and _clone_with_links(repo, folder):
            return True
        _clone(repo, folder, "--no-local")
        return False
    branch = branch or "main"
    options = ("--template=", f"--object-format={hash_algorithm(repo)}", f"--initial-branch={branch}")
    Git(folder).run("init", "--quiet", "--bare", *options)
    if head:
        # This downloads what the partial clone lacks, in silence and for longer than a driver's push would wait.
        Transport(git, folder, TIMEOUT_SECONDS).swap(f"refs/heads/{branch}", "", head)
    return False


def _may_link(repo: Repository, config: Config, folder: str) -> bool:
    """Links bring all of git's objects along, so not where a checkpoint or the index holds a private file."""
    borrows_objects = os.path.exists(os.path.join(repo.common_dir, "objects", "info", "alternates"))
    is_shallow = os.path.exists(os.path.join(repo.common_dir, "shallow"))
    if borrows_objects or is_shallow or os.stat(folder).st_dev != os.stat(repo.common_dir).st_dev:
        return False
    git = Git(repo.common_dir)
    everything = ("--all", "--reflog", "--indexed-objects")
    listing = git.text("rev-list", "--objects", *everything, "--not", "--remotes", "HEAD", "--")
    paths = {line.partition(" ")[2] for line in listing.split("\n")} - {""}
    if any(_is_of_nested_repository(path) for path in paths):
        return False
    # A checkpoint keeps some files, such as those of an outbox, below folders of its own.
    return not private_among(config, {tail for path in paths for tail in _tails(path)})


def _is_of_nested_repository(path: str) -> bool:
    """A checkpoint has it as packs, which may hold any file."""
    folder, _, name = path.partition("/")
    return folder == NESTED_FOLDER and is_object_id(name)


def _tails(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[start:]) for start in range(len(names))]


def _clone_with_links(repo: Repository, folder: str) -> bool:
    """Return False, and leave the folder empty, if objects went meanwhile, as under git's own background `gc`."""
    try:
        _clone(repo, folder)
        # git doesn't check such a clone, which may have missed both a loose object and the pack that took it in.
        Git(folder).run("rev-list", "--objects", "--quiet", "--all")
    except GitError:
        remove_tree(folder)
        os.mkdir(folder, 0o700)
        return False
    # A repack would replace the links with copies.
    packs = os.path.join(folder, "objects", "pack")
    for name in os.listdir(packs):
        if name.endswith(".pack"):
            open(os.path.join(packs, f"{name.removesuffix('.pack')}.keep"), "wb").close()
    return True


def _clone(repo: Repository, folder: str, *more_options: str) -> None:
    settings = ("-c", "protocol.file.allow=always", "-c", "clone.defaultRemoteName=origin")
    options = ("--quiet", "--bare", "--single-branch", "--no-tags", "--template=", *more_options)
    run_git(folder, *settings, "clone", *options, "--", repo.common_dir, ".")
    Git(folder).run("config", "--remove-section", "remote.origin")


def _bring_lfs_content(repo: Repository, folder: str) -> None:
    """Without it, a clone can't check the branch out. The rest of LFS's folder may hold private files."""
    mirror = Git(folder)
    if not os.path.isdir(content_folder(repo.common_dir)) or not mirror.commit_of("HEAD"):
        return
    objects = mirror.text("rev-list", "--objects", "--no-object-names", "HEAD", "--").split()
    for name in {content_name(pointer) for pointer in read_pointers(mirror, objects).values()}:
        source, target = content_path(repo.common_dir, name), content_path(folder, name)
        if not name.isalnum() or not os.path.isfile(source):
            continue
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)
