"""The verdict on each wheel, release archive and program, before it is published."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import msgspec

from classifier.doctor.examination import Examination, WheelVerdict
from classifier.doctor.gate.contents import Download, Judgement, describe, regressions
from classifier.doctor.gate.wheels import check_wheel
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
    earlier, checked = list(map(Download.read, previous)), 0
    for path in paths:
        download = Download.read(path)
        before = _counterpart(download, earlier)
        judgement = Judgement(download, before)
        result = Examination(wheels=(WheelVerdict(path.name, loads_here=not download.damaged),))
        if download.tags and not download.damaged:
            result = check_wheel(download, judgement, interpreter, settings)
        elif not download.damaged:
            for bundle in download.bundles:
                judgement.add(bundle, [[each] for each in bundle.programs])
        reach, (verdict,) = tuple(map(download.reach, download.bundles)), result.wheels
        problems = [*verdict.problems, *judgement.problems()]
        unchecked = [*result.unchecked, *judgement.unchecked()]
        if before:
            problems += regressions(download, before)
        elif earlier and reach:
            unchecked.append(
                f"{code(path.name)} against the previous release, which has none like it."
            )
        is_checked = bool(
            reach or problems or download.damaged or (download.tags and not download.all_bundles)
        )
        if not is_checked:
            unchecked.append(
                f"{code(path.name)}, since it holds nothing for a system that is known."
            )
        checked += is_checked
        verdict = msgspec.structs.replace(
            verdict,
            problems=tuple(problems),
            runs_on={describe(each): each for each in reach},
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
    download = Download.read(program)
    reaches = map(download.reach, download.bundles)
    return Examination(
        notes=tuple(f"{code(program.name)} is for {describe(each)}." for each in reaches)
    )


def _counterpart(download: Download, earlier: Sequence[Download]) -> Download | None:
    """Of those for the same machine, the one with the most similar name. A change of C library
    is a regression only where no file has the same."""

    def machines(each: Download, parts: int) -> set[object]:
        return {msgspec.structs.astuple(bundle.platform)[:parts] for bundle in each.bundles}

    for parts in (3, 2):
        alike = {
            each.path.name: each
            for each in earlier
            if machines(each, parts) & machines(download, parts)
        }
        for name in get_close_matches(download.path.name, alike, 1, cutoff=0):
            return alike[name]
    return None
