"""Ordinary C++ graphs under our linking rules, with three linkers. The installed wheel is the judge."""

import itertools

import pytest

from tests.support import bazel, binaries, runfiles, wheels

PREFIX = runfiles.prefix("tools")
LOADS = """
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_import", "cc_library", "cc_shared_library")
load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_shared_library", "ml_wheel")
ml_wheel(name = "wheel", distribution = "w", version = "1", deps = [":m"])
"""
COUNTER = "namespace counter { static int count; int Next() { return ++count; } }"
DECLARED = "namespace counter { int Next(); } namespace api { int Next(); }"
SOURCES = {
    "counter.cc": COUNTER,
    "api.cc": f"{DECLARED} int api::Next() {{ return counter::Next(); }}",
}
BOTH = "({ int first = api::Next(); 10 * first + counter::Next(); })"


def module(declarations, expression, start="PyMODINIT_FUNC"):
    return f"""#include <Python.h>
{declarations}
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "m", NULL, -1}};
{start} PyInit_m(void) {{
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", {expression});
  return module;
}}
"""


class Packages:
    """Gives each case a Bazel package of its own."""

    def __init__(self, workspace, scratch):
        self.workspace, self.scratch, self.numbers = workspace, scratch, itertools.count()
        (scratch / "ld.lld").symlink_to(PREFIX / "bin/ld.lld")

    def write(self, build, files):
        self.name = f"p{next(self.numbers)}"
        self.target = f"//{self.name}:wheel"
        files = files | {"BUILD.bazel": LOADS + "\n".join(map(str.strip, build.splitlines()))}
        self.workspace.write({f"{self.name}/{name}": text for name, text in files.items()})

    def linkopts(self, linker):
        return [f"-fuse-ld={linker}", f"-B{self.scratch}"]

    def value(self):
        self.printed = self.workspace.bazel("build", self.target).stderr
        (wheel,) = self.workspace.folder.glob(f"bazel-bin/{self.name}/wheel/*.whl")
        environment = wheels.Environment(self.scratch / self.name).install(wheel)
        self.module = environment.site_packages / self.name / "m.so"
        return environment.evaluate(f"from {self.name} import m", "m.value")

    def error(self):
        return self.workspace.error(self.target).replace(f"//{self.name}:", ":")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    root = tmp_path_factory.mktemp("linking")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "consumer", checkout) as started:
        other = 'bazel_dep(name = "other")\nlocal_path_override(module_name = "other", path = "o")'
        started.write(
            {
                "MODULE.bazel": bazel.consumer_module(checkout) + other,
                "o/MODULE.bazel": 'module(name = "other")\nbazel_dep(name = "rules_cc")',
                "o/BUILD.bazel": (
                    'load("@rules_cc//cc:cc_library.bzl", "cc_library")\n'
                    'cc_library(name = "other", srcs = ["c.cc"], visibility = ["//visibility:public"])'
                ),
                "o/c.cc": COUNTER,
            }
        )
        yield Packages(started, root)


@pytest.mark.parametrize(
    ("linker", "counter", "deps"),
    [
        ("bfd", "", [":counter", ":api"]),
        ("bfd", "", [":api", ":counter"]),
        ("gold", "", [":counter", ":api"]),
        ("lld", "", [":counter", ":api"]),
        ("bfd", "alwayslink = True", [":counter", ":api"]),
        ("lld", "alwayslink = True", [":api", ":indirect"]),
    ],
)
def test_a_library_on_both_sides_is_one_instance(packages, linker, counter, deps):
    build = f"""
        cc_library(name = "counter", srcs = ["counter.cc"], {counter})
        cc_library(name = "indirect", deps = [":counter"])
        ml_shared_library(name = "api", srcs = ["api.cc"], deps = [":counter"])
        ml_extension(name = "m", srcs = ["m.cc"], deps = {deps}, linkopts = {packages.linkopts(linker)})
    """
    packages.write(build, SOURCES | {"m.cc": module(DECLARED, BOTH)})
    assert packages.value() == 12


@pytest.mark.parametrize(
    ("holder", "attributes"),
    [
        (
            'cc_shared_library(name = "so", deps = [":api"])',
            'dynamic_deps = [":so"], deps = [":api"]',
        ),
        (
            'cc_binary(name = "libso.so", srcs = ["api.cc"], deps = [":counter"], linkshared = True)\n'
            'cc_import(name = "so", shared_library = "libso.so")',
            'deps = [":counter", ":so"]',
        ),
        (
            'ml_shared_library(name = "low", deps = [":counter"])\n'
            'ml_shared_library(name = "so", srcs = ["api.cc"], deps = [":counter", ":low"])',
            'deps = [":counter", ":so"]',
        ),
    ],
)
def test_so_it_is_with_other_shared_libraries(packages, holder, attributes):
    build = f"""
        cc_library(name = "counter", srcs = ["counter.cc"])
        cc_library(name = "api", srcs = ["api.cc"], deps = [":counter"])
        {holder}
        ml_extension(name = "m", srcs = ["m.cc"], {attributes})
    """
    packages.write(build, SOURCES | {"m.cc": module(DECLARED, BOTH)})
    assert packages.value() == 12


UNEXPORTED = """
    cc_library(name = "counter", srcs = ["counter.cc"], hdrs = glob(["*.h"], allow_empty = True))
    cc_library(name = "indirect", deps = [%r])
    ml_shared_library(name = "api", srcs = ["api.cc"], exports = ["api::*"], deps = [":indirect"])
    ml_extension(name = "m", srcs = ["m.cc"], deps = [":api", ":indirect"], %s)
"""


@pytest.mark.parametrize(
    ("files", "variable", "fix"),
    [
        ({}, "counter::count", ":api does not export it"),
        (
            {
                "counter.cc": "#include <memory>\nusing Ptr = std::shared_ptr<int>; Ptr Make() { return Ptr(new int()); }\n"
                "static const Ptr cache = Make(); namespace counter { int Next() { return ++*cache; } }"
            },
            "cache",
            ":api does not export it",
        ),
        (
            {
                "counter.cc": "static int* const n = new int(); namespace counter { int Next() { return ++*n; } }"
            },
            "n",
            ":api does not export it",
        ),
        (
            {"counter.cc": "namespace counter { int Next() { thread_local int n; return ++n; } }"},
            "counter::Next()::n",
            ":api does not export it",
        ),
        (
            {
                "counter.cc": "",
                "c.h": "namespace counter { inline int Next() { static int n; return ++n; } }",
                "api.cc": f'#include "c.h"\n{SOURCES["api.cc"]}',
                "m.cc": module(f'#include "c.h"\n{DECLARED}', BOTH),
            },
            "counter::Next()::n",
            "A header defines it",
        ),
    ],
)
def test_a_second_copy_of_a_variable_names_both_paths(packages, files, variable, fix):
    files = SOURCES | {"m.cc": module(DECLARED, BOTH)} | files
    packages.write(UNEXPORTED % (":counter", ""), files)
    error = packages.error()
    assert f":counter is linked twice, so a process would have two of {variable}:\n" in error
    assert "\n  :m -> :indirect -> :counter\n  :m -> :api -> :indirect -> :counter\n" in error
    assert fix in error
    packages.write(UNEXPORTED % (":counter", 'private_copies = [":indirect"]'), files)
    assert packages.value() == 11


def test_a_listed_library_that_the_linker_dropped_is_not_taken_for_shared(packages):
    build = """
        cc_library(name = "counter", srcs = ["counter.cc"])
        ml_shared_library(name = "api", srcs = ["api.cc"], exports = ["api::*"], deps = [":counter"])
        ml_extension(name = "m", srcs = ["m.cc"], deps = [":api", ":counter"])
    """
    files = {
        "api.cc": f"{DECLARED} int api::Next() {{ return 0; }}",
        "m.cc": module(DECLARED, BOTH),
    }
    packages.write(build, SOURCES | files)
    assert ":m -> :counter\n  :m -> :api -> :counter\n:api does not export it" in packages.error()


def test_a_shared_library_offers_what_its_own_library_hides(packages):
    build = """
        cc_library(name = "counter", srcs = ["counter.cc"])
        ml_shared_library(name = "api", srcs = ["api.cc"], exports = ["api::*"], deps = [":counter"])
        ml_shared_library(name = "both", deps = [":api", ":counter"])
        ml_extension(name = "m", srcs = ["m.cc"], deps = [":both"])
    """
    stateless = "namespace counter { int Next() { return 7; } }"
    packages.write(build, SOURCES | {"counter.cc": stateless, "m.cc": module(DECLARED, BOTH)})
    assert packages.value() == 77


def test_two_shared_libraries_with_one_variable(packages):
    build = """
        cc_library(name = "counter", srcs = ["counter.cc"])
        ml_shared_library(name = "api", srcs = ["api.cc"], exports = ["api::*"], deps = [":counter"])
        ml_shared_library(name = "second", deps = [":counter"])
        ml_extension(name = "m", srcs = ["m.cc"], deps = [":api", ":second"])
    """
    packages.write(build, SOURCES | {"m.cc": module(DECLARED, BOTH)})
    assert (
        ":m -> :api -> :counter\n  :m -> :second -> :counter\nPut it into one" in packages.error()
    )


def test_a_second_copy_of_code_and_constants_does_no_harm(packages):
    constants = """#include <iostream>
        #include <cstring>
        const char name[] = "four";
        extern const char* const kVersions[] = {"1.0", "2.0"};
        namespace counter { int Next() {
          static const int table[] = {0, 1, 2, 3, 4};
          return table[std::strlen(name) + *kVersions[0] - '1'];
        } }
    """
    files = SOURCES | {"counter.cc": constants, "m.cc": module(DECLARED, BOTH)}
    packages.write(UNEXPORTED % (":counter", ""), files)
    assert packages.value() == 44
    assert "linked twice" not in packages.printed


def test_a_second_copy_in_another_repository_is_a_warning(packages):
    packages.write(UNEXPORTED % ("@other", ""), SOURCES | {"m.cc": module(DECLARED, BOTH)})
    assert packages.value() == 11
    assert "//:other is linked twice" in packages.printed


GEO = """
    namespace geo {
    struct Shape { virtual ~Shape(); virtual Shape* Self(); };
    struct Named { virtual ~Named(); virtual int Sides(); };
    struct Circle : virtual Shape, Named {
      ~Circle() override; Circle* Self() override; int Sides() override;
      static thread_local Named unit;
    };
    template <class T> T Twice(T);
    Shape* Make();
    }
"""
GEO_SOURCE = """#include "geo.h"
    namespace geo {
    Shape::~Shape() {} Named::~Named() {} Circle::~Circle() {}
    Shape* Shape::Self() { return this; } Circle* Circle::Self() { return this; }
    int Named::Sides() { return 3; } int Circle::Sides() { return 1; }
    thread_local Named Circle::unit;
    template <class T> T Twice(T x) { return 2 * x; }
    template int Twice(int);
    Shape* Make() { return new Circle; }
    }
    struct Secret { virtual ~Secret(); }; Secret::~Secret() {}
"""


@pytest.mark.parametrize(
    ("linker", "exports"),
    [
        ("bfd", ["geo::*"]),
        ("gold", ["geo::*"]),
        ("lld", ["geo::*"]),
        ("bfd", [f"geo::{name}*" for name in ("Circle::", "Shape::", "Named", "Make", "Twice")]),
    ],
)
def test_a_class_is_exported_with_all_that_belongs_to_it(packages, linker, exports):
    options = f"linkopts = {packages.linkopts(linker)}"
    build = f"""
        ml_shared_library(name = "geo", srcs = ["geo.cc"], hdrs = ["geo.h"], exports = {exports}, {options})
        ml_extension(name = "m", srcs = ["m.cc"], deps = [":geo"], exports = ["own::*"], {options})
    """
    declarations = """#include "geo.h"
        namespace own { struct __attribute__((visibility("default"))) Ring : geo::Circle {}; }
        geo::Named* volatile ring = new own::Ring;
    """
    parts = "dynamic_cast<geo::Circle*>(geo::Make())->Sides() + 10 * ring->Sides()"
    value = f"{parts} + 100 * geo::Twice(geo::Circle::unit.Sides())"
    packages.write(build, {"geo.h": GEO, "geo.cc": GEO_SOURCE, "m.cc": module(declarations, value)})
    assert packages.value() == 611
    (library,) = packages.module.parents[1].rglob("libgeo.so")
    assert all("3geo" in name for name in binaries.exports(library))
    assert "_ZTIN3own4RingE" in binaries.exports(packages.module)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize(
    ("script", "flag", "exports"),
    [
        ("{ global: PyInit_*; api; local: *; };", "=", {"PyInit_m", "api"}),
        ("V1 { global: PyInit_m; api; local: *; };", ",", {"PyInit_m@@V1", "api@@V1"}),
    ],
)
def test_a_version_script_of_the_user_s_holds(packages, linker, script, flag, exports):
    options = [*packages.linkopts(linker), f"-Wl,--version-script{flag}$(location own.lds)"]
    build = f"""
        ml_extension(name = "m", srcs = ["m.c"], linkopts = {options}, additional_linker_inputs = ["own.lds"])
    """
    source = module("int api(void) { return 1; } int other(void) { return 2; }", "api() + other()")
    packages.write(build, {"own.lds": script, "m.c": source})
    assert packages.value() == 3
    assert {name for name in binaries.exports(packages.module) if name[0] not in "_V"} == exports


@pytest.mark.parametrize(
    ("linker", "file", "start", "attributes"),
    [
        ("bfd", "m.cc", 'extern "C" PyObject*', 'srcs = ["m.cc"]'),
        ("gold", "m.c", "PyObject*", 'srcs = ["m.c"]'),
        ("lld", "m.cc", 'extern "C" void*', 'deps = [":entry"]'),
    ],
)
def test_an_entry_point_needs_no_pymodinit_func(packages, linker, file, start, attributes):
    build = f"""
        cc_library(name = "entry", srcs = ["{file}"], deps = ["@rules_ml_wheel//rules:python_headers"])
        ml_extension(name = "m", {attributes}, linkopts = {packages.linkopts(linker)})
    """
    packages.write(build, {file: module("int other(void) { return 2; }", "other()", start)})
    assert packages.value() == 2
    assert {name for name in binaries.exports(packages.module) if name[0] != "_"} == {"PyInit_m"}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_missing_entry_point_is_named(packages, linker):
    build = f'ml_extension(name = "m", srcs = ["m.cc"], linkopts = {packages.linkopts(linker)})'
    packages.write(build, {"m.cc": "int other() { return 2; }"})
    # Otherwise the wheel's audit may say it first.
    error = packages.workspace.error(packages.target, "--keep_going")
    assert "no source defines PyInit_m, which Python calls" in error


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_glob_exports_a_function_of_the_global_namespace(packages, linker):
    options = f"linkopts = {packages.linkopts(linker)}"
    build = f"""
    ml_shared_library(name = "api", srcs = ["api.cc"], exports = ["bump*"], {options})
    ml_extension(name = "m", srcs = ["m.cc"], deps = [":api"])
    """
    api = 'int bump(int n) { return n + 1; } int other() { return 0; } extern "C" void bump_c() {}'
    packages.write(build, {"api.cc": api, "m.cc": module("int bump(int);", "bump(1)")})
    assert packages.value() == 2
    (library,) = packages.module.parents[1].rglob("libapi.so")
    assert binaries.exports(library) == {"_Z4bumpi", "bump_c"}


def test_a_glob_without_a_symbol_is_an_error(packages):
    build = 'ml_extension(name = "m", srcs = ["m.cc"], exports = ["absent::*"])'
    packages.write(build, {"m.cc": module("", "1")})
    assert "m.so: `exports` has 'absent::*', and it exports no such symbol" in packages.error()


def test_a_file_that_its_linker_stripped_is_named_when_symbols_are_asked_for(packages):
    build = 'ml_extension(name = "m", srcs = ["m.cc"], linkopts = ["-Wl,-s"])'
    packages.write(build, {"m.cc": module("", "1")})
    built = packages.workspace.bazel("build", packages.target, "--output_groups=debug_symbols")
    assert "m.so has no symbols to keep" in built.stderr
