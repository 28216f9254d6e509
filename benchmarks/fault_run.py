"""1,000 deliveries through ten kill -9 and GitHub's faults, on SQLite and on Postgres.

python -m benchmarks.fault_run [SEED]
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.fault_run import run_with_faults
from tests.programs import Postgres


def main():
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        results = {
            name: run_with_faults(Path(folder), 1000, 10, url, seed)
            for name, url in (("sqlite", None), ("postgres", postgres.url))
        }
    print(json.dumps(results, indent=2))
    return any(figures["mistakes"] for figures in results.values())


if __name__ == "__main__":
    sys.exit(main())
