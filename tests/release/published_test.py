"""The wheels of //ci/wheel:dist, as twine and pip see them."""

from tests.support import runfiles, wheels
from tests.support.command import program
from tests.support.process import run
from tests.support.server import serve


def test_twine_accepts_them_and_pip_finds_them(tmp_path):
    dist = tmp_path / "dist"
    program("dist", runfiles.ROOT.glob("ci/wheel/*/*.whl"), dist)
    published = sorted(dist.glob("*.whl"))
    assert len(published) == 9
    environment = wheels.Environment(tmp_path / "venv")
    environment.install("twine", find_links=runfiles.files("twine"))
    checked = run(environment.python, "-m", "twine", "--no-color", "check", *published, env={})
    assert checked.stdout.count("PASSED") == 9
    with serve(dist) as server:
        names = [path.name.partition("-")[0] for path in published]
        index = f"--index-url=http://{server.address}/simple/"
        report = environment.pip("install", "--dry-run", "--no-deps", "--pre", index, *names).stdout
    assert len(report.partition("Would install")[2].split()) == 9
