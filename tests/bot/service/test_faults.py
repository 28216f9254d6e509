import signal

from tests.fault_run import run_with_faults
from tests.github_fake import APP, Fault
from tests.programs import Postgres
from tests.service_process import Service, wait_until


def test_each_relevant_issue_gets_one_diagnosis_whatever_fails(tmp_path, database):
    figures = run_with_faults(tmp_path, deliveries=40, rounds=1, database=database)
    assert figures["mistakes"] == []
    assert figures["kills"] == (2 if database else 1)
    assert figures["redeliveries"]
    assert figures["deliveries of issues that met the index"] >= figures["deliveries"] / 20
    assert [code for code in (401, 403, 404, 429, 502) if not figures[f"answers {code}"]] == []


def test_a_machine_that_wakes_after_a_takeover_writes_nothing(github, issue, tmp_path):
    github.faults.append(last_read := Fault("GET /search", delay=2))
    with Postgres() as postgres:
        environ = {"TRIAGE_DATABASE_URL": postgres.url, "TRIAGE_TAKEOVER_SECONDS": "2"}
        with Service(github, tmp_path, **environ) as frozen:
            github.deliver(github.take_deliveries()[0])
            wait_until(lambda: last_read.times == 0)
            frozen.process.send_signal(signal.SIGSTOP)
            with Service(github, tmp_path, **environ) as other:
                other.wait_until_idle()
                assert other.metric("takeovers_total") == 1
                frozen.process.send_signal(signal.SIGCONT)
                wait_until(lambda: frozen.metric("jobs_total", result="deferred"))
    assert (len(issue.said_by(APP)), len(github.writes)) == (1, 3)
