"""What past threads were about, where people settled it. The bot's guess never counts."""

from collections.abc import Callable, Iterable

from bot.config import Config
from bot.conversation.diagnoser import maintainer_answer
from bot.conversation.markers import bot_comments_in
from bot.conversation.posts import reporters_report
from bot.sources import SourceProblem, read_issues
from bot.threads.thread import Thread
from classifier.diagnose import diagnose
from classifier.reading.outcome import reports_success
from classifier.reading.search import passes_screen
from classifier.reading.suggestions import causes_remedied
from classifier.training.examples import Example, example_of, without_copies
from classifier.values.diagnosis import Certainty
from classifier.values.project import Project
from knowledge_base.errors import InputError
from knowledge_base.values.causes import Cause

FEWEST_EXAMPLES = 10


def known_cause(
    thread: Thread, config: Config, project: Project, has_every_comment: bool = True
) -> Cause | None:
    return (
        _labelled_by_a_person(thread, config, has_every_comment)
        or _confirmed_fix(thread)
        or _confirmed_answer(thread, project)
    )


def _labelled_by_a_person(thread: Thread, config: Config, has_every_comment: bool) -> Cause | None:
    last_added_by = {event.label: event.actor for event in thread.label_events if event.added}
    guesses = {one.marker.verdict.cause for one in bot_comments_in(thread, None) if one.marker}
    causes = set()
    for label in thread.labels:
        cause = config.cause_of_label(label)
        if label in last_added_by:
            by_a_person = not last_added_by[label].is_bot
        else:
            # Without events, the bot's label is known by the comment that goes with it.
            by_a_person = config.comments and has_every_comment and cause not in guesses
        if cause and by_a_person:
            causes.add(cause)
    return _only(causes)


def _confirmed_fix(thread: Thread) -> Cause | None:
    """The reporter's last word says that a fix worked: their own, or the one just offered."""
    places = [
        place
        for place, comment in enumerate(thread.comments)
        if comment.author.login == thread.author.login
    ]
    if not places or not thread.author.login:
        return None
    last = thread.comments[places[-1]]
    if not reports_success(last.body):
        return None
    causes = causes_remedied(last.body)
    if not causes and places[-1] > 0:
        offered = thread.comments[places[-1] - 1]
        # The bot offers several fixes at once, so "that worked" does not say which.
        causes = set() if offered.author.is_bot else causes_remedied(offered.body)
    return _only(causes)


def _confirmed_answer(thread: Thread, project: Project) -> Cause | None:
    """A maintainer's advice worked. Where it was another release, the versions did not fit."""
    answer = maintainer_answer(thread)
    if answer is None or answer.confirmation is None:
        return None
    if causes := causes_remedied(f"{answer.advice.text}\n{answer.confirmation.text}"):
        return _only(causes)
    diagnosis = diagnose(reporters_report(thread), project)
    pin = diagnosis and answer.confirmed_pin(diagnosis.package, project)
    if not (diagnosis and pin):
        return None
    if not diagnosis.host or pin.distribution not in (diagnosis.host, diagnosis.package):
        return Cause.DEPENDENCY_VERSION
    # Another release also fixes a mismatch of ABIs, and only the binaries tell the two apart.
    is_abi = diagnosis.cause is Cause.CXX11_ABI and diagnosis.certainty is Certainty.CERTAIN
    return Cause.CXX11_ABI if is_abi else Cause.FRAMEWORK_VERSION


def _only(causes: set[Cause]) -> Cause | None:
    return causes.pop() if len(causes) == 1 else None


def labelled_examples(
    sources: Iterable[str], config: Config, project: Project, warn: Callable[[str], None]
) -> list[Example]:
    """A repository's labelled history, as the examples that `train` and `evaluate` take."""
    found = []
    for issue in read_issues(sources):
        if isinstance(issue, SourceProblem):
            warn(str(issue))
        elif passes_screen(f"{issue.thread.title}\n{issue.thread.body}"):
            thread = issue.thread
            cause = issue.cause or known_cause(thread, config, project, issue.has_every_comment)
            repository, author = thread.repository or "", thread.author.login
            example = cause and example_of(
                reporters_report(thread), cause, issue.also, repository, project, author
            )
            if example:
                found.append(example)
    examples = without_copies(found)
    if len(examples) < FEWEST_EXAMPLES:
        raise InputError(
            f"Too little data: {len(examples)} reports have both a failure and a known "
            f"cause, and {FEWEST_EXAMPLES} are needed. Put a cause label, such as "
            f"{config.label(Cause.CXX11_ABI)!r}, on more issues, or give them a `cause` field."
        )
    return examples
