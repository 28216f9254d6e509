"""One piece of work. Its fields are a stored format: see `database.FORMAT`."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from bot.github.update import Address


class Job(Struct, frozen=True):
    delivery: str
    installation: Annotated[int, Meta(gt=0, lt=2**53)]
    address: Address
    run: int = 0
    failures: int = 0
    delay: float = 0.0

    @property
    def id(self) -> str:
        """The same for a delivery that comes twice, which is how it runs only once."""
        return f"{self.delivery}:{self.run}"

    def later(self, delay: float, failed: bool) -> "Job":
        return replace(self, run=self.run + 1, failures=self.failures + failed, delay=delay)
