"""Kill a merge, or fill the disk, at each of its writes and program starts."""

import itertools
import subprocess

import pytest

from tests.crashes.faults import CRASHED, fill_disk, kill, run_with_fault
from tests.support.live_plans import PARSE, checklist
from tests.support.merging import Merging
from tests.support.sandbox import read_tree, write_files

LEAVES_WORK = "echo loop > README.md; git commit -qam work; echo draft > draft.txt; echo edit > src/app.py; promise"
EDITED_PLAN = checklist(PARSE) + "\nA note.\n"
LANDED = {"README.md": "both\n", "draft.txt": "draft\n", "src/app.py": "edit\n"}


def files_of(box):
    return {name: content.decode() for name, (content, _) in read_tree(box.repo, skip=(".git", ".claude")).items()}


@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_the_base_is_untouched_or_tested(small_disk, box, tmp_path_factory, fault):
    """The loop has leftovers, a conflict and an edited plan. It is kept, since `clean` has a sweep of its own."""
    outside = tmp_path_factory.mktemp("sweep")
    merging = Merging(box, {"task": LEAVES_WORK, "merge": "echo both > README.md; promise"})
    merging.log = outside / "tested"
    merging.verify = f"git rev-parse HEAD >> {merging.log}"
    box.commit({"plan.md": checklist(PARSE)})
    merging.finish(what="plan.md")
    box.commit({"README.md": "main\n"})
    write_files(box.repo, {"plan.md": EDITED_PLAN, "mine.txt": "untracked\n", "staged.txt": "staged\n"})
    box.git("add", "staged.txt")
    untouched, users_files = merging.main, files_of(box)
    subprocess.run(["cp", "-a", f"{box.root}/.", outside / "start"], check=True)
    arguments = ("merge", "auth", "--yes", "--keep")

    for point in itertools.count(1):
        subprocess.run(["sh", "-c", 'rm -rf "$0"/* && cp -a "$1"/. "$0"', box.root, outside / "start"], check=True)
        merging.log.unlink(missing_ok=True)
        first = run_with_fault(box, arguments, fault, point)
        if not first.struck:
            break
        (box.root / "filler").unlink(missing_ok=True)
        where = f"At point {point}, {first.struck}, with exit {first.code}:\n{first.output}"
        assert first.code != CRASHED, where
        assert merging.main in (untouched, *merging.tested), where

        second = run_with_fault(box, arguments)
        where += second.output
        assert second.code == 0, where
        assert merging.main in merging.tested, where
        assert files_of(box) == users_files | LANDED, where
        assert box.git("status", "--porcelain") == " M plan.md\nA  staged.txt\n?? mine.txt", where
    print(f"merge, {fault.__name__}: {point - 1} points")
    assert point > 100
