"""Runs the example workflow under act, on an irrelevant issue and then on a relevant one.

A script, so that it can run in a network namespace that has only loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.github_fake import ACTION, FakeGitHub
from tests.programs import ROOT, TOOLS
from tests.reports import IRRELEVANT, OPEN_QUESTION, TITLE

SHIPPED = ("bot", "classifier", "knowledge_base", "requirements")
SHOW_OUTPUTS = """\
        with: {index-url: "off"}
        id: triage
      - run: echo "result=${{ steps.triage.outputs.posted }}/${{ steps.triage.outputs.cause }}"
"""


def run_act(act, folder, github, body):
    issue = github.repository().open_issue(TITLE, body)
    (folder / "event.json").write_text(json.dumps(github.take_deliveries()[-1].payload))
    workflow = (ROOT / "examples/workflow.yml").read_text()
    workflow = re.sub(r" +queue: .*\n", "", workflow)  # This key is newer than act.
    (folder / "workflow.yml").write_text(workflow + SHOW_OUTPUTS)
    options = f"""issues -W workflow.yml -e event.json -P ubuntu-24.04=-self-hosted
        --container-daemon-socket - --no-cache-server --action-offline-mode
        --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1
        --local-repository {re.search(r"uses: (.+)", workflow)[1]}=action
        -s GITHUB_TOKEN={github.token()} --env GITHUB_API_URL={github.url}"""
    environ = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "ACT_DISABLE_VERSION_CHECK": "1",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": (TOOLS / "wheels").as_uri(),
    }
    ran = subprocess.run([act, *options.split()], env=environ, cwd=folder, capture_output=True)
    log = (ran.stdout + ran.stderr).decode()
    return {"exit": ran.returncode, "log": log, "comments": issue.said_by(ACTION)}


def main(act, folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for part in SHIPPED:
        shutil.copytree(ROOT / part, folder / "action" / part)
    shutil.copy(ROOT / "action.yml", folder / "action")
    with FakeGitHub() as github:
        print(json.dumps([run_act(act, folder, github, b) for b in (IRRELEVANT, OPEN_QUESTION)]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
