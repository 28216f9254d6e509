import pytest

from tests.lab.bench import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path.resolve())
