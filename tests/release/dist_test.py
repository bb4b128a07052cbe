"""The folder that `ml_wheel_dist` writes."""

from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pytest

from tests.support import wheels
from tests.support.command import program
from tests.support.process import run
from tests.support.server import serve


@pytest.fixture
def make(tmp_path):
    def make(name="demo", version="1.0", text="", tag="py3-none-any", **options):
        files = {f"{name.lower().replace('.', '_')}.py": f"VERSION = {version!r}{text}"}
        return wheels.make_wheel(tmp_path / f"in{text}", name, version, files, tag=tag, **options)

    return make


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "the dist"


def links(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page.read_text())
    assert {tag for tag, _ in found} == {"html", "head", "meta", "title", "body", "a", "br"}
    return [attributes for tag, attributes in found if tag == "a"]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_installers_take_a_release_from_it_over_loopback(make, dist, tmp_path, installer):
    program("dist", [make(version="2.0.dev20260101"), make("Other.Lib", "1+cu12")], dist)
    program("dist", [make(metadata="Requires-Dist: other-lib\n")], dist)
    environment = wheels.Environment(tmp_path / "venv")
    with serve(dist) as server:
        index = f"--index-url=http://{server.address}/simple/"
        (environment.pip if installer == "pip" else environment.uv)("install", index, "demo")
    assert "/demo-1.0-py3-none-any.whl.metadata" in server.requests
    versions = environment.evaluate("import demo, other_lib", "[demo.VERSION, other_lib.VERSION]")
    assert versions == ["1.0", "1+cu12"]


def test_it_merges_with_what_is_there(make, dist):
    dist.mkdir()
    (dist / "demo-1.0.tar.gz").write_text("an sdist")
    (dist / "logs.tar.gz").write_text("something else")
    (dist / "SHA256SUMS").write_text(run("sha256sum", "logs.tar.gz", cwd=dist).stdout)
    plain = make()
    for build in ("0102", "092"):
        tagged = plain.with_name(plain.name.replace("-py3", f"-{build}-py3"))
        tagged.write_bytes(plain.read_bytes())
        assert program("dist", [tagged], dist).stdout.startswith(f"added {tagged.name}\n")
    before = snapshot(dist)
    assert program("dist", [tagged], dist).stdout.startswith("kept ")
    assert snapshot(dist) == before
    assert len(links(dist / "simple/demo/index.html")) == 3
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=dist).stdout.count(": OK") == 4


def test_other_bytes_under_one_name_change_nothing(make, dist):
    program("dist", [make()], dist)
    before = snapshot(dist)
    result = program("dist", [make("new"), make(text=";")], dist, check=False)
    assert result.returncode == 1
    assert "demo-1.0-py3-none-any.whl is already there with other bytes" in result.stderr
    assert snapshot(dist) == before


def test_a_wheel_that_has_changed_in_the_folder_is_not_blessed(make, dist):
    program("dist", [make()], dist)
    make(text=";").replace(dist / "demo-1.0-py3-none-any.whl")
    assert "and SHA256SUMS states" in program("dist", [make("new")], dist, check=False).stderr


def test_a_wheel_s_text_stays_text(make, dist):
    text = '>=3.9,<4"><script>&amp;é'
    program("dist", [make(version="1!2+a", metadata=f"Requires-Python: {text}\n")], dist)
    (link,) = links(dist / "simple/demo/index.html")
    assert link["data-requires-python"] == text
    assert link["href"].startswith("../../demo-1%212%2Ba-py3-none-any.whl#sha256=")


def test_runs_at_once_lose_nothing(make, dist):
    inputs = [make(f"p{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda wheel: program("dist", [wheel], dist), inputs))
    assert [link["href"] for link in links(dist / "simple/index.html")] == [
        "p0/",
        "p1/",
        "p2/",
        "p3/",
    ]


def test_wheels_that_cannot_stand_side_by_side_get_a_warning(tmp_path):
    def wheel(name, files):
        return wheels.make_wheel(tmp_path, name, "1", files)

    one = wheel("one", {"acme/__init__.py": "", "one.libs/libk.so": "1", "one.libs/libs.so": ""})
    two = wheel("two", {"acme/__init__.py": "", "two.libs/libk.so": "2", "two.libs/libs.so": ""})
    apart = wheel("apart", {"acme/apart.py": ""})
    printed = program("dist", [one, two, apart], tmp_path / "dist").stdout
    shared, unlike = (line for line in printed.splitlines() if line.startswith("warning: "))
    assert "one and two both install acme/__init__.py. Uninstalling either" in shared
    assert "one and two have different files named libk.so, and a process" in unlike


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("simple/index.html", '<a href="demo/">demo</a>'),
        ("simple/demo/index.html", '<a href="https://example.com/demo-0.1.tar.gz">old</a>'),
        ("simple", "a file"),
        ("SHA256SUMS", f"SHA256 (logs.tar.gz) = {'0' * 64}\n"),
        ("SHA256SUMS", "# Signed elsewhere.\n"),
        ("demo-1.0-py3-none-any.whl.metadata", "Name: mine"),
    ],
)
def test_a_file_that_it_did_not_write_stops_it(make, dist, name, text):
    (dist / name).parent.mkdir(parents=True)
    (dist / name).write_text(text)
    result = program("dist", [make()], dist, check=False)
    assert f"{dist / name}: this command did not write" in result.stderr
    assert snapshot(dist) == {dist / name: text.encode()}


@pytest.mark.parametrize(
    ("page", "old", "new"),
    [
        ("simple/demo/index.html", " data-core", ' data-yanked="broken" data-core'),
        ("simple/demo/index.html", "<title>demo", "<title>Acme's demo"),
        (
            "simple/demo/index.html",
            "</body>",
            f'<a href="../../a.zip#sha256={"0" * 64}">a</a><br>\n</body>',
        ),
        ("simple/index.html", "</body>", '<a href="mine/">mine</a><br>\n</body>'),
    ],
)
def test_an_edit_to_its_own_page_stops_it(make, dist, page, old, new):
    program("dist", [make()], dist)
    (dist / "simple/mine").mkdir()
    (dist / "simple/mine/index.html").write_text("by hand")
    (dist / page).write_text((dist / page).read_text().replace(old, new))
    before = snapshot(dist)
    assert "did not write it" in program("dist", [make(version="2")], dist, check=False).stderr
    assert snapshot(dist) == before


def test_a_deleted_wheel_can_be_published_anew_and_other_checksums_stay(make, dist):
    program("dist", [make(), make("gone")], dist)
    with (dist / "SHA256SUMS").open("a") as file:
        file.write(f"{'0' * 64}  kept-elsewhere.iso\n")
    for wheel in dist.glob("*.whl"):
        wheel.unlink()
    program("dist", [make("other"), make(version="0.1")], dist)
    program("dist", [make(metadata="Summary: new\n")], dist)
    assert "Summary: new" in (dist / "demo-1.0-py3-none-any.whl.metadata").read_text()
    names = [line.split()[1].partition("-")[0] for line in (dist / "SHA256SUMS").open()]
    assert names == ["demo", "demo", "kept", "other"]
