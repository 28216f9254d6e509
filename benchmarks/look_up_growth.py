"""How a cold look-up grows with its input, on loopback: python -m benchmarks.look_up_growth

Each row is a usual size and ten times that. Processor time includes the child process, and leaves
out the server, which runs in another.
"""

import multiprocessing
import os
import random
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from classifier.advice.downloads import with_downloads
from classifier.diagnose import diagnose
from classifier.values.project import Project
from classifier.values.report import Report
from knowledge_base.catalogue.builder.releases import Asset, ProjectRelease
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.look_up import LookUp
from tests.package_index import served_index
from tests.packages import make_wheel, symbol_source
from tests.toolchain import compile_library, compile_program

TURN = "_ZN4mesh4turnEv"
NO_SYMBOL = f"ImportError: /env/site-packages/shapes/_C.so: undefined symbol: {TURN}"
NO_LIBRARY = (
    "./zap: error while loading shared libraries: libzap.so: cannot open shared object file"
)

Run = Callable[[LookUp], object]


def library(path: Path, exports: list[str], megabytes: int = 0, **options: object) -> Path:
    source = symbol_source(exports, options.pop("imports", ()))
    if megabytes:
        (noise := path.with_name("noise")).parent.mkdir(parents=True, exist_ok=True)
        noise.write_bytes(random.Random(0).randbytes(megabytes << 20))
        source += f'asm(".section .rodata\\n.incbin \\"{noise}\\"");'
    return compile_library(path, source, **options)


def package(
    folder: Path, releases: int = 40, files: int = 300, symbols: int = 5000, megabytes: int = 3
) -> Run:
    """The last provider that has the symbol is a third of the way through its releases."""
    names = [f"_ZN4mesh9f{number:08}Ev" for number in range(symbols)]
    old = library(folder / "old/libmesh.so", [*names, TURN])
    new = library(folder / "new/libmesh.so", names)
    module = library(folder / "_C.so", [], megabytes, imports=[*names[::10], TURN], links=[old])
    other = library(folder / "other.so", [])
    rest = {f"shapes/m{n}.py": "" for n in range(files)}
    rest |= {f"shapes/sub/libm{n}.so": other for n in range(files // 10)}
    make_wheel(folder, "shapes", "1.0", {"shapes/_C.so": module, **rest}, requires=["mesh"])
    for minor in range(releases):
        held = {"mesh/libmesh.so": old if minor < releases // 3 else new}
        make_wheel(folder, "mesh", f"1.{minor}", held)
    report = Report(body=f"{NO_SYMBOL}\n\nshapes==1.0\nmesh==1.{releases - 1}")
    return lambda source: diagnose(report, Project(), source).fixes[0].command


class Listed(list[ProjectRelease]):
    name = "zap"

    def at(self, position: int) -> ProjectRelease | None:
        return next(iter(self[position : position + 1]), None)

    def locate(self, asset: Asset) -> str:
        return asset.url


def download(
    folder: Path, releases: int = 40, assets: int = 20, files: int = 30, megabytes: int = 3
) -> Run:
    """The newer two thirds of the releases leave out the library that all their programs need."""
    core = library(folder / "libzap.so", ["run"])
    source = 'extern "C" int run(); int main() { return run(); }'
    program = compile_program(folder / "zap", source, "-Wl,-rpath,$ORIGIN", links=[core])
    large = library(folder / "libplug.so", [], megabytes)
    for name, own in (("good", [core]), ("bad", [])):
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            for file in (program, large, *own):
                archive.write(file, file.name)
            for number in range(files):
                archive.write(program, f"tool{number}")
    listed = Listed()
    for minor in reversed(range(releases)):
        path = folder / ("good.zip" if minor < releases // 3 else "bad.zip")
        names = (f"zap-1.{minor}.0-linux-x64{'-b' * bool(n)}{n or ''}.zip" for n in range(assets))
        own = tuple(Asset(name, str(path), link="https://example.org/zap") for name in names)
        listed.append(ProjectRelease(f"v1.{minor}.0", own))
    report = Report(body=f"zap 1.{releases - 1}.0\n```\n{NO_LIBRARY}\n```")
    return lambda source: with_downloads(diagnose(report), report, Project(), source, listed).reason


def serve(folder: Path, addresses: "multiprocessing.Queue[str]") -> None:
    with served_index(folder) as index:
        addresses.put(index.url)
        time.sleep(3600)


def cost(make: Callable[..., Run], **size: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        run, addresses = make(Path(name), **size), multiprocessing.Queue()
        server = multiprocessing.Process(target=serve, args=(Path(name), addresses))
        server.start()
        began = sum(os.times()[:4])
        with LookUp(shipped_catalogue(), addresses.get(), cache=Path(name), seconds=300) as source:
            answer = run(source)
        seconds = sum(os.times()[:4]) - began
        server.kill()
        server.join()
        readings = len(list(Path(name, "look-ups").iterdir()))
    assert "mesh==1." in answer or "last good release" in answer, (answer, source.problems)
    return f"{seconds:.2f} s, {readings} readings, {source.jobs.bytes_read / 1e6:.1f} MB"


if __name__ == "__main__":
    cost(package)  # The first diagnosis loads the model.
    for make, usual in (
        (package, {"releases": 40, "files": 300, "symbols": 5000, "megabytes": 3}),
        (download, {"releases": 40, "assets": 20, "files": 30, "megabytes": 3}),
    ):
        print(f"{make.__name__}, usual: {cost(make)}")
        for key, size in usual.items():
            print(f"  {10 * size} {key}: {cost(make, **{key: 10 * size})}", flush=True)
