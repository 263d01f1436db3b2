"""As much of GitHub's API as the real gh needs for pull requests, on loopback.

gh speaks plain HTTP to the host github.localhost. The server stands as its proxy, so no request can go elsewhere.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST = "github.localhost"
TOKEN = "made-up-token"


class GitHubServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pull_requests = []
        self.mutations = []
        self.refusal = ""
        self.unexpected = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def env(self):
        proxy = f"http://127.0.0.1:{self.server_port}"
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}
        return {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "GH_HOST": HOST, "GH_TOKEN": TOKEN, **quiet}

    def add(self, head, base="main", owner="shop", **fields):
        number = len(self.pull_requests) + 1
        pull_request = {
            "id": f"PR_{number}",
            "number": number,
            "url": f"http://{HOST}/shop/app/pull/{number}",
            "state": "OPEN",
            "title": "",
            "body": "",
            "baseRefName": base,
            "headRefName": head,
            "headRefOid": "",
            "headRepositoryOwner": {"login": owner},
            **fields,
        }
        self.pull_requests.append(pull_request)
        return pull_request

    def answer(self, query, variables):
        if "mutation " in query:
            self.mutations.append(variables["input"])
            if self.refusal:
                return {"errors": [{"message": self.refusal}]}
        return {"data": self._data(query, variables)}

    def _data(self, query, variables):
        if "createPullRequest" in query:
            given = variables["input"]
            owner, _, head = given["headRefName"].rpartition(":")
            made = self.add(head, given["baseRefName"], owner or "shop", title=given["title"], body=given["body"])
            return {"createPullRequest": {"pullRequest": {"id": made["id"], "url": made["url"]}}}
        if "pullRequests(" in query:
            head = variables.get("headBranch") or variables["headRefName"]
            states = variables.get("state") or variables.get("states") or ("OPEN", "CLOSED", "MERGED")
            nodes = [each for each in self.pull_requests if each["headRefName"] == head and each["state"] in states]
            listing = {"nodes": nodes[::-1], "totalCount": len(nodes), "pageInfo": {"hasNextPage": False}}
            return {"repository": {"pullRequests": listing, "defaultBranchRef": {"name": "main"}}}
        if "RepositoryInfo" in query:
            facts = {"id": "R_1", "name": variables["name"], "owner": {"login": variables["owner"]}}
            return {"repository": {**facts, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}
        if "viewer" in query:
            return {"viewer": {"login": "tester"}}
        self.unexpected.append(query)
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({})

    def do_POST(self):
        request = self._request()
        self._send(self.server.answer(request["query"], request.get("variables") or {}))

    def do_PATCH(self):
        number = int(self.path.removeprefix(f"http://api.{HOST}/repos/shop/app/pulls/"))
        changes = self._request()
        self.server.mutations.append(changes)
        self.server.pull_requests[number - 1] |= changes
        self._send({})

    def do_CONNECT(self):
        self.server.unexpected.append(self.path)
        self.send_error(403)

    def _request(self):
        if length := self.headers["Content-Length"]:
            return json.loads(self.rfile.read(int(length)))
        content = b""
        while size := int(self.rfile.readline(), 16):
            content += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return json.loads(content)

    def _send(self, answer):
        if not self.path.startswith(f"http://api.{HOST}/"):
            self.server.unexpected.append(self.path)
        content = json.dumps(answer).encode()
        self.send_response(200 if TOKEN in self.headers.get("Authorization", "") else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
