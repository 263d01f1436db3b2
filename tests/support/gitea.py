"""A real forge on loopback: Gitea, with one made-up user."""

import base64
import itertools
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.git_servers import free_port, is_listening
from tests.support.sandbox import wait_for
from tests.support.tools import gitea_program

HOST = "127.0.0.1"
USER, PASSWORD = "tester", "made-up-password"
CONFIG = """\
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = http://{host}:{port}/
LOCAL_ROOT_URL = http://{host}:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
; Every request of git's checks the password, and the default hash is slow.
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
; No test needs it, and by default it makes an RSA key at start-up.
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[mailer]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
"""


@pytest.fixture(scope="module")
def gitea():
    program = gitea_program()
    # Not below pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder, closing(Gitea(Path(folder))) as server:
        server.start(program)
        yield server


class Repository(NamedTuple):
    name: str
    url: str
    url_with_credentials: str
    path: Path


class Gitea:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "gitea.log"
        self.port = free_port(HOST)
        self._numbers = itertools.count(1)
        self._server = None

    def start(self, program):
        # The account that runs it may have no way into the checkout.
        shutil.copy(program, self.folder / "gitea")
        (self.folder / "app.ini").write_text(CONFIG.format(host=HOST, port=self.port))
        if account := _unprivileged_account():
            for path in (self.folder, self.folder / "app.ini"):
                os.chown(path, account["user"], account["group"])
        self._server = self._spawn("web")
        wait_for(lambda: is_listening(HOST, self.port) or self._server.poll() is not None)
        assert self._server.poll() is None, self.log.read_text()
        identity = (f"--username={USER}", f"--password={PASSWORD}", f"--email={USER}@example.invalid")
        creation = self._spawn("admin", "user", "create", *identity, "--must-change-password=false")
        assert creation.wait() == 0, self.log.read_text()

    def new_repository(self, private=True):
        """An empty repository. Anyone may read a public one, and every push needs the credentials."""
        name = f"repository-{next(self._numbers)}"
        self.api("POST", "/user/repos", {"name": name, "private": private, "default_branch": "main"})
        location = f"{HOST}:{self.port}/{USER}/{name}.git"
        path = self.folder / "data/gitea-repositories" / USER / f"{name}.git"
        return Repository(name, f"http://{location}", f"http://{USER}:{PASSWORD}@{location}", path)

    def api(self, method, path, body=None):
        credentials = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request(method, f"/api/v1{path}", None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        assert response.status < 300, f"{method} {path}: {response.status} {answer}"
        return json.loads(answer) if answer else None

    def close(self):
        if self._server:
            # Nothing of it is kept, so there is no reason to wait for a graceful end.
            with suppress(ProcessLookupError):
                os.killpg(self._server.pid, signal.SIGKILL)
            self._server.wait()

    def _spawn(self, *arguments):
        git_folder = Path(shutil.which("git")).parent
        with self.log.open("ab") as stream:
            return subprocess.Popen(
                [self.folder / "gitea", "--config", self.folder / "app.ini", *arguments],
                cwd=self.folder,
                env={"HOME": str(self.folder), "TMPDIR": str(self.folder), "PATH": f"/usr/bin:/bin:{git_folder}"},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
                **_unprivileged_account(),
            )


def _unprivileged_account():
    """Popen's options for leaving root, as which Gitea refuses to run."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
