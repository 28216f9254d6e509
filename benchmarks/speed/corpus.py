"""Real issues, repeated to any number, with no two alike."""

import json
import subprocess
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.speed.measure import BIN
from bot.sources import PastIssue, read_issues
from classifier.reading.screen import mentions_failure

# As parameters, these letters give a C++ function another signature and keep its name valid.
_DIGITS_AS_TYPES = str.maketrans("0123456789", "ijlmstxyab")


class Sample(NamedTuple):
    title: str
    body: str
    is_relevant: bool
    symbol: str | None

    def copy(self, number: int) -> "Sample":
        """Its text differs from every other copy's, and so does its missing symbol."""
        if number == 0:
            return self
        title, body = f"{self.title} ({number})", f"{self.body}\n({number})"
        if self.symbol:
            other = self.symbol + str(number).translate(_DIGITS_AS_TYPES)
            title, body = title.replace(self.symbol, other), body.replace(self.symbol, other)
        return self._replace(title=title, body=body)


class Corpus(list[Sample]):
    @classmethod
    def read(cls, path: Path) -> Self:
        command = [BIN / "triage-replay", path, "--format", "jsonl"]
        answers = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
        threads = (i.thread for i in read_issues([str(path)]) if isinstance(i, PastIssue))
        return cls(
            Sample(thread.title, thread.body, answer["respond"], _symbol(answer))
            for thread, answer in zip(threads, map(json.loads, answers), strict=True)
        )

    def relevant(self) -> "Corpus":
        return Corpus(sample for sample in self if sample.is_relevant)

    def one_relevant_in(self, count: int) -> "Corpus":
        """All the others, look-alikes included, with relevant ones spread evenly among them."""
        others, relevant = [s for s in self if not s.is_relevant], self.relevant()
        wanted = relevant.repeated(len(others) // (count - 1))
        return Corpus(
            sample
            for place, one in enumerate(wanted)
            for sample in (one, *others[place * (count - 1) : (place + 1) * (count - 1)])
        )

    def screened_out(self) -> "Corpus":
        """Look-alikes pass the screen, and the App and the Action treat them as relevant."""
        return Corpus(s for s in self if not mentions_failure(f"{s.title}\n{s.body}"))

    def repeated(self, size: int) -> Iterator[Sample]:
        return islice((sample.copy(number) for number in count() for sample in self), size)

    def lines(self, size: int) -> Iterator[bytes]:
        for number, (title, body, *_) in enumerate(self.repeated(size)):
            yield (
                json.dumps({"id": f"issue-{number}", "title": title, "body": body}).encode() + b"\n"
            )

    def write(self, path: Path, size: int) -> Path:
        with path.open("wb") as file:
            file.writelines(self.lines(size))
        return path

    def small_and_large(self) -> tuple[Sample, Sample]:
        """The issue of median length, and the longest."""
        by_length = sorted(self, key=lambda sample: len(sample.body))
        return by_length[len(self) // 2], by_length[-1]


def _symbol(answer: dict) -> str | None:
    return answer["failures"][0]["symbol"] if answer["respond"] else None


def size_of(sample: Sample) -> str:
    return f"{len(sample.body.encode()) / 1000:.1f} kB"
