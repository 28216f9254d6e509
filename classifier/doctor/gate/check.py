"""The verdict on each wheel, release archive and program, before it is published."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from classifier.doctor.examination import Examination, WheelVerdict
from classifier.doctor.gate.download import Download, describe
from classifier.doctor.gate.flaws import Standard, judge
from classifier.doctor.gate.wheels import unpacked
from classifier.doctor.installation.interpreter import Interpreter
from classifier.doctor.loader.search import LoaderSettings
from classifier.values.wording import code
from knowledge_base.errors import InputError


def check_downloads(
    paths: Sequence[Path],
    previous: Sequence[Path],
    interpreter: Interpreter,
    settings: LoaderSettings,
) -> Iterator[Examination]:
    """Each is compared with its counterpart among the files of the `previous` release."""
    earlier, checked = list(map(Download, previous)), 0
    for download in map(Download, paths):
        name, before = code(download.name), download.counterpart(earlier)
        result = Examination(wheels=(WheelVerdict(download.name, loads_here=not download.damaged),))
        if download.tags and not download.damaged:
            with unpacked(download, interpreter, settings) as wheel:
                result, (flaws, doubts) = wheel.check(), judge(download, before, wheel)
        else:
            flaws, doubts = ([], []) if download.damaged else judge(download, before, Standard())
        problems, unchecked = [*result.wheels[0].problems, *flaws], [*result.unchecked, *doubts]
        if before:
            problems += download.regressions(before)
        elif earlier and download.bundles:
            unchecked.append(f"{name} against the previous release, which has none like it.")
        is_pure_python = download.tags and not download.all_bundles
        if download.bundles or problems or download.damaged or is_pure_python:
            checked += 1
        else:
            unchecked.append(f"{name}, since it holds nothing for a system that is known.")
        verdict = replace(
            result.wheels[0],
            problems=tuple(problems),
            runs_on={describe(each): each for each in download.reaches()},
            is_partly_checked=bool(unchecked),
        )
        yield replace(
            result,
            wheels=(verdict,),
            unchecked=tuple(unchecked),
            damaged=(*download.damaged, *result.damaged),
            files_checked=len({file for each in download.bundles for file in each.binaries}),
        )
    if paths and not checked:
        raise InputError(f"{paths[0].name} holds no compiled file for Linux, macOS or Windows.")


def where_it_runs(program: Path) -> Examination:
    reaches = map(describe, Download(program).reaches())
    return Examination(notes=tuple(f"{code(program.name)} is for {each}." for each in reaches))
