"""GitHub on loopback. It gives only the fields that Baton reads; see github_description.py.

Three people act on it, as on tests/real/gitea.py: dana owns the repository and the token, wren may
write to it, and sam is a stranger.
"""

import json
import re
import subprocess
import time
from collections import defaultdict
from itertools import count
from urllib.parse import urlencode
from zlib import crc32

from tests.team.fakes import GITHUB_TOKEN, Server

PERMISSIONS = {"dana": "admin", "wren": "write", "sam": "read"}
STATES = {"comment": "COMMENTED", "approve": "APPROVED", "reject": "CHANGES_REQUESTED"}
NOT_FOUND = 404, {"message": "Not Found"}


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class FakeGitHub(Server):
    """Its branches are those of the bare repository `bare`. `ci(commit)` gives the check runs.

    `faults` has answers to give first, and `down` one to give always. `spent` counts the calls that
    the rate limit counts. `on_write` is called when something has been made, before the answer.
    """

    repository = "acme/shop"

    def __init__(self, bare, env):
        super().__init__()
        self.bare, self.env = bare, env
        self.pulls, self.numbered, self.statuses, self.times = [], {}, [], []
        self.calls, self.exchanges, self.faults, self.spent = [], [], [], 0
        self.ci = self.workflows = self.jobs = lambda _: []
        self.down, self.lose_answer, self.on_write = None, False, lambda: None
        self._lists, self._ids, self._edits = defaultdict(list), count(101), {}

    def git(self, *args):
        command = ["git", "-C", self.bare, *args]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout.strip()

    def tip(self, branch):
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}")

    # What people do.

    def open_issue(self, title, body="", by="sam"):
        return self._number("issues", title=title, body=body, user={"login": by})["number"]

    def label(self, number, name, by="dana"):
        self.numbered[number]["labels"].append({"name": name})
        self._event(number, "labeled", by, label={"name": name})

    def unlabel(self, number, name, by="dana"):
        self.numbered[number]["labels"].remove({"name": name})
        self._event(number, "unlabeled", by, label={"name": name})

    def edit(self, number, by="sam", **text):
        if "title" in text:
            self._event(number, "renamed", by)
        if "body" in text:
            self._edits[number] = now()
        self.numbered[number].update(text, updated_at=now())

    def say(self, number, text, by="dana"):
        return self._post(number, "comments", text, by)["id"]

    def edit_comment(self, number, comment, text):
        [found] = [each for each in self._lists[number, "comments"] if each["id"] == comment]
        found.update(body=text, updated_at=now())

    def review(self, number, text="", lines=(), by="wren", verdict="comment"):
        """`lines` has a path, a line and a text for each comment. A verdict may be "pending"."""
        with self.lock:
            review = self._item(number, text, by) | {"state": STATES.get(verdict, "PENDING")}
            for path, line, said in lines:
                place = {"path": path, "line": line, "diff_hunk": f"@@ -0,0 +1 @@\n+line {line}"}
                self._post(number, "lines", said, by, pull_request_review_id=review["id"], **place)
            self._add(number, "reviews", review)
        return review["id"]

    def dismiss(self, number, review):
        [found] = [each for each in self._lists[number, "reviews"] if each["id"] == review]
        found["state"] = "DISMISSED"

    def reply(self, number, comment, text, by="wren"):
        with self.lock:
            [first] = [each for each in self._lists[number, "lines"] if each["id"] == comment]
            place = {name: first[name] for name in ("path", "line", "diff_hunk")}
            place |= {"in_reply_to_id": comment}
            review = self.review(number, by=by)
            return self._post(number, "lines", text, by, pull_request_review_id=review, **place)

    def report(self, commit, name, state, description=""):
        status = {"context": name, "state": state, "description": description}
        with self.lock:
            kept = [each for each in self._lists[commit] if each["context"] != name]
            self._lists[commit] = [*kept, status]

    def shut(self, number):
        found = self.numbered[number]
        found.update(frozen=self.tip(found.get("head", "")), state="closed", updated_at=now())

    def merge(self, number):
        pull = self.numbered[number]
        self.git("branch", "-f", pull["base"], pull["head"])
        pull["merged_at"] = now()
        self.shut(number)

    def said(self, number):
        """The text of each comment that is not a review's own, wherever it stands."""
        replies = [each for each in self._lists[number, "lines"] if "in_reply_to_id" in each]
        posts = sorted([*self._lists[number, "comments"], *replies], key=lambda each: each["id"])
        return [each["body"] for each in posts]

    def _number(self, kind, **fields):
        with self.lock:
            number = len(self.numbered) + 1
            link = f"https://github.com/{self.repository}/{kind}/{number}"
            fields |= {"number": number, "html_url": link, "updated_at": now()}
            self.numbered[number] = fields | {"state": "open", "labels": []}
            return self.numbered[number]

    def _item(self, number, text, by):
        ident = next(self._ids)
        link = f"{self.numbered[number]['html_url']}#{ident}"
        return {"id": ident, "html_url": link, "body": text, "user": {"login": by}}

    def _add(self, number, kind, item):
        self._lists[number, kind].append(item)
        self.numbered[number]["updated_at"] = now()
        return item

    def _post(self, number, kind, text, by, **fields):
        times = {"created_at": now(), "updated_at": now()}
        return self._add(number, kind, self._item(number, text, by) | times | fields)

    def _event(self, number, event, by, **fields):
        fields |= {"event": event, "actor": {"login": by}, "created_at": now()}
        self._add(number, "events", fields)

    # The API.

    def answer(self, verb, path, values, headers):
        self.calls.append(f"{verb} {path}")
        self.times.append(time.time())
        if path == "/log":
            return 200, f"setting up\nAssertionError: the widget is not blue {GITHUB_TOKEN}\n"
        if headers["Authorization"] != f"Bearer {GITHUB_TOKEN}":
            return 401, {"message": "Bad credentials"}
        if headers["X-GitHub-Api-Version"] != "2022-11-28" or not headers["User-Agent"]:
            return 400, {"message": "Bad Request"}
        if self.faults or self.down:
            return self.faults.pop(0) if self.faults else self.down
        if path == "/graphql":
            return 200, {"data": self._graphql(**values)}
        code, body = self._route(verb, re.sub("^/repos/[^/]+/[^/]+/", "", path).split("/"), values)
        body, links = self._page(body, path, values)
        self.exchanges.append((verb, path, values, code, json.loads(json.dumps(body))))
        if code == 302:
            return code, body, ("Location", "/log")
        tag = f'W/"{crc32(json.dumps(body).encode())}"'
        if verb == "GET" and headers["If-None-Match"] == tag:
            return 304, "", ("ETag", tag)
        self.spent += 1
        return code, body, ("ETag", tag), *links

    def _page(self, body, path, values):
        """A listing is a list, or a list under the one key of an object."""
        key = next(iter(body)) if isinstance(body, dict) and len(body) == 1 else None
        if not isinstance(items := body[key] if key else body, list):
            return body, []
        size, page = int(values.get("per_page", 30)), int(values.get("page", 1))
        link = f'<{self.url}{path}?{urlencode(values | {"page": page + 1})}>; rel="next"'
        shown = items[size * (page - 1) : size * page]
        return {key: shown} if key else shown, [("Link", link)] * (len(items) > size * page)

    def _graphql(self, query, variables):
        if "viewer" in query:
            return {"viewer": {"login": "dana"}}
        return {"repository": {"issue": {"lastEditedAt": self._edits.get(variables["number"])}}}

    def _route(self, verb, parts, values):
        if parts[0] in ("issues", "pulls") and parts[1:]:
            found = self.numbered.get(int(parts[1]))
            return self._about(found, verb, [parts[0], *parts[2:]], values) if found else NOT_FOUND
        match verb, parts:
            case "GET", ["collaborators", user, "permission"] if user in PERMISSIONS:
                return 200, dict.fromkeys(("permission", "role_name"), PERMISSIONS[user])
            case "GET", ["issues"]:
                return 200, [
                    self._issue(each)
                    for each in reversed(self.numbered.values())
                    if each["state"] == values["state"]
                    and values["labels"].lower() in [e["name"].lower() for e in each["labels"]]
                ]
            case "GET", ["pulls"] if "head" in values:
                branch = values["head"].partition(":")[2]
                return 200, [self._pull(each) for each in self.pulls if each["head"] == branch]
            case "GET", ["pulls"] if (values["sort"], values["direction"]) == ("updated", "desc"):
                latest = sorted(self.pulls, key=lambda each: each["updated_at"], reverse=True)
                return 200, list(map(self._pull, latest))
            case "POST", ["pulls"]:
                return self._open(values)
            case "GET", ["commits", commit, "check-runs"]:
                return 200, {"check_runs": self.ci(commit)}
            case "GET", ["commits", commit, "status"]:
                return 200, {"statuses": self.statuses + self._lists[commit]}
            case "GET", ["actions", "runs"]:
                return 200, {"workflow_runs": self.workflows(values["head_sha"])}
            case "GET", ["actions", "runs", run, "jobs"]:
                return 200, {"jobs": self.jobs(run)}
            case "GET", ["actions", "jobs", _, "logs"]:
                return 302, ""
        return NOT_FOUND

    def _about(self, found, verb, parts, values):
        number = found["number"]
        match verb, parts:
            case "GET", ["issues"]:
                return 200, self._issue(found)
            case "GET", ["issues", "comments" | "events" as kind] | ["pulls", "reviews" as kind]:
                return 200, self._lists[number, kind]
            case "POST", ["issues", "comments"]:
                return self._made(self._post(number, "comments", values["body"], "dana"))
            case "GET" | "PATCH", ["pulls"]:
                found.update(values)
                return 200, self._pull(found)
            case "GET", ["pulls", "comments"]:
                return 200, self._lists[number, "lines"]
            case "POST", ["pulls", "comments", comment, "replies"]:
                reviews = self._lists[number, "reviews"]
                if any((e["state"], e["user"]["login"]) == ("PENDING", "dana") for e in reviews):
                    return _invalid("user_id can only have one pending review per pull request")
                return self._made(self.reply(number, int(comment), values["body"], "dana"))
        return NOT_FOUND

    def _issue(self, found):
        shown = _pick(found, "number html_url title body user labels state updated_at")
        return shown | (
            {"pull_request": {"html_url": found["html_url"]}} if "head" in found else {}
        )

    def _pull(self, pull):
        shown = _pick(pull, "number html_url body state updated_at merged_at")
        return shown | {"head": {"sha": pull.get("frozen") or self.tip(pull["head"])}}

    def _open(self, values):
        if len(values["body"]) > 65536:
            return _invalid("body is too long (maximum is 65536 characters)")
        if any((p["head"], p["state"]) == (values["head"], "open") for p in self.pulls):
            return _invalid(f"A pull request already exists for {values['head']}.")
        if missing := [field for field in ("head", "base") if not self.tip(values[field])]:
            return _invalid(field=missing[0], code="invalid")
        self.pulls.append(self._number("pull", **values, user={"login": "dana"}))
        return self._made(self._pull(self.pulls[-1]))

    def _made(self, item):
        self.on_write()
        return (502, "Bad gateway") if self.lose_answer else (201, item)


def _pick(item, names):
    return {name: item.get(name) for name in names.split()}


def _invalid(message=None, **problem):
    return 422, {"message": "Validation Failed", "errors": [problem or {"message": message}]}


def workflow_run(conclusion):
    run = {"id": 3, "name": None, "path": ".github/workflows/ci.yml", "html_url": "/actions/runs/3"}
    return run | {"status": "completed" if conclusion else "queued", "conclusion": conclusion}


def check_run(conclusion, name="tests"):
    return {
        "id": 7,
        "name": name,
        "status": "completed" if conclusion else "in_progress",
        "conclusion": conclusion,
        "app": {"slug": "github-actions"},
        "output": {"title": f"{name}: {conclusion}"},
    }
