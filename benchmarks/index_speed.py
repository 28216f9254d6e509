"""The processor time of look-ups and of the index's commands: python benchmarks/index_speed.py"""

import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from knowledge_base.binaries.symbols import parse_symbol
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.exports import shipped_index
from knowledge_base.catalogue.exports.export_index import SHIPPED_FOLDER
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.catalogue.exports.layout import BuildTable
from knowledge_base.values.build import Build, Depth

COLD = """
import re, time
started = time.process_time()
from knowledge_base.catalogue.exports import shipped_index
imported = time.process_time()
assert shipped_index().exporters("_ZN3c104cuda9SetDeviceEi")
done = time.process_time()
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
print(f"cold: imports {(imported - started) * 1e3:.0f} ms, "
      f"opening and a look-up {(done - imported) * 1e3:.1f} ms, {peak} MB in all")
"""
COLD_CATALOGUE = """
import time
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.values.platform import LINUX_X86_64 as linux
started = time.process_time()
catalogue = shipped_catalogue()
builds, torch = catalogue.builds("vllm", linux), catalogue.build("torch", "2.7.1", linux)
listed = time.process_time()
assert "yes" in [catalogue.binds(build, torch) for build in builds]
print(f"cold catalogue: vllm's and torch's builds {(listed - started) * 1e3:.1f} ms, "
      f"judging every vllm {(time.process_time() - listed) * 1e3:.1f} ms")
"""
DOUBLING = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKL")


def measure(label: str, action: Callable[[str], object], names: Sequence[str]) -> None:
    started = time.process_time()
    for name in names:
        action(name)
    print(f"{label}: {(time.process_time() - started) / len(names) * 1e6:,.0f} µs each")


def measure_command(label: str, *arguments: object, lines: Sequence[str] = ()) -> None:
    command = [Path(sys.executable).with_name("triage"), *map(str, arguments)]
    before = sum(os.times()[2:4])
    subprocess.run(command, input="\n".join(lines).encode(), capture_output=True, check=True)
    print(f"{label}: {sum(os.times()[2:4]) - before:.2f} s")


def measure_adding(imports: Sequence[str], folder: Path) -> None:
    """Each wheel exports 2,000 names, a tenth of them new, and imports 500 of torch's."""
    wheels = []
    for number in range(100):
        exports = [f"_ZN7kernels7f{one:06}Ev" for one in range(number * 200, number * 200 + 2000)]
        source = "".join(f".globl {name}\n{name}: ret\n" for name in exports)
        source += ".data\n" + "".join(f".quad {name}\n" for name in imports[number : number + 500])
        command = [
            "gcc",
            "-shared",
            "-znoexecstack",
            "-x",
            "assembler",
            "-",
            "-o",
            folder / "_C.so",
        ]
        subprocess.run(command, input=source.encode(), check=True)
        wheels.append(folder / f"kernels-1.{number}-cp311-cp311-linux_x86_64.whl")
        with zipfile.ZipFile(wheels[-1], "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(folder / "_C.so", "kernels/_C.so")
    for count in (10, 100):
        index = folder / f"{count}.symidx"
        measure_command(f"index add, {count} wheels", "index", "add", index, *wheels[:count])
        measure_command(f"index add, one wheel to {count}", "index", "add", index, wheels[0])


def main() -> None:
    for script in (COLD, COLD_CATALOGUE):
        subprocess.run([sys.executable, "-c", script], check=True)
    index, torch = shipped_index(), IndexFile.open(SHIPPED_FOLDER / "torch.symidx")
    operators = list(islice(torch.names("_ZN2at4_ops"), 20_000))
    names = random.Random(0).sample(operators + list(torch.names("_ZN3c10")), 2000)
    parse_symbol(names[0])
    measure("demangling", parse_symbol, names)
    measure("demangling and taking apart", lambda name: parse_symbol(name).parameters, names)
    for steps in (4, 7, 22):
        hostile = [f"_Z5f{number:04}1AIiiE{DOUBLING[: steps * 10]}" for number in range(2000)]
        measure(
            f"a name that doubles {steps} times", lambda one: parse_symbol(one).parameters, hostile
        )
    measure("a look-up", index.exporters, names)
    measure("siblings", index.siblings, names[:200])
    table = BuildTable(
        (Build("a", "1.0", files=("a.so",), depth=Depth.BINARIES),), dict.fromkeys(names, 1)
    )
    measure("linking 2,000 imports", lambda _: shipped_catalogue().stored.linked(table), ["once"])
    for count in (1, 100, 1000):
        measure_command(f"triage symbol, {count} names", "symbol", "-", lines=names[:count])
    with tempfile.TemporaryDirectory() as folder:
        measure_adding(names, Path(folder))
    print(f"index files: {sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()):,} bytes")


if __name__ == "__main__":
    main()
