import pytest

from tests.fault_run import run_with_faults
from tests.programs import Postgres


@pytest.fixture(params=["sqlite", "postgres"])
def postgres_url(request):
    if request.param == "sqlite":
        yield None
    else:
        with Postgres() as postgres:
            yield postgres.url


def test_each_relevant_issue_gets_one_diagnosis_whatever_fails(tmp_path, postgres_url):
    figures = run_with_faults(tmp_path, deliveries=40, rounds=1, postgres_url=postgres_url)
    assert figures["mistakes"] == []
    assert figures["kills"] == (2 if postgres_url else 1)
    assert figures["redeliveries"]
    assert all(figures[f"answers {status}"] for status in (401, 403, 429, 502))
