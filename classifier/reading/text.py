"""Looks into a text of any length at a bounded cost. A pasted log may be one endless line."""

LONGEST_LINE = 600
# Words are looked for in this much of each end of a longer report.
LONGEST_SEARCH = 64 * 1024


def ends_of(text: str, each: int = LONGEST_SEARCH) -> str:
    return text if len(text) <= 2 * each else f"{text[:each]}\n{text[-each:]}"


def line_before(text: str, place: int, longest: int = LONGEST_LINE) -> str:
    start = max(0, place - longest)
    return text[max(start, text.rfind("\n", start, place) + 1) : place]


def line_above(text: str, place: int) -> str:
    return line_before(text, max(0, place - len(line_before(text, place)) - 1))


def line_after(text: str, place: int) -> str:
    return text[place : place + LONGEST_LINE].partition("\n")[0]
