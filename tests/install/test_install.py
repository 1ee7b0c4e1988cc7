"""Each way of installing gives something that works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request

import pytest
from support.pipelines import piped
from support.programs import BUILD_DIR, SOURCE_DIR

EXAMPLE = BUILD_DIR / "tests" / "example.c"


def run(*command, cwd=None, **env):
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        text=True,
        capture_output=True,
        timeout=3000,
        env={
            **os.environ,
            "GEOWAKE_BROKERS": "",
            **{name: str(value) for name, value in env.items()},
        },
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_example(program, folder, **env):
    found = run(program, cwd=folder, GEOWAKE_DATA=folder / "found", **env)
    assert re.findall(r"POINT \(([-.\d]+)", found) == ["-97.74", "-97.75", "-97.74"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD_DIR, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the work tree as it stands."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--quiet", "--initial-branch=main", folder)
    run(*git, f"--git-dir={folder}/.git", "add", "--all", cwd=SOURCE_DIR)
    run(*git, "commit", "--quiet", "--message=test", cwd=folder)
    return folder.as_uri()


def test_the_libraries_promise_only_the_names_in_their_headers(prefix):
    libraries = list(prefix.glob("lib*/**/libgeowake*.so.1"))
    assert len(libraries) == 3
    listed = run("nm", "--dynamic", "--defined-only", *libraries)
    symbols = re.findall(r" [^A] (\w+)@*(\S*)$", listed, re.MULTILINE)
    assert [name for name, _ in symbols if not name.startswith("gw_")] == []
    headers = "".join(path.read_text() for path in prefix.glob("include/geowake/*.h"))
    declared = set(re.findall(r"^GW_API [^(]*?(gw_\w+)\(", headers, re.MULTILINE))
    macros = set(re.findall(r"^#define (gw_\w+)\(", headers, re.MULTILINE))
    assert {name for name, version in symbols if version == "GEOWAKE_1"} == declared - macros


@pytest.mark.parametrize("code", [{"javascript": "(r) => r"}, {"python": "def f(r): return r"}])
def test_the_script_runners_are_found(prefix, tmp_path, code):
    (tmp_path / "in").write_text('{"a":1}')
    (tmp_path / "p.json").write_text(json.dumps(piped({"script": code}, source={"file": "in"})))
    assert run(prefix / "bin/geowake", "run", "p.json", "--data=data", cwd=tmp_path) == '{"a":1}\n'


def test_the_licences_of_carried_works_are_installed(prefix):
    (notice,) = prefix.glob("share/doc/*/NOTICE.md")
    carried = {path.name.split("-LICENSE")[0] for path in notice.parent.glob("*-LICENSE*")}
    assert carried == {"ol", "carquet", "earcut", "pbf", "quickselect", "rbush", "world-atlas"}
    assert [name for name in carried - {"ol"} if name not in notice.read_text()] == []


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    headers = list(prefix.glob("include/geowake/*.h"))
    included = run("cc", "-M", f"-I{prefix}/include", prefix / "include/geowake/geowake.h")
    assert [header.name for header in headers if header.name not in included] == []
    for language in ["c", "c++"]:
        run(
            "cc",
            "-fsyntax-only",
            "-Wall",
            "-Wextra",
            "-Werror",
            f"-I{prefix}/include",
            "-x",
            language,
            *headers,
        )


def test_pkg_config(prefix, tmp_path):
    (file,) = prefix.glob("lib*/**/geowake.pc")
    flags = run("pkg-config", "--cflags", "--libs", "geowake", PKG_CONFIG_PATH=file.parent).split()
    run("cc", EXAMPLE, "-o", tmp_path / "example", *flags)
    check_example(tmp_path / "example", tmp_path, LD_LIBRARY_PATH=file.parent.parent)


def build_with_cmake(folder, finding, *options):
    shutil.copy(EXAMPLE, folder)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(user C)\n{finding}\n"
        "add_executable(example example.c)\ntarget_link_libraries(example geowake::geowake)\n"
    )
    run(
        "cmake",
        "-S",
        folder,
        "-B",
        folder / "build",
        "-GNinja",
        "-DCMAKE_BUILD_TYPE=None",
        *options,
    )
    run("cmake", "--build", folder / "build")
    check_example(folder / "build" / "example", folder)


def test_find_package(prefix, tmp_path):
    build_with_cmake(
        tmp_path, "find_package(geowake 0.2 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}"
    )


def test_fetch_content(git_url, tmp_path):
    build_with_cmake(
        tmp_path,
        "include(FetchContent)\n"
        f"FetchContent_Declare(geowake GIT_REPOSITORY {git_url} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(geowake)",
    )


def test_the_man_page_and_completion(prefix):
    page = run(
        "man",
        "--warnings",
        "--local-file",
        prefix / "share/man/man1/geowake.1",
        MANWIDTH=120,
        LC_ALL="C",
    )
    assert "usage: geowake query TYPE" in page and "--read-behind DURATION" in page
    script = prefix / "share/bash-completion/completions/geowake"
    for words, expected in [("qu", "query"), ("query ships --rea", "--read-behind")]:
        completing = f"COMP_WORDS=({prefix}/bin/geowake {words}); COMP_CWORD={len(words.split())}"
        printed = run(
            "bash", "-c", f'source {script}; {completing}; _geowake; echo "${{COMPREPLY[@]}}"'
        )
        assert printed.split() == [expected]


def test_the_deb_runs_the_quickstart_and_serves_the_map(tmp_path):
    run("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("geowake_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    late = ["libproj", "libcurl", "libmicrohttpd", "libarchive"]
    assert all(name in depends for name in ["librdkafka1", *late])
    run("apt-get", "install", "--simulate", package)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    assert "geowake serve" in (usr / "lib/systemd/system/geowake.service").read_text()
    assert str(usr) in run("ldd", usr / "bin/geowake")

    data = tmp_path / "data"
    printed = run(
        usr / "bin/geowake-quickstart",
        "-automated",
        "--step",
        "1ms",
        cwd=tmp_path,
        GEOWAKE_DATA=data,
    )
    assert "James" in printed
    command = [
        usr / "bin/geowake",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--data",
        data,
        "--brokers=",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            address = re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
            page = urllib.request.urlopen(f"{address}/map").read().decode()
            scripts = re.findall(r'<script[^>]* src="([^"]+)"', page)
            assert scripts
            for script in scripts:
                assert urllib.request.urlopen(urllib.parse.urljoin(f"{address}/map", script)).read()
        finally:
            server.terminate()
    assert server.returncode == 0


def test_pip(git_url, tmp_path):
    """`pip install` of a folder or a URL takes these same two steps."""
    quick = "--config-settings=cmake.build-type=None"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "wheel", "--no-deps", quick, f"git+{git_url}", cwd=tmp_path)
    (wheel,) = tmp_path.glob("geowake-*-abi3-*.whl")
    run(python, "-m", "pip", "install", wheel)
    code = (
        "import geowake, importlib.metadata as m, importlib.resources as r\n"
        "print(geowake.Store('data').create('ships', '*geom:Point').count(),\n"
        "      geowake.__version__ == m.version('geowake'),\n"
        "      (r.files(geowake) / 'py.typed').is_file(),\n"
        "      geowake.Store('data').run('p.json')['p'].written)"
    )
    (tmp_path / "in").write_text("{}\n")
    stages = [{"script": {"python": "data_out = data_prev"}}, {"script": {"javascript": "r => r"}}]
    scripted = {"name": "p", "source": {"file": "in"}, "stages": stages, "sinks": {"file": "out"}}
    (tmp_path / "p.json").write_text(json.dumps(scripted))
    assert run(python, "-c", code, cwd=tmp_path) == "0 True True 1\n"
