"""A spreadsheet rewrites dates in its locale's form, which the file does not record."""

import logging
from contextlib import suppress
from datetime import datetime

from bot.github.shapes import time_from
from bot.sources.records import Fields

log = logging.getLogger(__name__)

# Only forms that leave no doubt which number is the day: 1/2/2024 is not among them.
_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S")


class Dates:
    def __init__(self) -> None:
        self._warned = False

    def standardise(self, fields: Fields, place: str) -> None:
        """To ISO 8601. A date in doubt is left out, since the issue needs none."""
        for name in ("created_at", "closed_at"):
            try:
                time_from(fields.get(name))
            except (ValueError, TypeError):
                fields[name] = self._read(str(fields[name])[:40], place)

    def _read(self, text: str, place: str) -> str | None:
        for day in _DAYS:
            with suppress(ValueError):
                return datetime.strptime(text, day + _TIMES[min(text.count(":"), 2)]).isoformat()
        if not self._warned:
            self._warned = True
            advice = "write them as 2024-12-31 or 2024-12-31T23:59:00Z to keep them"
            log.warning("%r: dates such as %r are left out; %s", place, text, advice)
        return None
