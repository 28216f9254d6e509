"""Streams issues through the screen and, for the few that pass it, through the planner."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.json import encode

from bot.config import Config, load_local
from bot.replay.diagnosed import DiagnosedIssue, shown
from bot.replay.workers import map_batches
from bot.sources import PastIssue, SourceProblem, read_issues, repository_named
from bot.sources.records import Fields
from bot.threads.events import is_noticed
from bot.threads.thread import Thread
from classifier.reading.search import passes_screen
from classifier.values.project import Project
from knowledge_base.errors import InputError

if TYPE_CHECKING:
    from bot.package_index import IndexAccess

# A batch ends at whichever of these it reaches first.
BATCH_RECORDS = 2000
BATCH_CANDIDATES = 25

log = logging.getLogger(__name__)


class IssueResult(Struct, frozen=True):
    line: bytes
    """Its line in the JSON Lines format."""
    has_body: bool
    is_diagnosed: bool = False
    issue: DiagnosedIssue | None = None
    search_name: str | None = None
    """What the App would search for among earlier issues."""


ReplayResult = IssueResult | SourceProblem
_Batch = list[ReplayResult | PastIssue]


class Replay(Struct, frozen=True):
    config: Config
    project: Project
    index: "IndexAccess | None"
    with_figures: bool
    """Whether results have their `issue`, which can cost a second diagnosis."""

    def results(self, issues: Iterable[PastIssue | SourceProblem]) -> Iterator[ReplayResult]:
        """One for each record, in the order of the input."""
        seen: defaultdict[tuple[str, str], list[Thread]] = defaultdict(list)
        for batch, answers in map_batches(self._answer, self._batches(issues)):
            remaining = iter(answers)
            for record in batch:
                if not isinstance(record, PastIssue):
                    yield record
                elif earlier := _note_and_find_earlier(record, result := next(remaining), seen):
                    # Only its answer tells what an issue repeats, so a repeat is answered again.
                    yield self._answer(record, earlier)
                else:
                    yield result

    def _batches(
        self, issues: Iterable[PastIssue | SourceProblem]
    ) -> Iterator[tuple[_Batch, list[PastIssue]]]:
        """Each comes with those of its issues that pass the screen. The others are settled."""
        batch: _Batch = []
        candidates: list[PastIssue] = []
        for issue in issues:
            if isinstance(issue, SourceProblem):
                batch.append(issue)
            elif self._is_candidate(issue.fields):
                batch.append(issue)
                candidates.append(issue)
            else:
                batch.append(_silent(issue))
            if len(batch) == BATCH_RECORDS or len(candidates) == BATCH_CANDIDATES:
                yield batch, candidates
                batch, candidates = [], []
        yield batch, candidates

    def _is_candidate(self, fields: Fields) -> bool:
        title, body = fields.get("title") or "", fields.get("body") or ""
        comments = [comment.get("body") or "" for comment in fields["comments"]]
        return is_noticed(title, body, comments, passes_screen) or any(
            message in body.lower() for message in self.project.messages
        )

    def _answer(self, issue: PastIssue, earlier: Sequence[Thread] = ()) -> ReplayResult:
        # These bring the whole classifier with them, which most issues never need.
        from bot.conversation.lookups import search_words
        from bot.render.output import diagnosis_record
        from bot.replay.playback import Playback

        index = self.index and replace(self.index)  # Each issue has its own time limit.
        playback = Playback(issue, self.config, self.project, earlier, index)
        try:
            played = playback.play()
            figures = playback.figures(*played) if played and self.with_figures else None
        except InputError as error:
            return SourceProblem(issue.place, str(error))
        if index and index.problems:
            log.warning("Warning: %s: %s", shown(issue.place), shown(index.problems[0]))
        if played is None:
            return _silent(issue)
        diagnosis, writes = played
        record = {
            "id": issue.id,
            "respond": True,
            "post": writes.silence is None,
            **diagnosis_record(diagnosis, writes.comment),
            "is_for_reporter": writes.is_for_reporter,
            "not_posted_because": writes.silence,
            "after_comment": writes.after_comment,
            "updates": writes.updates,
        }
        line, has_body = encode(record) + b"\n", bool(issue.thread.body)
        return IssueResult(line, has_body, True, figures, search_words(diagnosis))


def _silent(issue: PastIssue) -> IssueResult:
    line = b'{"id":%b,"respond":false,"post":false}\n' % encode(issue.id)
    return IssueResult(line, bool(issue.fields.get("body")))


def open_sources(
    sources: Sequence[str], config: Path | None, offline: bool, show: Callable[[str], None]
) -> Iterator[tuple[str | None, Iterable[PastIssue | SourceProblem], Config, Project]]:
    """Each repository comes with its own config, and each run of files with the local one."""
    groups = [
        (repository, read_issues(group, offline=offline, show=show))
        for repository, group in groupby(sources, repository_named)
    ]
    for repository, issues in groups:
        if config or not repository:
            yield repository, issues, *load_local(config)
        else:
            from bot.sources.repository import read_config

            yield repository, issues, *read_config(repository, offline, show)


def index_for(repository: str | None, config: Config, offline: bool) -> "IndexAccess":
    """A repository counts as private unless GitHub says that it is not."""
    from bot.package_index import pips_index

    if repository is None:
        return pips_index()
    from bot.sources.repository import is_public, releases_in

    releases = None if offline else releases_in(repository)
    return pips_index().under(config, offline or not is_public(repository), releases)


def _note_and_find_earlier(
    issue: PastIssue, result: ReplayResult, seen: defaultdict[tuple[str, str], list[Thread]]
) -> list[Thread]:
    """This stands in for the App's search, with the issues that were replayed before this one."""
    name = result.search_name if isinstance(result, IssueResult) else None
    if not (name and (thread := issue.thread).repository and thread.number):
        return []
    from bot.conversation.lookups import MAX_RELATED

    alike = seen[thread.repository, name]
    earlier = [other for other in alike if (other.number or 0) < thread.number]
    by_number = {other.number or 0: other for other in (*alike, thread)}
    alike[:] = [by_number[number] for number in sorted(by_number)[:MAX_RELATED]]
    return earlier
