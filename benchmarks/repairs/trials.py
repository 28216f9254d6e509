"""One try at one environment: by the bot's first fix, or by the doctor's."""

import json
import re
from dataclasses import dataclass, replace
from enum import StrEnum

from benchmarks.repairs.terminal import SetupError, Terminal
from bot.package_index import pips_index
from bot.render.comment import render_comment
from classifier.values.diagnosis import Diagnosis
from classifier.values.project import Project
from classifier.values.report import Report

MOST_ROUNDS = 2
# These install from beyond the default index, conda-forge and Debian.
REACHES_OUTSIDE = re.compile(r"://")
LEFT_TO_THE_USER = re.compile(r"for you to carry out|leaves this to you")


class Outcome(StrEnum):
    REPAIRED = "repaired"
    REPAIRED_BY_ADVICE = "repaired by its advice"
    MISSED = "**missed**"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    command: str | None
    remarks: tuple[str, ...] = ()
    exit_code_agrees: bool | None = None
    """With the import, after the repair. None where the doctor did not try one."""


def try_bot(terminal: Terminal) -> Trial:
    diagnosis = _converse(terminal)
    terminal.transcript.append(render_comment(diagnosis) if diagnosis else "No comment.")
    command = diagnosis.fixes[0].command if diagnosis and diagnosis.fixes else None
    if not command or REACHES_OUTSIDE.search(command):
        return Trial(Outcome.NOT_RUN if command else Outcome.MISSED, command)
    conflicts = terminal.conflicts()
    _run_as_printed(terminal, command)
    return _judged(terminal, command, conflicts)


def try_doctor(terminal: Terminal) -> Trial:
    """`--fix` leaves some fixes to the user, and those are run as printed."""
    target = terminal.environment.target
    if terminal.check().succeeded:
        raise SetupError("it is not broken")
    if (command := _plan(terminal)) is None:
        return Trial(Outcome.MISSED, None, ("refused",))
    if command and REACHES_OUTSIDE.search(command):
        return Trial(Outcome.NOT_RUN, command)
    conflicts = terminal.conflicts()
    output = terminal.doctor(f"{target} --fix --yes")
    is_advice = bool(command and not output.succeeded and LEFT_TO_THE_USER.search(output.text))
    if is_advice:
        # `--fix` may have carried out a part, so the advice is the plan as it now stands.
        _run_as_printed(terminal, _plan(terminal) or "")
    trial = _judged(terminal, command, conflicts)
    works = trial.outcome is Outcome.REPAIRED
    outcome = Outcome.REPAIRED_BY_ADVICE if works and is_advice else trial.outcome
    agrees = terminal.doctor(target).succeeded == works
    return replace(trial, outcome=outcome, exit_code_agrees=agrees)


def _plan(terminal: Terminal) -> str | None:
    """The commands of the doctor's plan. None where it refuses the target."""
    output = terminal.doctor(f"{terminal.environment.target} --format json").text
    examination = re.search(r"^\{.*", output, re.MULTILINE)
    if not examination:
        return None
    return "\n".join(fix["command"] for fix in json.loads(examination[0])["plan"] if fix["command"])


def _run_as_printed(terminal: Terminal, command: str) -> None:
    """The home folder holds the installers' caches, so only a fix that names it gets its own."""
    if re.search(r"~/|\$HOME\b", command):
        terminal.run('mkdir -p home; export HOME="$PWD/home"')
    terminal.run(command)


def _judged(terminal: Terminal, command: str | None, conflicts_before: int) -> Trial:
    outcome = Outcome.REPAIRED if terminal.check().succeeded else Outcome.MISSED
    is_worse = terminal.conflicts() > conflicts_before
    return Trial(outcome, command, ("**more conflicts**",) if is_worse else ())


def _converse(terminal: Terminal) -> Diagnosis | None:
    """Files the traceback, then pastes the output of each command that the bot asks for."""
    environment, failure = terminal.environment, terminal.check()
    if failure.succeeded:
        raise SetupError("it is not broken")
    body = f"This fails:\n\n{_pasted(environment.check, failure.text)}"
    if command := environment.also_shows:
        body += _pasted(command, terminal.run(command).text)
    report = Report(environment.title, body + environment.remark)
    diagnosis, asked = _answer(report), set()
    for _ in range(MOST_ROUNDS):
        commands = [each.command for each in diagnosis.questions] if diagnosis else []
        fresh = [command for command in commands if command and command not in asked]
        if not fresh:
            break
        asked.update(fresh)
        reply = "\n".join(_pasted(command, terminal.run(command).text) for command in fresh)
        report = Report(report.title, report.body, (*report.replies, reply))
        diagnosis = _answer(report)
    return diagnosis


def _answer(report: Report) -> Diagnosis | None:
    """What the bot would post, with packages looked up."""
    diagnosis = pips_index().diagnose(report, Project())
    return diagnosis if diagnosis and diagnosis.has_something_to_say else None


def _pasted(command: str, output: str) -> str:
    return f"```\n$ {command}\n{output}```\n"
