"""The shipped cases whose labels say which first fixes help. The advice was written beside them."""

import json
import re
from pathlib import Path

from bot.render.output import diagnosis_record
from classifier.diagnose import diagnose
from classifier.values.report import Report
from knowledge_base.records.cases import shipped_cases

LABELS = [
    json.loads(line) for line in Path("tests/data/first_fixes.jsonl").read_text().splitlines()
]


def helps(fix, expect):
    def found(key):
        return [bool(re.search(pattern, fix, re.MULTILINE)) for pattern in expect.get(key, ())]

    return all(found("fix")) and not any(found("not_fix"))


def test_most_first_fixes_help_without_a_look_up():
    cases, helped = {case.id: case for case in shipped_cases()}, []
    for label in LABELS:
        case = cases[label["id"]]
        diagnosis = diagnose(Report(case.title, case.body))
        if diagnosis and diagnosis.fixes:
            helped.append(helps(diagnosis_record(diagnosis)["fixes"][0], label["expect"]))
    assert sum(helped) > 0.75 * len(LABELS)
    assert sum(helped) > 0.82 * len(helped)
