"""The table of messages. To teach a new one, add a row in its kind's file; then `make model`."""

from classifier.reading.failures.shapes import (
    gpu_code,
    libraries,
    machines,
    requirements,
    symbols,
    versions,
)

# Where two rows match at one place, the earlier wins.
SHAPES = tuple(
    row
    for kind in (symbols, machines, versions, gpu_code, libraries, requirements)
    for row in kind.ROWS
)
