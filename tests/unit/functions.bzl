"""Writes what the Starlark functions answer, for a test to compare with the Python code and its libraries."""

load("//rules/private:names.bzl", "matches", "normalize_name")
load("//rules/private:version.bzl", "normalize_version", "with_suffix")
load("//rules/private/gpu/cuda:architectures.bzl", "parse_architecture", "supported_architectures")
load("//rules/private/repo:pins.bzl", "pin_key")
load("//rules/private/wheel:identity.bzl", "split_wheel_file_name", "wheel_file_name")
load("//rules/private/wheel:relink.bzl", "is_search_folder", "layouts_conflict")

_RELEASES = ["1", "v1.0", "01.020", "1!2.0", "0!1", " 1.0", "1.", "1..0", ".1", "", "x", "a!1"]
_PRES = ["", "a1", "-RC.2", ".beta", "_preview_3", "c", "a.", "rc--1", "d1"]
_POSTS = ["", "-1", ".post", "rev2", "_r-3", "-", "post.x"]
_DEVS = ["", ".dev01", "dev", "-DEV_4", ".dev20250107custom"]
_LOCALS = ["", "+cu128", "+My_Build-007", "+", "+a+b", "+a..b", "\n"]
_SUFFIXES = ["", "+selfbuild", "rc2", ".dev5", ".post1", ".dev0+selfbuilt", "1", ".1", "+a+b", "custom"]
_PATHS = ["a", "ab", "a/b.so", "a/b.so.1", "aXb", "abab", ""]
_GLOBS = ["*", "a", "a*", "*b", "a?b", "*.so", "*.so*", "a*a*b", "*?b*", "ab*ab", "??", "a*b*b"]
_NAMES = ["My-Demo.pkg", "a__b-.C", "x"]
_FOLDERS = ["nvidia/cudnn/lib", ".", "../lib", "a b", "", "/usr/lib", "a:b", "$ORIGIN/lib", "a/${LIB}"]
_IDENTITIES = [
    struct(abi = "none", build = build, name = name, platform = "linux_x86_64.any", python = "py2.py3", variant = variant, version = normalize_version(version))
    for name in _NAMES
    for version in ["1", "v01.0-RC.2", "1!2.0.dev3", "2.13.0+CPU-a_b"]
    for build in ["", "0102", "1a_b.c"]
    for variant in ["", "cu13.0_a", "1"]
]
_GPUS = ["sm_90", "sm_90a", "sm_100f", "compute_120", "8.6", "9.0a", "12.1", "90", "8.10", "sm_", "sm_a", "sm_90af", "sm_9.0", "SM_90", "gfx942", ""]

# What kernels support, what is requested, and the CUDA release.
_SUPPORTED = [
    ("sm_90a sm_100a", "sm_80 sm_90 compute_90", "13.0"),
    ("sm_90a", "sm_80 sm_86", "13.0"),
    ("sm_80", "sm_75 sm_86 sm_87 sm_90", "13.0"),
    ("sm_100f", "sm_103", "13.0"),
    ("sm_100a", "sm_103", "13.0"),
    ("compute_80", "sm_75 sm_86 sm_90 compute_90", "13.0"),
    ("8.0+PTX 9.0a", "7.5 8.0 9.0+PTX 10.0", "13.0"),
    ("compute_80", "default", "13.0"),
    ("sm_89 sm_90a sm_100a sm_103a", "default", "13.0"),
    ("sm_89 sm_90a sm_100a sm_103a sm_120f", "default", "12.8"),
    ("sm_90a sm_100a", "default", "12.6"),
    ("sm_70 sm_80", "default", "12.8"),
    ("sm_70 sm_80", "default", "13.0"),
    ("compute_90", "8.0+PTX", "13.0"),
    ("compute_90a", "sm_90", "13.0"),
    ("sm_100a sm_103a", "sm_100f", "13.0"),
    ("sm_90 sm_90a", "sm_90", "13.0"),
]

def _answers_impl(ctx):
    layouts = [file.basename.removesuffix(".json") for file in ctx.files._layouts]
    versions = [a + b + c + d + e for a in _RELEASES for b in _PRES for c in _POSTS for d in _DEVS for e in _LOCALS]
    answers = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(answers, json.encode({
        "conflicts": [(one, other, layouts_conflict(one, other)) for one in layouts for other in layouts],
        "folders": {folder: is_search_folder(folder) for folder in _FOLDERS},
        "globs": [(path, glob, matches(path, [glob])) for path in _PATHS for glob in _GLOBS],
        "gpus": {text: parse_architecture(text) for text in _GPUS},
        "names": {name: normalize_name(name) for name in _NAMES},
        "suffixes": [(v, s, with_suffix(v, s)) for v in ["2.21.0", "2.21.0rc1.post2.dev3+old"] for s in _SUFFIXES],
        "supported": [" ".join(supported_architectures([some], [wanted], release)) for some, wanted, release in _SUPPORTED],
        "versions": {version: normalize_version(version) for version in versions},
        "wheels": [(one, wheel_file_name(one), split_wheel_file_name(wheel_file_name(one)), pin_key(one.name, one.version)) for one in _IDENTITIES],
    }))
    return [DefaultInfo(files = depset([answers]))]

answers = rule(implementation = _answers_impl, attrs = {"_layouts": attr.label(default = "//tools/mlwheel:layouts")})
