import re
import secrets
import subprocess
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import sync_playwright

from bot.service.registration import environment, manifest_for
from bot.service.settings import Settings
from tests.programs import program
from tests.service_process import TRIAGE, environment_for

URL = "https://bot.example.org"


@contextmanager
def registering(github, folder, *options):
    command, environ = [*TRIAGE, "register", URL, *options], environment_for(github)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environ, cwd=folder, text=True, **pipes) as process:
        try:
            yield process, re.search(r"http://127\S+", process.stderr.readline())[0]
        finally:
            process.kill()


def test_one_click_in_a_browser_gives_settings_that_the_service_accepts(github, tmp_path):
    browser_path = program("chromium")
    with registering(github, tmp_path, "--organization", "acme") as (process, address):
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=browser_path).new_page()
            page.goto(address)
            page.get_by_role("button", name="Continue to GitHub").click()
            page.get_by_text("Go back to the terminal").wait_for()
        output, _ = process.communicate(timeout=30)

    assert (process.returncode, output.split()[-1].endswith("/installations/new")) == (0, True)
    assert github.requests[0] == "POST /organizations/acme/settings/apps/new"
    file = tmp_path / "symtriage.env"
    assert file.stat().st_mode & 0o777 == 0o600
    settings = Settings.from_environ(dict(x.split("=", 1) for x in file.read_text().splitlines()))
    assert (settings.app_id, settings.api_url) == ("7", github.url)
    assert settings.webhook_secret == github.webhook_secret.encode()


def test_a_shell_reads_the_file_as_docker_does(github):
    app = {"id": 7, "webhook_secret": secrets.token_hex(20), "pem": github.private_key}
    text = environment(app, github.url)
    shell = subprocess.check_output(["/bin/sh", "-ac", f"{text}/usr/bin/env"], env={}, text=True)
    assert set(text.splitlines()) <= set(shell.splitlines())  # Docker takes each line as it is.


def test_an_app_without_a_secret_gets_none_that_could_be_guessed():
    app = {"id": 7, "webhook_secret": None, "pem": ""}
    assert "TRIAGE_WEBHOOK_SECRET=\n" in environment(app, "http://127.0.0.1:9")


def test_a_wrong_state_is_refused_and_a_wrong_code_leaves_no_file(github, tmp_path):
    with registering(github, tmp_path) as (process, address):
        assert requests.get(f"{address}x&code=1").status_code == 403
        assert github.requests == []
        requests.get(f"{address}&code=1")
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, "start again" in errors) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_the_manifest_asks_for_the_least():
    manifest = manifest_for(f"{URL}/webhook/", "bot", public_only=True)
    assert manifest["hook_attributes"] == {"url": f"{URL}/webhook"}
    assert manifest["default_events"] == ["issues", "issue_comment"]
    assert manifest["default_permissions"] == {"issues": "write", "metadata": "read"}
    assert manifest_for(URL, "bot", public_only=False)["default_permissions"]["contents"] == "read"


@pytest.mark.parametrize(
    "url", ["http://localhost:8000", "http://[::1]", "http://[", "bot.example"]
)
def test_an_address_that_github_refuses_is_refused_first(triage, url):
    result = triage("register", url)
    assert (result.exit_code, "that GitHub can reach" in result.stderr) == (2, True)


def test_earlier_secrets_are_never_overwritten(triage, tmp_path):
    file = tmp_path / "symtriage.env"
    file.write_text("kept")
    assert triage("register", URL, "--output", file).exit_code == 2
    assert file.read_text() == "kept"
