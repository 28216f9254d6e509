"""`fit` and the search, on a made-up ecosystem that no record knows."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from msgspec.structs import replace

from classifier.solving.mismatch import Mismatch
from classifier.solving.search import Search
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.values.build import Answer, Build, CxxAbi, Depth, Needs, Offers
from knowledge_base.values.need import Imports, Level, LibraryNeed, Requires, SymbolNeed
from knowledge_base.values.variant import GpuSupport, Variant

YES, NO, UNKNOWN = Answer


@dataclass
class Published:
    """A source whose symbols are written out, by distribution and version."""

    all: list
    imported: dict = field(default_factory=dict)
    exported: dict = field(default_factory=dict)

    def builds(self, distribution, platform, origin=None):
        return [one for one in self.all if one.distribution == distribution]

    def variants(self, build, beside=None):
        return []

    def read(self, builds, depth, file=None):
        return list(builds)

    def imports(self, build, symbol):
        names = self.imported.get(named(build))
        return Answer.of(None if names is None else symbol in names)

    def exports(self, build, need):
        names = self.exported.get(named(build))
        return Answer.of(None if names is None else need.name in names)

    def binds(self, build, provider):
        wanted, names = self.imported.get(named(build)), self.exported.get(named(provider))
        is_its_host = (
            wanted is not None and names is not None and build.host == provider.distribution
        )
        return Answer.of(wanted <= names if is_its_host else None)

    def missing(self, build, provider):
        return []

    def providers(self, library, platform):
        return [one for one in self.all if one.folder_of(library) is not None]

    def __getitem__(self, name):
        return next(one for one in self.all if named(one) == name)


def named(build):
    return f"{build.distribution} {build.version}"


def build(name, *needs, ships=(), gpu=None, **fields):
    def those(kind):
        return tuple(need for need in needs if isinstance(need, kind))

    all_needs = Needs(those(Imports), those(Requires), those(Level), those(LibraryNeed), gpu)
    return Build(
        *name.split(), needs=all_needs, offers=Offers(ships), **{"depth": Depth.BINARIES, **fields}
    )


ENGINE = Imports("engine")
WORLD = Published(
    [
        *(build(f"engine {major}.0") for major in (1, 2, 3, 4)),
        *(build(f"plugin {major}.0", ENGINE) for major in (1, 2, 3)),
        build("skin 1.0", ENGINE, Requires("engine", "==1.0")),
        build("skin 3.0", ENGINE, Requires("engine", "==3.0")),
        build("app 1.0", Requires("plugin", "==1.0")),
        build("app 2.0", Requires("plugin", "==2.0")),
        build("codec 1.0", Level("libc", ">=2.17"), LibraryNeed("libzip.so.4")),
        build("codec 2.0", Level("libc", ">=2.28"), LibraryNeed("libzip.so.5")),
        build("codec 3.0", Level("libc", ">=2.34"), LibraryNeed("libzip.so.5")),
        build("zip 4.0", ships=("zip/libzip.so.4",)),
        build("zip 5.0", ships=("zip/libzip.so.5",)),
        build("kernels 1.0", gpu=GpuSupport((70, 80))),
        build("kernels 2.0", gpu=GpuSupport((80,), (80,))),
        build("kernels 3.0", gpu=GpuSupport((80, 120))),
    ],
    imported={"plugin 1.0": {"a"}, "plugin 2.0": {"b"}, "plugin 3.0": {"c"}, "skin 1.0": {"a"}, "skin 3.0": {"c"}},
    exported={"engine 1.0": {"a"}, "engine 2.0": {"b"}, "engine 3.0": {"c"}, "engine 4.0": {"d"}},
)  # fmt: skip


def search(installed, need, *, levels=None, fixed=(), **around):
    """The first of the installed builds is the one that fails."""
    builds = [WORLD[one] if isinstance(one, str) else one for one in installed]
    machine = Build("", "", offers=Offers(levels=levels or {}))
    surroundings = replace(Surroundings.of(WORLD, *builds), machine=machine, **around)
    return Search(Mismatch(surroundings, builds[0], need), fixed=frozenset(fixed))


def first(changes):
    change = next(iter(changes), None)
    return change and [named(one) for one in change.builds]


def symbol(name):
    return SymbolNeed(name, package="engine")


def test_each_move_explains_the_failure():
    found = search(["plugin 1.0", "engine 2.0"], symbol("a"))
    assert first(found.replacing_needer()) == ["plugin 2.0"]
    assert first(found.replacing_provider()) == ["engine 1.0"]
    assert next(found.replacing_needer()).is_checked


def test_both_are_replaced_by_the_nearest_pair():
    found = search(["plugin 1.0", "engine 4.0"], symbol("a"))
    assert first(found.replacing_needer()) is None
    assert first(found.replacing_both()) == ["engine 3.0", "plugin 3.0"]


def test_a_provider_is_added_within_the_others_pins():
    found = search(["codec 1.0"], LibraryNeed("libzip.so.4"))
    assert first([found.adding_providers(lambda build: True)]) == ["zip 4.0"]
    pinned = search(
        ["codec 1.0", build("tool 1.0", Requires("zip", ">=5"))], LibraryNeed("libzip.so.4")
    )
    assert pinned.adding_providers(lambda build: True) is None


def test_nothing_is_offered_where_the_builds_seem_to_fit():
    for need in (symbol("b"), None):
        found = search(["plugin 2.0", "engine 2.0"], need)
        assert (first(found.replacing_needer()), first(found.replacing_both())) == (None, None)
    assert first(search(["kernels 1.0"], GpuSupport(), card=80).replacing_needer()) is None


def test_what_no_longer_fits_follows():
    found = search(["plugin 1.0", "engine 3.0", "skin 3.0"], symbol("a"))
    assert first(found.replacing_provider()) == ["engine 1.0", "skin 1.0"]
    found = search(["plugin 1.0", "engine 2.0", "app 1.0"], symbol("a"))
    assert first(found.replacing_needer()) == ["plugin 2.0", "app 2.0"]


def test_a_pin_that_cannot_move_forbids_the_change():
    assert (
        first(search(["plugin 1.0", "engine 3.0", "app 1.0"], symbol("a")).replacing_needer())
        is None
    )
    found = search(["plugin 1.0", "engine 2.0", "app 1.0"], symbol("a"), fixed=["app"])
    assert first(found.replacing_needer()) is None


def test_a_fixed_package_stays():
    found = search(["plugin 1.0", "engine 2.0"], symbol("a"), fixed=["engine", "plugin"])
    assert (first(found.replacing_needer()), first(found.replacing_provider())) == (None, None)


def test_an_extension_with_no_build_for_the_new_host_is_named_and_spoils_the_check():
    own = build("own 1.0", ENGINE, depth=Depth.NAME)
    change = next(search(["plugin 1.0", "engine 2.0", own], symbol("a")).replacing_provider())
    assert (change.left_behind, change.is_checked) == (("own",), False)


def test_a_file_that_was_not_read_is_never_checked():
    own = build("own 1.0", ENGINE, depth=Depth.NAME)
    change = next(search([own, "engine 2.0"], symbol("a")).replacing_provider())
    assert (first([change]), change.is_checked) == (["engine 1.0"], False)


def test_a_repair_is_not_checked_where_the_fault_was_not_proven():
    own = build("plugin 0.1", ENGINE, depth=Depth.NAME)
    change = next(search([own, "engine 2.0"], None).replacing_needer())
    assert (first([change]), change.is_checked) == (["plugin 2.0"], False)


def test_a_release_whose_imports_are_not_known_is_not_taken_to_do_without_a_symbol():
    assert first(search(["codec 3.0"], SymbolNeed("a")).replacing_needer()) is None


def test_the_machine_is_a_provider_too():
    found = search(["codec 3.0"], Level("libc", ">=2.34"), levels={"libc": "2.31"})
    assert first(found.replacing_needer()) == ["codec 2.0"]
    found = search(["codec 2.0"], LibraryNeed("libzip.so.5"), absent=frozenset(["libzip.so.5"]))
    assert first(found.replacing_needer()) is None  # Nothing shows that `libzip.so.4` is there.


def test_a_change_may_not_outrun_the_machine():
    def after(libc):
        found = search(
            ["codec 1.0", "zip 5.0"],
            LibraryNeed("libzip.so.4"),
            levels={"libc": libc},
            absent=frozenset(["libzip.so.4"]),
        )
        return first(found.replacing_needer())

    assert (after("2.28"), after("2.27")) == (["codec 2.0"], None)


def test_only_machine_code_counts_as_support_for_a_card():
    assert first(search(["kernels 1.0"], GpuSupport(), card=120).replacing_needer()) == [
        "kernels 3.0"
    ]


@pytest.mark.parametrize(
    ("built_for", "is_read", "answer"),
    [("2.0", False, YES), ("1.0", False, NO), ("3.0", False, NO), ("1.0", True, YES), ("3.0", True, NO)],
)  # fmt: skip
def test_only_a_build_whose_imports_were_read_outlives_the_host_that_it_was_built_for(
    built_for, is_read, answer
):
    imports = Imports("engine", built_for, {"engine": ("2.0",)} if is_read else {})
    assert (
        Surroundings.of(WORLD).goes_with(build("plugin 2.0", imports), WORLD["engine 2.0"])
        is answer
    )


def test_two_cxx_abis_do_not_fit():
    plugin, engine = (
        build("plugin 2.0", ENGINE, cxx_abi=CxxAbi.OLD),
        build("engine 2.0", cxx_abi=CxxAbi.CXX11),
    )
    assert Surroundings.of(WORLD, engine).fit(plugin).unmet == (ENGINE,)


def test_a_build_may_bring_the_runtime_that_its_host_lacks():
    runtime, library = (
        build("runtime 13.0", ships=("r/libcudart.so.13",)),
        LibraryNeed("libcudart.so.13"),
    )
    host = Build(
        "engine", "2.0", variant=Variant.parse("cu128"), offers=Offers(levels={"cuda": "12.8"})
    )
    around = Surroundings.of(Published([runtime]), host)
    answers = [
        around.meets(library, build("plugin 2.0", ENGINE, library, *requires))
        for requires in ([], [Requires("runtime", "==13.*")], [Requires("runtime", "<13")])
    ]
    assert answers == [NO, YES, NO]


def test_what_is_not_known_is_neither_met_nor_unmet():
    fit = Surroundings.of(WORLD).fit(WORLD["codec 1.0"])
    assert (fit.unmet, len(fit.unknown)) == ((), 2)


@pytest.mark.parametrize(
    "file",
    ["knowledge_base/catalogue/builds/fit.py", *(f"classifier/solving/{name}.py" for name in ("search", "mismatch", "candidates"))],
)  # fmt: skip
def test_the_core_names_no_package_vendor_or_installer(file):
    names = r"(?i)torch|tensorflow|numpy|cuda|nvidia|rocm|\bpip\b|conda|\buv\b|openssl"
    assert re.findall(names, Path(file).read_text()) == []
