"""The .deb, `cmake --install` and the Python package, each tested outside the checkout."""

import configparser
import json
import re
from pathlib import Path

import pytest

import python_install
from harness import ROOT, TUMBLE, bake, drop, heap
from real_tools import call, write_scene

BUILD = TUMBLE.parents[1]
BARE = {"PATH": "/usr/bin:/bin"}


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    """The /usr folder of the unpacked .deb. test_image.py tests a real installation with apt, on a minimal Debian."""
    folder = tmp_path_factory.mktemp("deb")
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (package,) = folder.glob("tumble_*.deb")
    assert "libgrpc++" in call("dpkg-deb", "--field", package, "Depends")
    call("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


@pytest.fixture(scope="module")
def cmake_install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(params=["deb", "cmake_install"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_programs_bake_without_the_checkout(prefix, tmp_path):
    for program in ("tumble", "tumble-server"):
        libraries = call("ldd", prefix / "bin" / program, env=BARE)
        assert f"libtumble_solver.so.1 => {prefix}" in libraries
        assert str(ROOT) not in libraries
    shot = write_scene(tmp_path / "shot.json", heap(10, to=1))
    summary = call(prefix / "bin/tumble", "bake", shot, "-o", "out.npy", "-o", "out.html", "--json", env=BARE)
    assert json.loads(summary)["checksum"] == bake(shot, "local.npy")["checksum"]
    assert (prefix / "share/tumble/usd/tumble_usd/scene.py").exists()
    assert "render" in call(prefix / "bin/tumble-slurm", "--help", env=BARE)


def test_another_project_finds_the_library_and_the_protos(prefix, tmp_path):
    """The project's CMake and C++ code come from the manual."""
    manual = (ROOT / "docs/reference/api.md").read_text()
    cmake, body = (re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1] for language in ("cmake", "cpp"))
    protoc = "protoc -I ${Tumble_PROTO_DIR} -o ${CMAKE_BINARY_DIR}/api.binpb tumble/v1/bake_service.proto"
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.20)\nproject(Mine CXX)\nadd_executable(my_tool main.cc)\n{cmake}"
        f"execute_process(COMMAND {protoc} COMMAND_ERROR_IS_FATAL ANY)\n"
    )
    headers = "".join(f"#include <tumble/{header.name}>\n" for header in (ROOT / "solver/include/tumble").iterdir())
    main = "int main() { return !Run().ok(); }"
    Path("main.cc").write_text(f"#include <cstdio>\n{headers}tumble::Status Run() {{\n{body}return {{}};\n}}\n{main}\n")
    call("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", env=BARE)
    call("cmake", "--build", "build", env=BARE)
    assert str(ROOT) not in Path("build/build.ninja").read_text()
    heights = [float(line) for line in call("build/my_tool", env=BARE).split()]
    assert (len(heights), heights[-1]) == (90, pytest.approx(0.5, abs=1e-3))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_python_package_bakes_with_the_debs_programs(source, deb, tmp_path):
    repository = python_install.copy_repository(tmp_path / "repository")
    package = (
        python_install.git_url(repository) if source == "git" else python_install.build_wheel(repository, tmp_path)
    )
    python = python_install.install(package, tmp_path / "venv")
    shot = write_scene(tmp_path / "shot.json", heap(10, to=1))
    program = "import tumble; print(tumble.__file__, tumble.bake('shot.json').summary.checksum)"
    module, checksum = call(python, "-c", program, env={"PATH": f"{deb}/bin"}).split()
    assert module.startswith(str(tmp_path / "venv"))
    assert checksum == bake(shot, "local.npy")["checksum"]


def test_systemd_accepts_the_unit_and_a_server_starts_with_its_variables(deb, daemons, tmp_path):
    text = (deb / "lib/systemd/system/tumble-server.service").read_text()
    unit = tmp_path / "tumble-server.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={deb}/bin/"))
    assert call("sh", "-c", f"systemd-analyze verify {unit} 2>&1") == ""
    call("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)  # An exposure of 2 out of 10.

    sections = configparser.ConfigParser(interpolation=None)
    sections.read_string(text)
    name, value = sections["Service"]["Environment"].replace("%S", str(tmp_path)).split("=")
    daemons.start_server(env={name: value}).submit(drop())
    assert (tmp_path / sections["Service"]["StateDirectory"] / "jobs.sqlite").exists()
