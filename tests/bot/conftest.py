"""Fixtures for the tests that need a GitHub."""

import pytest

from tests.github_fake import FakeGitHub
from tests.github_fake.runner import Runner
from tests.reports import OPEN_QUESTION, TITLE


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def repository(github):
    return github.repository()


@pytest.fixture
def issue(repository):
    return repository.open_issue(TITLE, OPEN_QUESTION)


@pytest.fixture
def runner(github, tmp_path):
    return Runner(github, tmp_path)
