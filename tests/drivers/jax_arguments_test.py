"""For the same flags, Bazel gets what JAX's own script gives it.

jax_arguments.jsonl has what build/build.py passed to a stand-in for Bazel, and wrote into its
bazelrc, at commits 721d1a3211 ("classic") and cec06d116c ("current"). The first was fixed where
`requirements_update` crashes.
"""

import json
import os
import re
import shlex
import sys

import pytest

from mlwheel.frontends.cli.main import main
from tests.drivers import stand_ins
from tests.support import bazel, runfiles
from tests.support.process import run

CASES = [json.loads(line) for line in runfiles.file("cases").read_text().splitlines()]
FILES = {
    "classic": {"WORKSPACE": ""},
    "current": {"MODULE.bazel": "#", ".bazelrc": "common:cuda12 -s\ncommon:cuda_clang_local -s"},
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return stand_ins.write_programs(tmp_path_factory.mktemp("programs") / "bin")


@pytest.fixture
def dry_run(programs, tmp_path, monkeypatch, capsys):
    def dry_run(generation, *flags, **variables):
        for name, text in FILES[generation].items():
            (tmp_path / name).write_text(text)
        for name, value in {"PATH": str(programs), **variables}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        assert main(["jax", *flags, "--dry_run"]) == 0
        return [shlex.split(line) for line in capsys.readouterr().out.splitlines()]

    return dry_run


def test_the_cases_are_broad():
    assert sum(case["generation"] == "classic" for case in CASES) > 100
    assert sum(case["generation"] == "current" for case in CASES) > 100


@pytest.mark.parametrize("case", CASES)
def test_the_same_commands_and_the_same_bazelrc(case, dry_run, programs, tmp_path):
    def filled(words):
        python = f"3.{sys.version_info.minor}"
        return [word.format(bin=programs, checkout=tmp_path, python=python) for word in words]

    commands = dry_run(case["generation"], *filled(case["flags"]), **case["env"])
    assert commands == [[f"{programs}/bazel", *filled(shlex.split(c))] for c in case["commands"]]
    if case["bazelrc"] is not None:
        lines = (tmp_path / ".jax_configure.bazelrc").read_text().splitlines()
        expected = filled(shlex.split(case["bazelrc"]))
        assert list(map(shlex.split, lines)) == [["build", option] for option in expected]


@pytest.mark.parametrize(
    ("cpu", "named", "avx"), [("k8", "x86_64", True), ("aarch64", "aarch64", False)]
)
def test_avx_follows_the_target(dry_run, cpu, named, avx):
    (command,) = dry_run("classic", "build", f"--target_cpu={cpu}")
    assert [word for word in command if word.startswith("--cpu=")] == [
        f"--cpu={cpu}",
        f"--cpu={named}",
    ]
    assert ("--config=avx_posix" in command) == avx


def test_no_shell_sees_an_argument(dry_run):
    option = "--define=a=$(touch x); `b` \"c' \\ é"
    (command,) = dry_run("classic", "build", f"--bazel_options={option}", "--output_path=a $b")
    assert option in command
    assert command[-3].endswith("/a $b")


def test_today_s_jax_takes_short_names_and_updates_requirements_by_its_own_script(
    dry_run, tmp_path
):
    (command,) = dry_run("current", "build", "--wheels=cuda-pjrt")
    assert command[-1] == "//jaxlib/tools:jax_cuda12_pjrt_wheel"
    (tmp_path / "build").mkdir()
    (tmp_path / "build/update_requirements_uv.py").touch()
    (command,) = dry_run("current", "requirements_update", "--nightly_update")
    assert command[1:] == ["build/update_requirements_uv.py", "--nightly", "--dry-run"]


def test_the_checkout_s_commit_is_passed_on(dry_run, programs, tmp_path):
    (tmp_path / "WORKSPACE").touch()
    commit = run("git", "rev-parse", "HEAD", cwd=bazel.commit(tmp_path)).stdout.strip()
    (command,) = dry_run("classic", "build", PATH=f"{programs}:{os.environ['PATH']}")
    assert command[-1] == f"--jaxlib_git_hash={commit}"


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("-c opt", ["-c", "opt"]),
        ("--jobs 8 --a=b -c dbg", ["--jobs", "8", "--a=b", "-c", "dbg"]),
        ("--copt=-O2 -g", ["--copt=-O2 -g"]),
        ('--copt=-DA="b"', ['--copt=-DA="b"']),
    ],
)
def test_a_value_is_split_only_if_it_reads_as_several_options(dry_run, value, words):
    (command,) = dry_run("classic", "requirements_update", f"--bazel_options={value}")
    assert command[-len(words) - 1 : -1] == words


@pytest.mark.parametrize(
    ("configs", "flags", "expected"),
    [
        pytest.param("cuda", [], ["clang", "cuda"], id="0.7.0"),
        pytest.param("cuda clang_local", [], ["cuda"], id="0.7.1"),
        pytest.param(
            "cuda cuda12 clang_local linux_clang_local",
            ["--clang_path=clang"],
            ["linux_clang_local", "clang", "cuda12"],
            id="0.8.1",
        ),
    ],
)
def test_releases_between_the_generations_get_configs_that_they_have(
    dry_run, tmp_path, configs, flags, expected
):
    (tmp_path / ".bazelrc").write_text(
        "".join(f"build:{c} -s\n" for c in f"clang {configs}".split())
    )
    (tmp_path / "build").mkdir()
    (tmp_path / "build/build.py").write_text('T = {"x": "//t:jax_cuda{major}_pjrt_wheel"}')
    dry_run("classic", "build", "--wheels=cuda-pjrt", *flags)
    written = (tmp_path / ".jax_configure.bazelrc").read_text()
    assert re.findall(r"--config=(\w*clang\w*|cuda\d*)\n", written) == expected
