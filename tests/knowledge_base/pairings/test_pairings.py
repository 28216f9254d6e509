"""The shipped table, against pairs that the packages' makers publish."""

import pytest

from knowledge_base import pairings


@pytest.mark.parametrize(
    ("package", "host", "release"),
    [
        ("torchvision", "2.0.1", "0.15.2"),
        ("torchvision", "2.1.0+cu118", "0.16.0"),
        ("torchvision", "2.3", "0.18.0"),
        ("torchaudio", "1.12.1", "0.12.1"),
        ("torchtext", "2.3.0", "0.18.0"),
        ("xformers", "2.4.0", "0.0.27.post2"),
        ("vllm", "2.6.0", "0.8.5.post1"),
        ("fbgemm-gpu", "1.11.0+cu113", "0.1.1"),
        ("fbgemm-gpu", "2.4.0", "0.8.0"),
        ("fbgemm-gpu", "2.5.1", "1.0.0"),
        ("torchcodec", "2.9.0", "0.9.1"),
        ("tensorflow-text", "2.15.1", "2.15.0"),
        ("tensorflow-addons", "2.15.0", "0.23.0"),
    ],
)
def test_the_release_that_goes_with_a_host(package, host, release):
    assert pairings.release_for(package, host) == release


@pytest.mark.parametrize(
    ("package", "host", "python"),
    [
        ("torchtext", "2.5.1", None),  # It ended with torch 2.3.
        ("torchcodec", "2.8.0", None),  # Its releases for 2.9 link with 2.8 too.
        ("torchvision", "2.1.0a0+4136153", None),
        ("torchvision", "2.0.1", "3.12.4"),
        ("torchvision", "latest", None),
        ("unheard-of", "2.0.1", None),
    ],
)
def test_no_release_is_guessed(package, host, python):
    assert pairings.release_for(package, host, python) is None


def test_the_host_that_a_release_was_built_for():
    assert pairings.host_for("torchvision", "0.16.0+cu121") == "2.1.0"
    assert pairings.hosts_for("fbgemm-gpu", "0.8.0") == ("2.4.0", "2.4.1", "2.5.0", "2.5.1")
    assert pairings.host_for("fbgemm-gpu", "0.8.0") is None
    assert pairings.host_for("torchvision", "0.16.0.dev20230801") is None
    assert pairings.last_release("torchtext") == "0.18.0"
    assert pairings.last_release("torchtext", "3.7.9") == "0.14.1"


def test_what_a_host_pins_and_runs_on():
    assert pairings.host_requirement("torch", "2.3.0", "nccl") == "nvidia-nccl-cu12==2.20.5"
    assert pairings.host_requirement("torch", "2.3.0", "cudart").endswith("runtime-cu12==12.1.105")
    assert pairings.host_requirement("torch", "1.8.0", "nccl") is None
    assert pairings.pythons("torch", "1.8.0") == ("3.6", "3.7", "3.8", "3.9")
    assert pairings.pythons("python", "3.8.0") == ()
