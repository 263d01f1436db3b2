"""Make a bare repository at a path, as the safety net for a single machine."""

import os
import shutil
from contextlib import suppress

from loopctl.checkpoints.save.blobs import hash_algorithm
from loopctl.config import Config
from loopctl.git.lfs import content_folder
from loopctl.git.plumbing import Git
from loopctl.git.program import run_git, try_git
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
    is_partial = bool(try_git(repo.root, "config", "--get-regexp", r"^remote\..*\.promisor$"))
    links = not is_partial and _may_link(repo, config, draft)
    try:
        if is_partial:
            Git(draft).run("init", "--quiet", "--bare", f"--object-format={hash_algorithm(repo)}")
        else:
            _clone(repo, draft, links=links)
    except BaseException:
        remove_tree(draft)
        raise
    os.rename(draft, path)
    return links


def _may_link(repo: Repository, config: Config, folder: str) -> bool:
    """Links bring all of git's objects along, so not where a checkpoint or the index holds a private file."""
    borrows_objects = os.path.exists(os.path.join(repo.common_dir, "objects", "info", "alternates"))
    is_shallow = os.path.exists(os.path.join(repo.common_dir, "shallow"))
    if borrows_objects or is_shallow or os.stat(folder).st_dev != os.stat(repo.common_dir).st_dev:
        return False
    git = Git(repo.common_dir)
    shared = ["--remotes", *filter(None, [git.commit_of("HEAD")])]
    listing = git.text("rev-list", "--objects", "--all", "--indexed-objects", "--not", *shared, "--")
    return not private_among(config, {line.partition(" ")[2] for line in listing.split("\n")} - {""})


def _clone(repo: Repository, folder: str, *, links: bool) -> None:
    settings = ("-c", "protocol.file.allow=always", "-c", "clone.defaultRemoteName=origin")
    options = ("--quiet", "--bare", "--single-branch", "--no-tags", "--template=", *([] if links else ["--no-local"]))
    run_git(folder, *settings, "clone", *options, "--", repo.common_dir, ".")
    Git(folder).run("config", "--remove-section", "remote.origin")
    if not links:
        return
    # A repack would replace the links with copies.
    packs = os.path.join(folder, "objects", "pack")
    for name in os.listdir(packs):
        if name.endswith(".pack"):
            open(os.path.join(packs, f"{name.removesuffix('.pack')}.keep"), "wb").close()
    with suppress(FileNotFoundError):
        shutil.copytree(content_folder(repo.common_dir), content_folder(folder), copy_function=os.link)
