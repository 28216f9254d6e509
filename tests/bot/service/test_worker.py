from functools import partial

import pytest
from msgspec.structs import replace

from bot.github.update import Address
from bot.service.budget import Budget
from bot.service.job import Job
from bot.service.worker import MAX_FAILURES, Worker
from tests.github_fake import APP, Fault

JOB = Job("guid", 1, Address("acme/kernels", 1))


@pytest.fixture
def run(app, engine, issue):
    def run(job=JOB, per_hour=500, is_mine=lambda: True):
        return Worker(app, partial(Budget, engine, 60, per_hour)).run(job, is_mine)

    return run


def delays_until_the_end(run, job=JOB):
    delays = []
    while job := run(job):
        delays.append(job.delay)
    return delays


def test_an_issue_or_an_installation_that_stays_unknown_is_tried_for_a_minute(run):
    for job in (replace(JOB, installation=99), replace(JOB, address=Address("acme/kernels", 9))):
        assert sum(delays_until_the_end(run, job)) == 63


def test_a_late_404_is_tried_again_however_often_the_job_has_failed(github, issue, run):
    github.faults.append(Fault("/labels", 404, "Not Found"))
    assert (delays_until_the_end(run, replace(JOB, failures=9)), len(issue.labels)) == ([1], 2)


def test_pauses_double_up_to_an_hour_and_end_after_three_days(github, run):
    github.faults.append(Fault("/repos/", times=1000))
    delays = delays_until_the_end(run)
    assert (delays[:4], max(delays), len(delays)) == ([1, 2, 4, 8], 3600, MAX_FAILURES)
    assert round(sum(delays) / 86400) == 3


def test_an_expired_token_is_replaced_and_a_good_one_kept(github, run):
    assert run() is None
    assert run() is None
    github.expire_tokens()
    assert run(run()) is None
    assert github.requests.count("POST /app/installations/1/access_tokens") == 2


def test_a_rate_limit_pauses_every_job_of_the_installation(github, run):
    github.faults.append(Fault.slow_down("/comments", 600))
    assert run().delay == 600
    github.log.clear()
    deferred = run(replace(JOB, delivery="other"))
    assert (deferred.delay, deferred.failures) == (pytest.approx(600, abs=30), 0)
    assert github.requests == []


def test_writes_past_the_hourly_limit_wait(github, run):
    assert run(per_hour=2).delay == pytest.approx(3600, abs=30)
    assert len(github.writes) == 2


def test_what_github_refuses_for_good_is_not_retried(issue, run):
    issue.repository.archived = True
    assert run() is None
    assert issue.comments == []


def test_wrong_credentials_lose_no_job(github, run, caplog):
    github.faults.append(Fault("GET /app$", 404))
    assert run().failures == 1
    assert "check TRIAGE_APP_ID" in caplog.text


def test_a_crash_loses_no_job(issue, run):
    retry = run(is_mine=lambda: 1 / 0)
    assert (retry.failures, run(retry), len(issue.said_by(APP))) == (1, None, 1)


def test_a_machine_that_was_taken_over_writes_no_more(github, run):
    assert run(is_mine=lambda: False) is not None
    assert github.writes == []
