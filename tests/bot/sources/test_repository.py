import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from bot.sources import PastIssue, SourceProblem, read_issues
from bot.sources.repository import cache_path, read_config
from knowledge_base.errors import InputError
from knowledge_base.files import cache_folder
from tests.github_fake import MAINTAINER, FakeGitHub, Fault

NAME = "acme/kernels"
START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture
def github(monkeypatch, tmp_path):
    with FakeGitHub(page_size=4) as github:
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        monkeypatch.setenv("GITHUB_TOKEN", github.token())
        monkeypatch.delenv("GH_TOKEN", raising=False)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        for number in range(1, 13):
            at = START + timedelta(days=number)
            issue = github.repository().open_issue(f"Issue {number}", "Text", at=at)
            issue.comment(f"Answer {number}", by=MAINTAINER, at=at + timedelta(hours=1))
        yield github


def fetch(name=NAME, **options):
    found = list(read_issues([name], **options))
    threads = [item.thread for item in found if isinstance(item, PastIssue)]
    return threads, [item.message for item in found if isinstance(item, SourceProblem)]


def assert_whole(threads):
    assert [(t.number, t.comments[0].body) for t in threads] == [
        (number, f"Answer {number}") for number in range(1, 13)
    ]


def test_it_reads_every_issue_and_no_pull_request_and_writes_nothing(github):
    github.repository().issues[2].close()
    github.repository().open_issue("A change", "", is_pull_request=True).comment("Looks good")
    threads, problems = fetch()
    assert_whole(threads)
    assert (problems, threads[1].is_open, threads[0].repository) == ([], False, NAME)
    assert threads[0].comments[0].author.is_maintainer
    assert all(line.startswith("GET ") for line in github.requests)


def test_a_second_run_fetches_only_the_comments_that_changed(github):
    fetch()
    github.repository().issues[3].edit("New text")
    github.repository().issues[3].comments[0].edit("New answer")
    github.log.clear()
    threads, _ = fetch()
    assert (len(threads), threads[2].body) == (12, "New text")
    assert [comment.body for comment in threads[2].comments] == ["New answer"]
    assert github.requests.count(f"GET /repos/{NAME}/issues/comments") == 1


def cached_bytes():
    return b"".join(path.read_bytes() for path in cache_folder().iterdir())


def test_what_was_deleted_leaves_the_replay_and_the_cache(github):
    issues = github.repository().issues
    issues[1].comment("A private comment", at=START + timedelta(days=2))
    private = github.repository().open_issue("A private title", "A private body")
    private.comment("A private answer")
    fetch()
    assert cached_bytes().count(b"A private") >= 4
    private.deleted = True
    issues[1].comments[1].delete()
    threads, _ = fetch()
    assert_whole(threads)
    assert len(threads[0].comments) == 1
    assert b"A private" not in cached_bytes()


def test_no_token_is_cached(github):
    token = "ghp_" + "a" * 36
    github.repository().open_issue(f"With {token}", f"Log:\n{token}").comment(token)
    assert fetch()[0][-1].title == "With [token]"
    assert token.encode() not in cached_bytes()


def test_a_new_repository_under_an_old_name_has_its_own_history(github):
    fetch()
    github.repository().rename("acme/old")
    del github.repositories[NAME]
    github.repository().open_issue("Brand new", "")
    for offline in (False, True):
        assert [(t.title, t.comments) for t in fetch(offline=offline)[0]] == [("Brand new", ())]
    github.log.clear()
    assert_whole(fetch("acme/old")[0])
    assert github.requests.count("GET /repos/acme/old/issues/comments") == 1


def test_an_address_must_be_on_the_server_of_the_api(github):
    with pytest.raises(InputError, match="GITHUB_API_URL"):
        fetch(f"https://github.com/{NAME}")
    assert github.requests == []
    assert_whole(fetch(f"{github.url.replace('http:', 'https:')}/{NAME}")[0])


@pytest.mark.parametrize("address", ["https://github.com/a/b", "https://www.GitHub.com/a/b"])
def test_an_address_on_github_fits_the_default_api(github, monkeypatch, address):
    monkeypatch.delenv("GITHUB_API_URL")
    assert "not fully in the cache" in fetch(address, offline=True)[1][0]


def test_a_cache_of_version_1_opens_whole_and_is_then_checked_against_github(github):
    cache_folder().mkdir()
    name = f"{quote(urlsplit(github.url).netloc)}+acme+kernels.sqlite"
    shutil.copy(Path(__file__).parents[2] / "data/05cb730/replay-cache.db", cache_folder() / name)
    threads, problems = fetch(offline=True)
    assert ([thread.number for thread in threads], problems) == (list(range(1, 14)), [])
    assert [comment.body for comment in threads[0].comments] == ["Old answer"]
    assert threads[0].label_events[0].label == "abi"
    assert read_config(NAME, True, print)[0].link_errors
    threads, _ = fetch()
    assert_whole(threads)
    assert (len(threads[0].comments), threads[0].label_events) == (1, ())
    assert b"Old " not in cached_bytes()


def test_a_cache_of_version_2_opens_whole(github):
    shutil.copy(Path(__file__).parents[2] / "data/e2c1083/replay-cache.db", cache_path(NAME, 7))
    threads, problems = fetch(offline=True)
    assert [thread.comments[0].body for thread in threads] == [f"Old answer {n}" for n in range(3)]
    assert (threads[0].label_events[0].label, problems) == ("abi", [])
    assert read_config(NAME, True, print)[0].link_errors


def test_what_a_repository_publishes_and_pins_is_cached_too(github):
    files = {"pyproject.toml": "[project]\nname = 'kernels'", "requirements.txt": "numpy<2"}
    github.repository().files |= files
    for offline in (False, True):
        project = read_config(NAME, offline, print)[1]
        assert (project.publishes, project.requires.requirements) == (("kernels",), ("numpy<2",))


def test_offline_asks_nothing(github):
    fetch()
    github.log.clear()
    threads, problems = fetch(offline=True)
    assert_whole(threads)
    assert (problems, github.requests) == ([], [])


def test_a_long_rate_limit_stops_the_run_and_the_next_goes_on(github):
    github.faults.append(Fault.rate_limit("GET .*/issues$", 1800, skip=2))
    threads, (problem,) = fetch()
    assert "Run again in 30 minutes" in problem
    assert len(threads) == 7
    assert "not fully in the cache" in fetch(offline=True)[1][0]
    github.log.clear()
    assert_whole(fetch()[0])
    assert github.log[1].request.args["since"] == "2024-01-08T01:00:00Z"


def test_a_short_rate_limit_is_waited_out_but_not_for_ever(github):
    shown = []
    github.faults.append(Fault.slow_down("GET .*/comments", 0, times=2))
    assert_whole(fetch(show=shown.append)[0])
    assert any("waiting 0 s" in line for line in shown)
    github.faults.append(Fault.slow_down("GET", 0, times=99))
    assert "rate limit" in fetch()[1][0]


def test_an_interrupted_run_goes_on_from_its_last_page(github):
    def interrupt(line):
        if "comments changed since 2024" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(show=interrupt)
    github.log.clear()
    assert_whole(fetch()[0])
    assert all("since" in exchange.request.args for exchange in github.log[1:])


def test_an_issue_that_changes_during_the_run_hides_no_other(github):
    def edit_the_first(line):
        if "issues changed since 2024-01-05" in line:
            github.repository().issues[1].edit("Changed")

    threads, _ = fetch(show=edit_the_first)
    assert_whole(threads)
    assert threads[0].body == "Changed"


def test_more_than_a_page_changed_in_one_second(github):
    for issue in github.repository().issues.values():
        issue.updated_at = START
    assert_whole(fetch()[0])


def test_label_events_are_fetched_only_where_there_is_a_failure(github):
    failing = github.repository().open_issue("x.so: undefined symbol: f", "")
    failing.label("abi")
    failing.close()
    github.repository().issues[1].label("question")
    (event,) = fetch()[0][-1].label_events
    assert (event.label, event.actor.login) == ("abi", MAINTAINER)
    assert {line for line in github.requests if "events" in line} == {
        f"GET /repos/{NAME}/issues/13/events"
    }


def test_a_renamed_repository_is_followed(github):
    github.repository().rename("acme/new")
    threads, problems = fetch()
    assert_whole(threads)
    assert problems == []


@pytest.mark.parametrize(
    ("status", "advice"), [(404, "private repository"), (401, "valid token"), (502, "--offline")]
)
def test_failures_say_what_to_do_and_leave_the_cache_whole(github, status, advice):
    fetch()
    github.faults.append(Fault("GET", status))
    threads, (problem,) = fetch()
    assert advice in problem
    assert_whole(threads)
    assert fetch(offline=True)[1] == []


def test_it_works_without_a_token(github, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    assert_whole(fetch()[0])


def test_the_config_is_cached_too(github, caplog):
    github.faults.append(Fault("GET"))
    with pytest.raises(InputError, match="502"):
        read_config(NAME, False, print)
    github.repository().files[".github/symtriage.yml"] = "link_errors: true"
    assert read_config(NAME, False, print)[0].link_errors
    assert read_config(NAME, True, print)[0].link_errors
    github.faults.append(Fault("GET"))
    assert read_config(NAME, False, print)[0].link_errors
    assert "last seen" in caplog.text
    github.repository().files.clear()
    assert not read_config(NAME, False, print)[0].link_errors


def test_a_cache_folder_that_was_there_already_becomes_private(github):
    cache_folder().mkdir(parents=True, exist_ok=True)
    cache_folder().chmod(0o755)
    fetch()
    assert cache_folder().stat().st_mode & 0o077 == 0


def test_the_cache_is_private_and_versioned(github):
    fetch()
    path = cache_path(NAME)
    assert path.parent.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="version 99"):
        fetch()
    path.write_text("damaged" * 100)
    with pytest.raises(InputError, match="delete its file"):
        fetch()
