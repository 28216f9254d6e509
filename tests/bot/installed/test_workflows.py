"""The Action under act, and the workflows under their linters."""

import json
import subprocess
import sys
from pathlib import Path

import yaml

from bot.threads.events import ACTIONS
from tests.programs import ROOT, program, tool_file

EXAMPLE = ROOT / "examples/workflow.yml"
WORKFLOWS = [*sorted(ROOT.glob("examples/*.yml")), *sorted(ROOT.glob(".github/workflows/*.yml"))]


def output_of(*command):
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def test_act_runs_the_example_workflow(tmp_path):
    tool_file("wheels")
    program("ip")
    script = [sys.executable, "-m", "tests.bot.installed.act_run", program("act"), tmp_path]
    irrelevant, relevant = json.loads(output_of(program("unshare"), "-rn", *script))

    assert (irrelevant["exit"], irrelevant["comments"]) == (0, []), irrelevant["log"]
    assert "| result=false/\n" in irrelevant["log"]
    assert "Main Install" not in irrelevant["log"]

    assert (relevant["exit"], len(relevant["comments"])) == (0, 1), relevant["log"]
    assert "| result=true/framework_version\n" in relevant["log"]
    assert "Main Install" in relevant["log"]
    assert "The issue is up to date." in relevant["log"]


def test_actionlint_finds_nothing():
    newer_than_it = 'unexpected key "queue" for "concurrency"'
    assert output_of(program("actionlint"), "-ignore", newer_than_it, *WORKFLOWS) == ""


def test_a_run_that_is_screened_out_replaces_none_that_waits():
    concurrency = yaml.safe_load(EXAMPLE.read_text())["jobs"]["triage"]["concurrency"]
    assert (concurrency["queue"], concurrency.get("cancel-in-progress")) == ("max", None)


def test_zizmor_finds_nothing():
    zizmor = Path(sys.executable).with_name("zizmor")
    assert "No findings" in output_of(zizmor, "--offline", "action.yml", *WORKFLOWS)


def test_the_example_listens_to_what_the_filter_passes():
    triggers = yaml.safe_load(EXAMPLE.read_text())[True]  # YAML reads `on` as true.
    assert {event: tuple(on["types"]) for event, on in triggers.items()} == ACTIONS


def test_the_docs_show_the_example_and_every_input_and_output():
    page, action = (ROOT / "docs/action.md").read_text(), (ROOT / "action.yml").read_text()
    assert EXAMPLE.read_text() in page
    for name in yaml.safe_load(action)["inputs"] | yaml.safe_load(action)["outputs"]:
        assert f"| `{name}` |" in page
