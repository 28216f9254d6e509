"""One run of the command: shows its progress, each diagnosed issue, and then the summary."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click
from msgspec.structs import replace

from bot.replay.diagnosed import DiagnosedIssue
from bot.replay.run import IssueResult, Replay, index_for, open_sources
from bot.replay.summary import ReplaySummary, counted
from bot.replay.terminal import StatusLine, for_terminal, show_issue, show_summary
from bot.sources import SourceProblem, input_files
from knowledge_base.errors import InputError
from knowledge_base.files import check_output, replace_file

T = TypeVar("T")

PROGRESS_EVERY = 500


class ReplaySession:
    def __init__(self, sources: Sequence[str], as_lines: bool, html: Path | None) -> None:
        self.sources = sources
        self.as_lines = as_lines
        self.html = html
        self.status = StatusLine()
        self.kept: list[DiagnosedIssue] = []
        self.read = self.diagnosed = self.problems = 0
        self.saw_body = False

    def run(self, config_path: Path | None, offline: bool, look_up: bool) -> bool:
        """Returns whether every record could be read."""
        if self.html:
            check_output(self.html, [config_path, *input_files(self.sources)])
            _check_page_name(self.html)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every terminal has every character.
        projects = []
        groups = open_sources(self.sources, config_path, offline, self.status.show)
        with_figures = bool(self.html) or not self.as_lines
        try:
            for repository, issues, config, project in groups:
                projects.append(project)
                index = index_for(repository, config, offline) if look_up else None
                for result in Replay(config, project, index, with_figures).results(issues):
                    if isinstance(result, SourceProblem):
                        self._complain(result)
                    else:
                        self._report(result)
        finally:
            self.status.clear()
        self._conclude(ReplaySummary(self.kept, self.read, self.problems, self.saw_body, projects))
        return not self.problems

    def _report(self, result: IssueResult) -> None:
        self.read += 1
        self.saw_body |= result.has_body
        if self.as_lines:
            self._print(sys.stdout.buffer.write, result.line)
        if result.issue:
            self._keep(result.issue)
        self.diagnosed += result.is_diagnosed
        is_due = result.is_diagnosed or not self.read % PROGRESS_EVERY
        if is_due and not (self.as_lines and sys.stdout.isatty()):
            self.status.show(f"{counted(self.read, 'issue')} read, {self.diagnosed:,} diagnosed")

    def _keep(self, issue: DiagnosedIssue) -> None:
        if not self.as_lines:
            self.status.clear()
            self._print(show_issue, issue)
        writes = issue.writes if self.html else replace(issue.writes, comment="", updates=())
        self.kept.append(issue._replace(writes=writes))

    def _complain(self, problem: SourceProblem) -> None:
        self.problems += 1
        self.status.clear()
        click.echo(for_terminal(str(problem)), err=True)

    def _conclude(self, summary: ReplaySummary) -> None:
        if not self.as_lines:
            self._print(show_summary, summary)
        self._print(lambda stream: stream.flush(), sys.stdout)
        if self.html:
            from bot.replay.page import render_page

            replace_file(self.html, render_page(self.sources, summary))
            click.echo(for_terminal(f"Wrote {self.html}"), err=True)
        for warning in summary.warnings:
            click.echo(f"Warning: {warning}", err=True)

    def _print(self, write: Callable[[T], object], what: T) -> None:
        try:
            write(what)
        except BrokenPipeError:
            if not self.html:
                raise
            # The reader, such as `head`, has seen enough, but the page is still wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _check_page_name(path: Path) -> None:
    """`--html a.json b.json` would destroy an export whose owner forgot to name the page."""
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would overwrite {path}. Give a name that ends in .html.")
