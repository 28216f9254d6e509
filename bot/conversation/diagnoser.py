"""Diagnoses the reports of one thread, with what the repository's issues and releases add."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from bot.conversation.lookups import MAX_RELATED, Lookups, ReleaseListing, search_name, search_words
from bot.conversation.markers import Offer, bot_comments_in
from bot.conversation.posts import UserPost, has_attachment, reporters_report, user_posts
from bot.conversation.state import Participant
from bot.package_index import may_be_a_download
from bot.threads.thread import Thread, is_before
from classifier.diagnose import diagnose, request_for_error_text
from classifier.reading.outcome import reports_no_change, reports_success
from classifier.reading.read import shows_error
from classifier.reading.search import passes_screen
from classifier.reading.suggestions import (
    gives_advice,
    instructed_pin,
    is_only_courtesy,
    versions_in,
)
from classifier.values.diagnosis import Diagnosis
from classifier.values.project import ConfirmedPin, Project
from classifier.values.report import Report
from knowledge_base.records.packages import packages

# An export can give any text as an address, and this one goes into a link.
_ADDRESS = re.compile(r"https?://[\w.:-]+/[\w.-]+/[\w.-]+/issues/\d+(?:#issuecomment-\d+)?", re.A)

# GitHub allows thirty searches a minute.
MAX_SEARCHES = 3

# The screen also passes titles such as "Missing symbol in the legend".
_ABOUT_BINARIES = re.compile(r"undefined symbol|import|\.so\b|\bdll\b|cuda|kernel image", re.I)


class MaintainerAnswer(Struct, frozen=True):
    thread: Thread
    posts: Sequence[UserPost]
    """All that people wrote on the thread."""
    advice: UserPost
    confirmation: UserPost | None
    """The comment in which someone then said that the failure was gone."""

    @property
    def url(self) -> str:
        """Empty where the source gives none."""
        url = self.advice.comment.url or self.thread.url or ""
        return url if _ADDRESS.fullmatch(url) else ""

    @property
    def errors_before(self) -> list[UserPost]:
        """The comments whose errors the advice may be about, instead of the issue's own."""
        return [one for one in self.posts[: self.posts.index(self.advice)] if one.shows_error]

    def confirmed_pin(self, failing: str | None, project: Project) -> ConfirmedPin | None:
        """The release that was the maintainers' last instruction, if that is what then worked.

        Only a name that is known and a plain version are taken, never a command.
        """
        advice, confirmation = self.advice, self.confirmation
        if confirmation is None or "instead" in confirmation.text.lower():
            return None
        later = self.posts[self.posts.index(advice) + 1 :]
        is_last_word = all(is_only_courtesy(post.text) for post in later if post.by_maintainer)
        if not is_last_word or is_before(
            confirmation.comment.created_at, advice.comment.updated_at
        ):
            return None
        pin = instructed_pin(advice.comment.body, _known_distributions(project), failing)
        followed = versions_in(confirmation.text)
        return (
            ConfirmedPin(*pin, self.url) if pin and (pin[1] in followed or not followed) else None
        )


def maintainer_answer(thread: Thread, me: str | None = None) -> MaintainerAnswer | None:
    """The last advice that was confirmed, or else the last that the reporter did not refute.

    Only the reporter, or someone who had written before the advice, can confirm it.
    """
    posts = user_posts(thread, {one.comment.id for one in bot_comments_in(thread, me)})
    advice, confirmed = None, None
    present, advised = {thread.author.login}, set[str | None]()
    for post in posts:
        if post.is_answer and gives_advice(post.text):
            advice, advised = post, present.copy()
        elif not post.by_maintainer and advice and post.login in advised:
            if reports_success(post.text):
                confirmed = MaintainerAnswer(thread, posts, advice, post)
            elif post.login == thread.author.login and reports_no_change(post.text):
                advice = confirmed = None
        present.add(post.login)
    return confirmed or (MaintainerAnswer(thread, posts, advice, None) if advice else None)


def most_confirmed_first(pins: Sequence[ConfirmedPin]) -> tuple[ConfirmedPin, ...]:
    first = {(pin.distribution, pin.version): pin for pin in reversed(pins)}
    counts = Counter((pin.distribution, pin.version) for pin in pins)
    return tuple(first[release] for release, _ in counts.most_common())


def _known_distributions(project: Project) -> Mapping[str, str]:
    shipped = {canonicalize_name(word): one.name for one in packages() for word in one.spellings}
    return shipped | {name: name for name in map(canonicalize_name, project.own_packages)}


class LinkedDiagnosis(Struct, frozen=True):
    diagnosis: Diagnosis
    related: tuple[int, ...] | None = ()
    """The earlier issues with the same symbol or library. None where the search failed."""
    answer_url: str | None = None
    """A maintainer's answer to the same failure."""
    first_report: int | None = None
    """The first issue about the same broken release."""


class Diagnoser:
    """It lives for one run of the planner, and does no piece of work twice in it."""

    def __init__(self, project: Project, lookups: Lookups, me: str | None) -> None:
        self._project, self._lookups, self._me = project, lookups, me
        self._searches: dict[str, Sequence[int] | None] = {}
        self._earlier_thread = cache(lookups.earlier_thread)
        self._release_builds = cache(lookups.release_builds)
        self._diagnose = cache(lambda report: diagnose(report, project))
        self._linked = cache(self._link)

    @property
    def has_index(self) -> bool:
        return self._lookups.index is not None

    @property
    def is_incomplete(self) -> bool:
        """Whether something could not be read from the package index."""
        return bool(self._lookups.index and self._lookups.index.problems)

    def without_lookups(self, person: Participant, count: int) -> Diagnosis | None:
        """Diagnoses their first `count` comments, or asks for an error that is only attached."""
        report = person.report(count)
        diagnosis = self._diagnose(report)
        if not has_attachment(report):
            return diagnosis
        if diagnosis:
            # A title such as "DLL load failed" leaves out what is missing.
            failure = diagnosis.failures[0]
            is_named = search_name(failure) or failure.version_tag
            is_shown = is_named or any(map(shows_error, (report.body, *report.replies)))
            return diagnosis if is_shown or diagnosis.is_solved else request_for_error_text()
        title_tells = passes_screen(report.title) and _ABOUT_BINARIES.search(report.title)
        return request_for_error_text() if person.requests or title_tells else None

    def with_lookups(
        self, person: Participant, count: int, rejected: Iterable[str] = ()
    ) -> LinkedDiagnosis | None:
        """It starts from the first plan that the person has not rejected."""
        plain = self.without_lookups(person, count)
        if plain and not plain.shows_error:
            return LinkedDiagnosis(plain)
        report, tried = person.report(count), {*rejected, *person.rejected_shares(count)}
        for attempts in range(len(tried) + 1):
            linked = self._linked(replace(report, failed_attempts=attempts))
            if linked is None or Offer.of(linked.diagnosis).plan not in tried:
                return linked
        return linked and replace(linked, diagnosis=replace(linked.diagnosis, fixes=()))

    def _link(self, report: Report) -> LinkedDiagnosis | None:
        index, offline = self._lookups.index, self._diagnose(report)
        # Only the index shows that an import with an unknown message broke a requirement.
        plain = offline or (index.diagnose(report, self._project) if index else None)
        if plain is None:
            return None
        related = self._search(search_name(plain.failures[0]))
        answers = list(self._answers(related or (), plain))
        answers.sort(key=lambda answer: answer.confirmation is None)
        found = ((one, one.confirmed_pin(plain.package, self._project)) for one in answers)
        pins = most_confirmed_first([pin for one, pin in found if pin and self._is_for(one, plain)])
        builds, is_partial = self._release_builds(plain.package) or ReleaseListing()
        project = replace(self._project, pins=pins, builds=builds, builds_are_partial=is_partial)
        diagnosis: Diagnosis | None = plain
        index = index if offline is None or offline.unread or may_be_a_download(offline) else None
        if pins or builds or (index and offline):
            diagnosis = (index.diagnose if index else diagnose)(report, project)
        if diagnosis is None and not self.is_incomplete:
            return None  # The builds show that no binary is at fault.
        url = next(iter([pin.url for pin in pins] or [answer.url for answer in answers]), None)
        diagnosis = diagnosis or plain
        return LinkedDiagnosis(diagnosis, related, url, next(self._reports_of(diagnosis), None))

    def _reports_of(self, current: Diagnosis) -> Iterator[int]:
        """The earlier issues that show the same failure, and came after the last good release."""
        if not (broken := current.broken_release):
            return
        for number in self._search(search_words(current)) or ():
            if thread := self._earlier_thread(number):
                report = reporters_report(thread)
                is_older = report.filed and broken.since and report.filed < broken.since
                shown = Offer.of(self._diagnose(report)).failure
                if shown == Offer.of(current).failure and not is_older:
                    yield number

    def _search(self, name: str | None) -> tuple[int, ...] | None:
        if name is None:
            return ()
        if name not in self._searches and len(self._searches) < MAX_SEARCHES:
            self._searches[name] = self._lookups.earlier_issues(name)
        found = self._searches.get(name)
        return None if found is None else tuple(found[:MAX_RELATED])

    def _answers(self, numbers: Sequence[int], current: Diagnosis) -> Iterator[MaintainerAnswer]:
        """The search also finds issues that mention the name in passing, or for another package."""
        for thread in filter(None, map(self._earlier_thread, numbers)):
            answer = maintainer_answer(thread, self._me)
            if answer and answer.url and self._shows(reporters_report(thread), current):
                yield answer

    def _is_for(self, answer: MaintainerAnswer, current: Diagnosis) -> bool:
        """Whether this failure, and no other, stood in the thread when the maintainer wrote.

        A reporter can edit their issue afterwards, and so put any advice under any error.
        """
        thread, written = answer.thread, answer.advice.comment.created_at
        texts = (thread.body, *(post.text for post in answer.errors_before))
        if not all(self._shows(Report(body=text), current) for text in texts):
            return False
        is_on_record = any(
            one.marker
            and (one.comment.author.login, one.marker.about) == (self._me, None)
            and one.marker.offer.failure == Offer.of(current).failure
            and is_before(one.comment.updated_at, written)
            for one in bot_comments_in(thread, self._me)
        )
        return is_on_record or bool(self._lookups.is_unedited_since(thread.number or 0, written))

    def _shows(self, report: Report, current: Diagnosis) -> bool:
        earlier = self._diagnose(report)
        return earlier is not None and _subject(earlier) == _subject(current)


def _subject(diagnosis: Diagnosis) -> tuple[str | None, str | None]:
    return search_name(diagnosis.failures[0]), diagnosis.package or diagnosis.subject
