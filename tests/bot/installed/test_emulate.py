"""The App against `emulate`, a stand-in for GitHub that others wrote."""

import json
import subprocess
from contextlib import contextmanager, suppress

import requests

from bot.github.client import Client
from tests.programs import free_port, program, tool_file
from tests.reports import ANSWER, OPEN_QUESTION, TITLE
from tests.service_process import Service, wait_until

ISSUES = "/repos/owner/kernels/issues"


@contextmanager
def emulate(folder, port, app):
    seed = {
        "tokens": {"reporters-token": {"login": "reporter", "scopes": ["repo", "user"]}},
        "github": {
            "users": [{"login": "owner"}, {"login": "reporter"}],
            "repos": [{"owner": "owner", "name": "kernels", "auto_init": True}],
            "apps": [app],
        },
    }
    (folder / "seed.json").write_text(json.dumps(seed))
    url, script = f"http://127.0.0.1:{port}", tool_file("emulate/node_modules/.bin/emulate")
    options = f"--service github --host 127.0.0.1 --port {port} --base-url {url} --seed seed.json"
    command = [program("node"), script, "start", *options.split()]
    with subprocess.Popen(command, cwd=folder, env={"DO_NOT_TRACK": "1"}) as process:
        try:
            wait_until(lambda: answers(url))
            yield Client(url, "reporters-token")
        finally:
            process.kill()


def answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/users/owner").ok


def test_a_conversation_from_signed_webhook_to_comment(github, tmp_path):
    port = free_port()
    tool_file("emulate")
    with Service(github, tmp_path, GITHUB_API_URL=f"http://127.0.0.1:{port}") as service:
        app = {
            "app_id": github.app_id,
            "slug": "triage",
            "name": "Triage",
            "private_key": github.private_key,
            "permissions": {"contents": "read", "issues": "write", "metadata": "read"},
            "events": ["issues", "issue_comment"],
            "webhook_url": f"{service.url}/webhook",
            "webhook_secret": github.webhook_secret,
            "installations": [{"installation_id": 100, "account": "owner"}],
        }
        with emulate(tmp_path, port, app) as reporter:
            reporter.write("POST", ISSUES, {"title": TITLE, "body": OPEN_QUESTION})
            wait_until(lambda: service.metric("jobs_total") == 1)
            assert len(reporter.get(f"{ISSUES}/1")["labels"]) == 2, service.log
            reporter.write("POST", f"{ISSUES}/1/comments", {"body": ANSWER})
            wait_until(lambda: service.metric("jobs_total") == 2)
            diagnosis, _, reply = reporter.items(f"{ISSUES}/1/comments")
            labels = [label["name"] for label in reporter.get(f"{ISSUES}/1")["labels"]]

    assert diagnosis["user"]["login"] == reply["user"]["login"] == "triage[bot]"
    assert "1.11.0" in diagnosis["body"]
    assert labels == ["symtriage: framework version"]
    assert github.requests == []
