"""Any packaging file gives pins that can be judged: python benchmarks/fuzz/manifest.py DIR

Seed DIR with a few `pyproject.toml` and `requirements.txt` files.
"""

import sys

import atheris

with atheris.instrument_imports(include=["bot.config", "classifier.values", "packaging"]):
    from bot.config.manifest import with_manifest
    from classifier.values.project import Project
    from knowledge_base.values.platform import LINUX_X86_64


def read(data: bytes) -> None:
    for name in ("pyproject.toml", "requirements.txt"):
        pins = with_manifest(Project(), lambda path, _, at=name: data * (path == at)).requires
        assert all(one.package for one in pins.on(LINUX_X86_64, None))
        assert "\n" not in pins.caveat([one.package for one in pins.unread])


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
