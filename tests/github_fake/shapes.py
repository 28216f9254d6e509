"""The state as GitHub's JSON, with every field that its OpenAPI description requires."""

import hashlib
from base64 import encodebytes
from zlib import crc32

from tests.github_fake.state import APP, now

WEB = "https://github.example"
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")
USER_LINKS = (
    "avatar events followers following gists html organizations received_events repos starred "
    "subscriptions"
)


def time(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def node(id):
    return {"id": id, "node_id": f"N_{id}"}


def user(login):
    if login is None:
        return None
    id = crc32(login.encode())
    return {
        **node(id),
        **{f"{link}_url": f"{WEB}/u/{id}" for link in USER_LINKS.split()},
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "url": f"{WEB}/u/{id}",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(login):
    blanks = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
    counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
    return user(login) | blanks | counts | {"created_at": time(now()), "updated_at": time(now())}


def app(id):
    return {
        **node(id),
        "slug": APP.removesuffix("[bot]"),
        "name": "symtriage",
        "owner": user("acme"),
        "description": None,
        "external_url": WEB,
        "html_url": f"{WEB}/apps/symtriage",
        "created_at": time(now()),
        "updated_at": time(now()),
        "permissions": {"issues": "write", "metadata": "read", "contents": "read"},
        "events": ["issues", "issue_comment"],
    }


def label(name):
    return {
        **node(crc32(name.encode())),
        **dict.fromkeys(("description", "archived_at", "archived_by")),
        "name": name,
        "url": f"{WEB}/labels",
        "color": "ededed",
        "default": False,
    }


def repository_url(repository):
    return f"{repository.github.url}/repos/{repository.name}"


def issue_url(issue):
    return f"{repository_url(issue.repository)}/issues/{issue.number}"


def _written(thing, repository, url):
    contents = [content for _, content in thing.reactions]
    return {
        **node(thing.id),
        "url": url,
        "body": thing.body,
        "user": user(thing.by),
        "author_association": "MEMBER" if thing.by in repository.maintainers else "NONE",
        "created_at": time(thing.created_at),
        "updated_at": time(thing.updated_at),
        "reactions": {
            "url": f"{url}/reactions",
            "total_count": len(contents),
            **{content: contents.count(content) for content in REACTIONS},
        },
    }


def issue(issue):
    url = issue_url(issue)
    pull_request = dict.fromkeys(("url", "html_url", "diff_url", "patch_url"), url)
    return {
        **_written(issue, issue.repository, url),
        **{f"{part}_url": f"{url}/{part}" for part in ("comments", "events", "labels")},
        **({"pull_request": pull_request} if issue.is_pull_request else {}),
        "repository_url": repository_url(issue.repository),
        "html_url": f"{WEB}/{issue.repository.name}/issues/{issue.number}",
        "number": issue.number,
        "title": issue.title,
        "state": "closed" if issue.closed_at else "open",
        "closed_at": time(issue.closed_at),
        "locked": issue.locked,
        "labels": [label(name) for name in issue.labels],
        "comments": len(issue.comments),
        "assignee": None,
        "milestone": None,
    }


def comment(comment):
    repository = comment.issue.repository
    url = f"{repository_url(repository)}/issues/comments/{comment.id}"
    return _written(comment, repository, url) | {
        "issue_url": issue_url(comment.issue),
        "html_url": f"{WEB}/{repository.name}/issues/{comment.issue.number}#c{comment.id}",
    }


def event(event):
    return {
        **node(event.id),
        **dict.fromkeys(("commit_id", "commit_url", "performed_via_github_app")),
        **({"label": {"name": event.label, "color": "ededed"}} if event.label else {}),
        "url": f"{repository_url(event.issue.repository)}/issues/events/{event.id}",
        "actor": user(event.by),
        "event": event.event,
        "created_at": time(event.created_at),
    }


def reaction(pair):
    login, content = pair
    # GitHub calls a bot a "User" here.
    reactor = user(login) | {"type": "User"}
    return {**node(1), "user": reactor, "content": content, "created_at": time(now())}


def blob(data):
    data = data.encode() if isinstance(data, str) else data
    return {
        "sha": hashlib.sha1(data).hexdigest(),
        "node_id": "B",
        "url": WEB,
        "size": len(data),
        "content": encodebytes(data).decode(),
        "encoding": "base64",
    }


def file(path, data):
    whole = blob(data)
    return {
        **whole,
        **({"content": "", "encoding": "none"} if whole["size"] > 2**20 else {}),
        **dict.fromkeys(("git_url", "html_url", "download_url"), WEB),
        "_links": dict.fromkeys(("git", "html", "self"), WEB),
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
    }


def payload(action, by, about, about_comment, changes):
    repository = about.repository
    return {
        "action": action,
        "issue": issue(about),
        **({"comment": comment(about_comment)} if about_comment else {}),
        **({"changes": changes} if changes else {}),
        "repository": {
            "id": repository.id,
            "full_name": repository.name,
            "archived": repository.archived,
        },
        "installation": {"id": repository.installation},
        "sender": user(by),
    }


def attempt(attempt):
    payload, code = attempt.delivery.payload, attempt.status_code
    failure = f"Invalid HTTP Response: {code}" if code else "failed to connect to host"
    return {
        "id": attempt.id,
        "guid": attempt.delivery.guid,
        "delivered_at": time(attempt.at),
        "redelivery": attempt.is_redelivery,
        "duration": 0.1,
        "status": "OK" if 200 <= code < 300 else failure,
        "status_code": code,
        "event": attempt.delivery.event,
        "action": payload["action"],
        "installation_id": payload["installation"]["id"],
        "repository_id": payload["repository"]["id"],
    }
