"""Writes what the Starlark functions answer, for a test to compare with `packaging` and fnmatch."""

load("//rules/private:names.bzl", "matches", "normalize_name")
load("//rules/private:version.bzl", "normalize_version", "with_suffix")

_RELEASES = ["1", "v1.0", "01.020", "1!2.0", "0!1", " 1.0", "1.", "1..0", ".1", "", "x", "a!1"]
_PRES = ["", "a1", "-RC.2", ".beta", "_preview_3", "c", "a.", "rc--1", "d1"]
_POSTS = ["", "-1", ".post", "rev2", "_r-3", "-", "post.x"]
_DEVS = ["", ".dev01", "dev", "-DEV_4", ".dev20250107custom"]
_LOCALS = ["", "+cu128", "+My_Build-007", "+", "+a+b", "+a..b", "\n"]
_SUFFIXES = ["", "+selfbuild", "rc2", ".dev5", ".post1", ".dev0+selfbuilt", "1", ".1", "+a+b", "custom"]
_PATHS = ["a", "ab", "a/b.so", "a/b.so.1", "aXb", "abab", ""]
_GLOBS = ["*", "a", "a*", "*b", "a?b", "*.so", "*.so*", "a*a*b", "*?b*", "ab*ab", "??", "a*b*b"]

def _answers_impl(ctx):
    versions = [a + b + c + d + e for a in _RELEASES for b in _PRES for c in _POSTS for d in _DEVS for e in _LOCALS]
    answers = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(answers, json.encode({
        "globs": [(path, glob, matches(path, [glob])) for path in _PATHS for glob in _GLOBS],
        "names": {name: normalize_name(name) for name in ["My-Demo.pkg", "a__b-.C", "x"]},
        "suffixes": [(v, s, with_suffix(v, s)) for v in ["2.21.0", "2.21.0rc1.post2.dev3+old"] for s in _SUFFIXES],
        "versions": {version: normalize_version(version) for version in versions},
    }))
    return [DefaultInfo(files = depset([answers]))]

answers = rule(implementation = _answers_impl)
