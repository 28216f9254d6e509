"""What symbol files and the catalogue hold, as Markdown tables."""

from collections.abc import Iterable, Sequence

from knowledge_base.catalogue.exports import ExportIndex
from knowledge_base.values.build import Build
from knowledge_base.values.variant import GpuSupport


def packages_table(index: ExportIndex) -> str:
    rows = (
        (one.title, f"`{one.id}`", f"{one.symbol_count:,}", ", ".join(one.versions()))
        for one in index.packages()
    )
    return _markdown(("package", "id", "names", "releases read"), rows)


def sources_table(index: ExportIndex) -> str:
    rows = (
        (package.id, release.version, source.file, source.sha256)
        for package in index.packages()
        for release in package.releases
        for source in release.sources
    )
    return _markdown(("id", "release", "file", "SHA-256"), rows)


def builds_table(builds: Iterable[Build]) -> str:
    headings = ("release", "Python", "flavour", "requires", "loads with", "GPU code", "NumPy")
    return _markdown(headings, map(_row, builds))


def _row(build: Build) -> tuple[str, ...]:
    pin, gpu = build.pin_on(build.host), build.needs.gpu_code or GpuSupport()
    loads_with = f"{build.host} {_ends(build.loads_with)}" if build.loads_with else "no release"
    return (
        build.full_version,
        _ends(build.pythons),
        str(build.variant or ""),
        "" if pin is None else f"{build.host}{pin}",
        "" if build.loads_with is None else loads_with,
        " ".join([*map(str, gpu.machine_code), *(f"PTX {one}" for one in gpu.ptx)]),
        build.level("numpy") or "",
    )


def _ends(versions: tuple[str, ...]) -> str:
    return " to ".join(dict.fromkeys(versions[:1] + versions[-1:]))


def _markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
