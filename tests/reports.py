"""Issue texts whose diagnoses the tests of the App and the Action rely on."""

import json
from pathlib import Path

THREADS = {
    thread["id"]: thread
    for thread in json.loads((Path(__file__).parent / "data/threads.json").read_bytes())
}

TITLE = "Import fails"
OPEN_QUESTION = THREADS["fbgemm"]["body"]
"""A version mismatch that does not say which torch is installed."""
ANSWER = THREADS["fbgemm"]["comments"][0]["body"]
OTHER_ERROR = THREADS["flash-attn"]["comments"][1]["body"]
ABI_ERROR = THREADS["apex"]["comments"][0]["body"]
UNSURE = "ImportError: /opt/tool/plugin.so: undefined symbol: frobnicate_all"
LINK_ERROR = "/usr/bin/ld: main.o: in function `main':\nundefined reference to `Solver::run()'"
IRRELEVANT = "The docs of `fit` have a typo."
