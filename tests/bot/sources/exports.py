"""A repository of the GitHub fake, written out as each tool exports it."""

import csv
import io
import json

from tests.github_fake import shapes


def rest(repository):
    return [shapes.issue(issue) for issue in repository.issues.values()]


def gh(repository):
    """`gh issue list --json ...`"""
    return [
        _gh_post(shapes.issue(issue))
        | {"number": issue.number, "title": issue.title, "closedAt": shapes.time(issue.closed_at)}
        | {"state": "CLOSED" if issue.closed_at else "OPEN"}
        | {"labels": [{"id": "LA_1", "name": name} for name in issue.labels]}
        | {"comments": [_gh_comment(shapes.comment(comment)) for comment in issue.comments]}
        for issue in repository.issues.values()
        if not issue.is_pull_request
    ]


def _gh_post(post):
    author = {"login": post["user"]["login"], "is_bot": False}
    named = {"id": "node_id", "body": "body", "url": "html_url", "createdAt": "created_at"}
    return {"author": author} | {name: post[key] for name, key in named.items()}


def _gh_comment(comment):
    return _gh_post(comment) | {"authorAssociation": comment["author_association"]}


def webhooks(repository):
    return [delivery.payload for delivery in repository.github.outbox]


def archive(repository):
    push = {"id": "1", "type": "PushEvent", "repo": {"name": "x/y"}, "payload": {"size": 1}}
    return [push] + [
        {
            "id": str(number),
            "type": "IssueCommentEvent" if "comment" in event else "IssuesEvent",
            "actor": event["sender"],
            "repo": {"name": repository.name},
            "payload": {key: event[key] for key in event.keys() & {"action", "issue", "comment"}},
        }
        for number, event in enumerate(webhooks(repository))
    ]


def table(repository, delimiter=","):
    text = io.StringIO()
    columns = ["number", "title", "body", "url", "createdAt"]
    writer = csv.DictWriter(text, columns, extrasaction="ignore", delimiter=delimiter)
    writer.writeheader()
    writer.writerows(gh(repository))
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)
