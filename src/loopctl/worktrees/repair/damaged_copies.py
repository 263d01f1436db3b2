"""Keep a copy of each damaged git file that a repair replaces."""

import os
import shutil
import time

from loopctl.repository import Repository

_LONGEST_NAME = 200


def keep_copy(repo: Repository, file: str) -> None:
    if not os.path.isfile(file):
        return
    name = os.path.relpath(file, repo.common_dir).replace(os.sep, "-")[-_LONGEST_NAME:]
    os.makedirs(repo.data("damaged"), exist_ok=True)
    shutil.copyfile(file, repo.data("damaged", f"{int(time.time())}-{name}"))
