"""Reads a build as symbol files of format 2 stored it: with a field for each kind of need."""

from collections.abc import Iterator
from typing import Any

from knowledge_base.values.build import Depth
from knowledge_base.values.need import EXECUTABLE_STACK, Interface, Use
from knowledge_base.values.variant import Variant

Fields = dict[str, Any]
_KEPT = ("distribution", "version", "platform", "pythons", "cxx_abi", "local_version", "files")


def migrated(old: Fields) -> Fields:
    """The fields of today's `Build`. They are still to be checked against its schema."""
    variant, code = Variant.parse(old.get("flavour")), old.get("gpu_code")
    depth = Depth.FILE_NAMES if old.get("ships") else Depth.METADATA
    needs = {
        "imports": list(_imports(old)),
        "requires": list(_requires(old)),
        "levels": list(_levels(old)),
        "libraries": list(_libraries(old)),
        "gpu_code": None
        if code is None
        else [code, old.get("gpu_ptx", []), old.get("gpu_exact", [])],
    }
    return {name: old[name] for name in (*_KEPT, "url") if name in old} | {
        "variant": variant and [variant.hardware, variant.version],
        "depth": Depth.BINARIES if old.get("files") else depth,
        "needs": needs,
        "offers": {"libraries": old.get("ships", [])},
    }


def _imports(old: Fields) -> Iterator[Fields]:
    if host := old.get("host"):
        own = {host: old["loads_with"]} if "loads_with" in old else {}
        exported_by = own | old.get("variants_load_with", {})
        yield {"package": host, "built_for": old.get("built_for"), "exported_by": exported_by}


def _requires(old: Fields) -> Iterator[Fields]:
    groups: list[tuple[Fields, Fields]] = [({}, old.get("requires", {}))]
    groups += [
        ({"pythons": [one]}, pins) for one, pins in old.get("requires_by_python", {}).items()
    ]
    groups += [({"extra": extra}, pins) for extra, pins in old.get("extras", {}).items()]
    for condition, pins in groups:
        yield from ({"package": name, "specifier": pin, **condition} for name, pin in pins.items())


def _levels(old: Fields) -> Iterator[tuple[str, str]]:
    yield from (
        (key, f">={old[key]}") for key in (Interface.GLIBC, Interface.GLIBCXX) if key in old
    )
    if "numpy" in old:
        yield "numpy", f"<{int(old['numpy']) + 1}"
    if old.get("needs_executable_stack"):
        yield EXECUTABLE_STACK.key, EXECUTABLE_STACK.specifier


def _libraries(old: Fields) -> Iterator[Fields]:
    yield from ({"name": name} for name in old.get("libraries", ()))
    yield from ({"name": name, "use": Use.RUN} for name in old.get("opens", ()))
    for back_end in old.get("back_ends", ()):
        for name in back_end.get("libraries") or [None]:
            yield {"name": name, "use": Use.BACK_END, "file": back_end["file"]}
