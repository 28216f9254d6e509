"""Time and memory on the worst issues that GitHub can hold: python benchmarks/hostile.py

Each kind of body is diagnosed and rendered at 64 KiB and at 256 KiB, under a cap on memory.
Linear time gives a ratio near 4; the limits on messages and mentions make many lower.
"""

import random
import resource
import string
import time
from collections.abc import Callable

from bot.render.comment import render_comment
from classifier.diagnose import diagnose
from classifier.reading.environment.outputs import ROWS
from classifier.reading.failures.shapes import SHAPES
from classifier.reading.screen import ANCHORS
from classifier.reading.search import beginnings
from classifier.values.report import Report

MEMORY_CAP = 512 * 1024 * 1024
MESSAGE = "ImportError: /x/site-packages/a/_C.so: undefined symbol: "
REAL = MESSAGE + "_ZN3c104cuda9SetDeviceEi\n"
SUBSTITUTIONS = "".join(f"S_IS{n}_S{n}_E" for n in string.digits + string.ascii_uppercase[:20])
FACTS = sorted(phrase for row in ROWS for phrase in beginnings(row.pattern))
CHANCE = random.Random(0)


def word() -> str:
    return "".join(CHANCE.choices(string.ascii_lowercase, k=8))


PIECES: dict[str, Callable[[], str]] = {
    "one endless word": lambda: "a",
    "endless blanks": lambda: " ",
    "endless line breaks": lambda: "\n",
    "endless path": lambda: "/a",
    "endless version": lambda: "1.",
    "brackets and links": lambda: "[[0;](http://a",
    "quotation marks": lambda: "> \n> ",
    "escapes": lambda: "C:\\n\\n&amp;%20",
    "NUL, surrogates, direction marks": lambda: "\x00\ud800\u202e",
    "near matches": lambda: CHANCE.choice(SHAPES).cue + " version `a_1 ",
    "near facts": lambda: CHANCE.choice(FACTS) + " ",
    "mentions": lambda: f"{word()} torch 1.2 python: cuda ",
    "distinct symbols": lambda: f"{MESSAGE}_ZN3c108{word()}Ev\n",
    "distinct C names": lambda: f"undefined symbol: {word()}_x ",
    "wrapped symbols": lambda: f"{MESSAGE}_ZN8{word()}" + f" 8{word()}" * 9 + "\n",
    "expanding symbols": lambda: f"{MESSAGE}_Z8{word()}1AIiiE{SUBSTITUTIONS}\n",
    "nested templates": lambda: f"undefined reference to `a::{word()}" + "<a" * 1500 + "'\n",
    "optional warnings": lambda: f"torchvision/image.so: undefined symbol: {word()}_x\nAError\n",
    "imports and frames": lambda: "import a.a.a.a -packages/.local/lib/python tensorflow ",
    "screen phrases": lambda: CHANCE.choice(list(ANCHORS)) + " ",
    "screen phrases without companions": lambda: "a.so symbol not exist ",
    "every cue after a path": lambda: "/a b" * 40 + f".so: {CHANCE.choice(SHAPES).cue} a.so ",
    "every cue after a word": lambda: "a" * 400 + f" {CHANCE.choice(SHAPES).cue}\n",
    "distinct libraries": lambda: f"OSError: lib{word()}.so.1: cannot open shared object file\n",
    "warnings and frames": lambda: (
        f'File "/a/ctypes/{word()}.py", line 1\n' * 9 + "no kernel image\n"
    ),
    "version checks": lambda: "xFormers was built for: PyTorch 1 with CUDA 1 (you have " + "1." * 9,
    "Windows paths": lambda: '[WinError 126] Error loading "C:\\' + "a b\\" * 60,
    "listings": lambda: f"torch  1.{CHANCE.randrange(999)}\nnvidia-cu{word()}==1.0\n",
    "pins in prose": lambda: f"and {word()}==1.0 ",
    "frames": lambda: "Traceback (most recent\n-packages/a.py:1 in <module>\nimport a\nAError\n",
    "one endless install": lambda: "Successfully installed torch-1.2 ",
    "a name and endless gaps": lambda: "torch" + " (a)" * 70 + " version" * 9,
    "listed libraries": lambda: f"$ ls /lib\nlib{word()}.so.1 " + "a.b " * 99 + "!\n",
    "search paths": lambda: "LD_LIBRARY_PATH=/a:" + "/a A/" * 99,
    "wheels": lambda: f"flash_attn-2.{CHANCE.randrange(99)}+cu12torch2.6-cp311-cp311-any.whl ",
    "cards": lambda: "gpu 0: rtx a1 a10 ",
    "doctor blocks": lambda: "```symtriage-doctor\nsymtriage-doctor 1\n{",
}


def seconds(piece: Callable[[], str], size: int) -> float:
    parts, length = [], 0
    while length < size:
        parts.append(piece())
        length += len(parts[-1])
    filler = "".join(parts)
    worst = 0.0
    for body in (
        filler + "\n" + REAL,
        REAL + filler,
        MESSAGE + filler,
        filler + "undefined symbol",
    ):
        start = time.process_time()
        if diagnosis := diagnose(Report("Import fails", body)):
            render_comment(diagnosis)
        worst = max(worst, time.process_time() - start)
    return worst


def thread_seconds(replies: int) -> tuple[float, float]:
    """The first diagnosis of a thread of 60 kB replies, and that after one more reply."""
    posts = tuple(f"{word()} " + "see torch 1.2 " * 4300 for _ in range(replies + 1))
    times = []
    for count in (replies, replies + 1):
        start = time.process_time()
        diagnose(Report("Import fails", REAL, posts[:count]))
        times.append(time.process_time() - start)
    return times[0], times[1]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    diagnose(Report(body=REAL))
    print("| body | 64 KiB | 256 KiB | ratio |\n|---|---|---|---|")
    for name, piece in PIECES.items():
        small, large = seconds(piece, 64 * 1024), seconds(piece, 256 * 1024)
        print(f"| {name} | {small * 1e3:.0f} ms | {large * 1e3:.0f} ms | {large / small:.1f} |")
    print()
    for replies in (1, 30, 60):
        first, further = thread_seconds(replies)
        print(f"{replies} replies of 60 kB: {first:.2f} s, and {further:.2f} s for one more")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    main()
