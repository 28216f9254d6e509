"""The gate on generated downloads of a usual size and of ten times that, beside unpacking them.

python -m benchmarks.gate_speed
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.doctor_speed import processor_seconds
from tests.packages import make_wheel
from tests.toolchain import compile_library

MODULES, SYMBOLS = 20, 2000
GATE = [str(Path(sys.executable).with_name("triage")), "doctor"]
UNPACK = "import shutil, sys; shutil.unpack_archive(*sys.argv[1:]); print('done')"


def compiled_files(folder, modules, symbols):
    """Modules that each import every function of one shared library."""
    names = [f"demo_run{number}" for number in range(symbols)]
    assembly = "".join(rf".globl {name}\n{name}: ret\n" for name in names)
    core = compile_library(folder / "libcore.so", f'asm("{assembly}");')
    calls = "".join(rf"call {name}@PLT\n" for name in names)
    source = f'extern "C" void PyInit_part() {{ asm("{calls}"); }}'
    module = compile_library(folder / "part.so", source, "-Wl,-rpath,$ORIGIN", links=[core])
    return {"demo/libcore.so": core} | {f"demo/part{n}.so": module for n in range(modules)}


def main():
    print("| modules | symbols in each | wheel | archive | unpacking |\n|---|---|---|---|---|")
    for modules, symbols in ((MODULES, SYMBOLS), (10 * MODULES, SYMBOLS), (MODULES, 10 * SYMBOLS)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = compiled_files(folder, modules, symbols)
            python = f"cp3{sys.version_info.minor}"
            wheel = make_wheel(folder, "demo", "1.0", files, python=python)
            archive = shutil.copy(wheel, folder / "demo-1.0.zip")
            unpack = [sys.executable, "-c", UNPACK, archive, folder / "unpacked"]
            seconds = (
                min(processor_seconds(command, dict(os.environ)) for _ in range(3))
                for command in ([*GATE, wheel], [*GATE, archive], unpack)
            )
            print(f"| {modules} | {symbols} | {' | '.join(f'{each:.2f} s' for each in seconds)} |")


if __name__ == "__main__":
    main()
