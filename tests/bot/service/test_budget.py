import pytest
from msgspec.structs import replace

from bot.conversation.actions import Mark
from bot.github.update import Address
from bot.service import budget as module
from bot.service.budget import FREE_READINGS_PER_HOUR, HOUR, Budget, purge_counts
from bot.service.database import execute, writes
from bot.service.job import Job, NotNowError

JOB = Job("guid", 1, Address("acme/kernels", 1))
SIBLING = replace(JOB, address=Address("acme/kernels", 2))


@pytest.fixture
def budget(engine):
    return lambda job, per_minute=6000: Budget(engine, per_minute, 500, job, lambda: True)


def put_off_for(step, *arguments):
    try:
        step(*arguments)
    except NotNowError as error:
        return error.wait
    return 0


def test_writes_past_a_burst_of_ten_wait(budget, engine, monkeypatch):
    sleeps = []
    monkeypatch.setattr(module.time, "sleep", sleeps.append)
    for _ in range(10):
        budget(JOB, per_minute=60).before_write(Mark())
    purge_counts(engine)
    budget(replace(JOB, installation=2), per_minute=60).before_write(Mark())
    assert not any(sleeps)
    budget(SIBLING, per_minute=60).before_write(Mark())
    assert 0 < sleeps[-1] <= 10


@pytest.mark.parametrize(("spent", "allowed"), [(0, 23), (300, 9), (480, 3)])
def test_an_issue_gets_a_share_of_the_writes_that_are_left(budget, engine, spent, allowed):
    for _ in range(spent):
        execute(engine, writes.insert().values(installation=1, at=module.time.time()))
    waits = [put_off_for(budget(JOB).before_write, Mark()) for _ in range(allowed + 1)]
    assert waits == [0] * allowed + [pytest.approx(HOUR, abs=60)]


def test_a_long_thread_rests_and_a_short_one_does_not(budget):
    budget(JOB).before_read(comments=900)
    budget(SIBLING).before_read(comments=99)
    assert 0 < put_off_for(budget(JOB).before_start) <= 9
    assert put_off_for(budget(SIBLING).before_start) == 0


def test_a_thread_that_is_read_often_rests_ever_longer(budget, engine):
    for _ in range(FREE_READINGS_PER_HOUR + 1):
        assert put_off_for(budget(JOB).before_start) == 0
        budget(JOB).before_read(comments=0)
    for _ in range(40):
        budget(JOB).before_read(comments=0)
    purge_counts(engine)
    assert 20 < put_off_for(budget(JOB).before_start) <= 40
    assert put_off_for(budget(SIBLING).before_start) == 0
