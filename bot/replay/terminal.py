"""Shows a replay's issues, summary and progress as text."""

import re
import shutil
import sys
from collections.abc import Iterator

import click

from bot.replay.diagnosed import EXPLANATIONS, DiagnosedIssue, Writes
from bot.replay.summary import MOST_NAMED, NEVER, ReplaySummary, counted
from classifier.values.wording import printable

WIDTH = 100
MOST_CHANGES = 3

_FOLD = re.compile(r"^<details>\s*<summary>([^\n]*)</summary>.*?</details>\s*", re.M | re.S)


def for_terminal(line: str) -> str:
    """Removes escape sequences, direction marks, and anything that the Actions runner obeys."""
    return re.sub(r"^(\s*:)(?=:)|(##)(?=\[)", r"\1\2 ", printable(line))


def show_issue(issue: DiagnosedIssue) -> None:
    trained = "; in the training data" if issue.in_training_data else ""
    click.secho("-" * WIDTH, dim=True)
    click.secho(for_terminal(f"{issue.id}  {issue.title}"), bold=True)
    click.secho(f"{issue.cause}, {issue.certainty}; {_fate(issue.writes)}{trained}", fg="cyan")
    _show_markdown(issue.writes.comment)
    for update in issue.writes.updates:
        click.secho(f"After comment {update.after_comment}, it would {update.action}:", fg="cyan")
        _show_markdown(update.comment)


def show_summary(summary: ReplaySummary) -> None:
    from bot.replay.changes import changes, left_out

    click.secho("=" * WIDTH, dim=True)
    click.secho(
        f"{counted(summary.read, 'issue')} read, {len(summary.issues):,} diagnosed, "
        f"{summary.posted:,} would get a comment",
        bold=True,
    )
    for line in (*_sentences(summary), *_rankings(summary)):
        click.echo(for_terminal(line))
    if advice := changes(summary)[:MOST_CHANGES]:
        click.secho("\nWhat to change", bold=True)
        items = (f"- **{c.title}** ({counted(len(c.issues), 'report')}). {c.text}" for c in advice)
        _show_markdown("\n".join(items))
    for reason, issues in left_out(summary, advice).items():
        click.echo(f"Not counted for a change: {len(issues):,} with {reason}")


def _fate(writes: Writes) -> str:
    if writes.silence:
        return f"would not post, because {writes.silence}"
    when = f" after comment {writes.after_comment}" if writes.after_comment else ""
    return f"would {'post' if writes.is_for_reporter else 'answer a commenter'}{when}"


def _rankings(summary: ReplaySummary) -> Iterator[str]:
    if summary.causes:
        yield from ("", "Causes")
    for cause, issues in summary.causes.items():
        yield f"{len(issues):7,}  {cause:20}{EXPLANATIONS[cause]}"
    for heading, field in (("What failed", "package"), ("Broken releases", "broken_release")):
        if rows := summary.ranking(field)[:MOST_NAMED]:
            yield ""
            yield f"{heading}: " + ", ".join(f"{name} ({count:,})" for name, count in rows)


def _sentences(summary: ReplaySummary) -> Iterator[str]:
    if answers := summary.ranking("answer"):
        yield "They would get: " + ", ".join(f"{one.lower()} ({count:,})" for one, count in answers)
    yield from filter(None, [summary.hint])
    if summary.commenters_answered:
        yield f"Commenters who would get an answer: {summary.commenters_answered:,}"
    if summary.repeats:
        yield f"Duplicates: {summary.repeats:,} in {counted(len(summary.duplicates), 'group')}"
    if summary.waits:
        median = f"median {summary.median_wait}; " if summary.median_wait else ""
        yield f"Wait for a first answer: {median}{summary.waits[NEVER]:,} got none"
    for trained, note in ((False, ""), (True, ", among issues in the training data")):
        right, known = summary.agreement(trained=trained)
        if known:
            yield f"Verdict agrees with the outcome{note}: {right:,} of {known:,}"


def _show_markdown(markdown: str) -> None:
    """A terminal shows it as GitHub does, with its folds closed. A pipe gets all of its source."""
    markdown = "\n".join(map(for_terminal, markdown.strip().split("\n")))
    if not sys.stdout.isatty():
        click.echo(f"\n{markdown}\n")
        return
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    closed = re.sub(r"(?<=\*)\n\n(?=\*▸)", " ", _FOLD.sub(r"*▸ \1*\n\n", markdown))
    console.line()
    console.print(Markdown(closed, hyperlinks=False), width=min(console.width, WIDTH))
    console.line()


class StatusLine:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown = ""

    def show(self, text: str) -> None:
        if self._is_terminal:
            text = text[: shutil.get_terminal_size().columns - 1]
            print(f"\r{text:{len(self._shown)}}", end="\r", file=sys.stderr, flush=True)
            self._shown = text

    def clear(self) -> None:
        if self._shown:
            self.show("")
