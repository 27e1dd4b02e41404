"""Runs the manual's examples, and checks its links and flags.

docs/internals/contributing.md explains how to mark a block.
"""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from PIL import Image, ImageStat

from gltf_files import Gltf
from harness import OPENUSD, PATIENCE, ROOT, TUMBLE, TUMBLE_SERVER
from tumble.v1 import scene_pb2

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FENCE = re.compile(
    r"^(?: *<!-- (?P<mark>[^:\n]+?)(?:: (?P<detail>.+))? -->\n)?"
    r"(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<text>(?:.*\n)*?) *(?P=fence)$",
    re.MULTILINE,
)

# All that an example finds on PATH, beside Tumble and Python. So one that wants sudo, pip or docker fails.
TOOLS = "cat cmp cp grep grpc_python_plugin head ls mkdir mv openssl protoc sed sleep tail which"

# The manual's names for a server and its data folder, for which the test puts its own.
SERVER = re.compile(r"\b(?:127\.0\.0\.1|0\.0\.0\.0|farm):50051\b")
DATA_FOLDER = "/var/lib/tumble"
ELSEWHERE = re.compile(
    r"""\w+://\S*
      | \b (?: (?!rsa:) [A-Za-z][\w.-]* | \d+(?:\.\d+){3} ) : \d{2,5} (?![\d.]) | \]:\d+
      | (?<![^\s=>(]) ["']? (?: ~/ | /(?!dev/null)[a-z] ) \S*""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    mark: str | None = None
    detail: str | None = None


def blocks_of(page: str) -> Iterator[Block]:
    for found in FENCE.finditer(page):
        text = re.sub(f"(?m)^{found['indent']}", "", found["text"])
        line = page.count("\n", 0, found.start("fence")) + 1
        yield Block(line, found["language"], text, found["mark"], found["detail"])


def examples_of(page: str) -> list[Block]:
    """The blocks that run. Python blocks in a row are one program, which keeps the page's line numbers."""
    examples: list[Block] = []
    for block in blocks_of(page):
        if block.mark == "not run":
            assert block.detail, f"line {block.line}: say why it is not run"
            assert [test for test in re.findall(r"tests/\S+\.py", block.detail) if not (ROOT / test).exists()] == []
        elif (block.language, block.mark) == ("python", None):
            goes_on = examples and (examples[-1].language, examples[-1].mark) == ("python", None)
            first = examples.pop() if goes_on else replace(block, text="")
            examples.append(replace(first, text=first.text + "\n" * (block.line - first.text.count("\n")) + block.text))
        else:
            examples.append(block)
    return examples


def command_for(block: Block, folder: Path, address: str) -> str:
    """Writes the block's file, if it needs one, and gives the shell code that runs it."""

    def save(text: str) -> str:
        name = f".line-{block.line}.{block.language}"
        (folder / name).write_text(text)
        return name

    def confined(code: str) -> str:
        code = code.replace(DATA_FOLDER, "data-folder")
        strays = ELSEWHERE.findall(SERVER.sub("", code))
        assert not strays, f"line {block.line}: {strays} is outside the test; change it, or mark the block `not run`"
        return SERVER.sub(address, code)

    match block.mark, block.language:
        case None, "sh":
            return confined(block.text)
        case None, "python":
            return f"python3 {save(confined(block.text))}"
        case None, "json" | "txtpb":
            return f"tumble validate {save(block.text)}"
        case "within", "json" | "txtpb":
            assert "HERE" in block.detail, f"line {block.line}: say where in the scene it goes, with HERE"
            return f"tumble validate {save(block.detail.replace('HERE', block.text))}"
        case "file", "json" | "txtpb":
            return f"cp {save(block.text)} {block.detail}\ntumble validate {block.detail}"
        case "file", "python":
            return f"cp {save(confined(block.text))} {block.detail}"
        case "output", _:
            return ""
        case None, "cpp":
            run = f"tumble::Status Run() {{\n{confined(block.text)}return {{}};\n}}\n"
            source = save(
                f"#include <cstdio>\n#include <tumble/simulation.h>\n{run}int main() {{ return !Run().ok(); }}"
            )
            library = TUMBLE.parent.parent / "lib"
            flags = [f"-I{ROOT}/solver/include", f"-L{library}", f"-Wl,-rpath,{library}", "-ltumble_solver"]
            return f"PATH={shlex.quote(os.environ['PATH'])} c++ -std=c++20 {source} {shlex.join(flags)}\n./a.out"
    raise AssertionError(f"line {block.line}: this block cannot be run; see docs/internals/contributing.md")


def write_props(folder: Path) -> None:
    """What the manual takes the reader to have: parts of a built checkout, the README's scene, and some assets."""
    for part in ("examples", "proto/tumble", "client/blender/tumble_blender"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "build").mkdir()
    (folder / "build/bin").symlink_to(TUMBLE.parent)

    (shot,) = (block.text for block in blocks_of(README.read_text()) if block.detail == "shot.json")
    (folder / "shots").mkdir()
    for name in ("shot.json", "shots/sh010.json", "shots/sh020.json"):
        (folder / name).write_text(shot)

    stage = Gltf()
    stage.node("Floor", [0, -0.5, 0], mesh=stage.mesh(), scale=[10, 1, 10])
    stage.node("Rock", [0, 1, 0], mesh=0)
    stage.save(folder / "set.glb")

    cat = Gltf()
    hips = cat.node("hips")
    tail = cat.node("tail.0", [-1, 0, 0], hips)
    cat.add("skins", {"name": "cat", "joints": [hips, tail, cat.node("tail.1", [-1, 0, 0], tail)]})
    cat.animate(hips, "translation", {0: [0, 0, 0], 0.2: [0, 0, 1]})
    cat.save(folder / "cat.glb")


@pytest.fixture(scope="module")
def environment(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    programs, packages = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("packages")
    for program in (TUMBLE, TUMBLE_SERVER, *(Path(shutil.which(tool) or tool) for tool in TOOLS.split())):
        (programs / program.name).symlink_to(program)
    (programs / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (programs / "python3").chmod(0o755)
    shutil.copytree(ROOT / "client/python/src/tumble", packages / "tumble", ignore=shutil.ignore_patterns("v1"))
    shutil.copytree(Path(scene_pb2.__file__).parent, packages / "tumble/v1")
    kept = {name: value for name, value in os.environ.items() if name in ("LD_LIBRARY_PATH", "TUMBLE_USD_PYTHON")}
    for name, prefix in (("usdchecker", ""), ("usdrecord", f"xvfb-run -a {OPENUSD}/python ")):
        tools = shlex.quote(os.environ["PATH"])
        (programs / name).write_text(f'#!/bin/sh\nPATH={tools} exec {prefix}{OPENUSD / name} "$@"\n')
        (programs / name).chmod(0o755)
    return {**kept, "PATH": str(programs), "PYTHONPATH": str(packages), "LC_ALL": "C.UTF-8"}


@pytest.fixture
def address() -> Iterator[str]:
    """Stays bound, so that no other test is given the port. A server may still listen there, since this does not."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def run_script(script: str, folder: Path, variables: dict[str, str]) -> tuple[str, str]:
    """Gives its standard output and standard error. Whatever it starts in the background ends with it."""
    script = f"set -euo pipefail\ntrap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n{script}"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [shutil.which("bash"), "--norc", "-c", script]
    with subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True, **pipes) as shell:
        try:
            out, errors = shell.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            out = None
        finally:
            if shell.returncode is None:
                os.killpg(shell.pid, signal.SIGKILL)
        if out is None:
            out, errors = shell.communicate()
    assert shell.returncode == 0, f"exit status {shell.returncode}:\n{errors[-4000:]}"
    return out, errors


def without_figures(text: str) -> set[str]:
    """Its lines, less what a new solver revision or another run may change: checksums, ids, numbers and padding."""
    return {" ".join(re.sub(r"\b[0-9a-f]{16,}\b|\d+", "0", line).split()) for line in text.splitlines()} - {""}


def run_page(page: str, folder: Path, environment: dict[str, str], address: str) -> None:
    """Runs the blocks in order in one shell, as a reader would paste them."""
    examples = examples_of(page)
    if not examples:
        return
    write_props(folder)
    script = "".join(f"echo '--- line {b.line}' >&2\n{command_for(b, folder, address)}\n" for b in examples)
    code = "".join(block.text for block in examples if block.language in ("sh", "python"))
    if SERVER.search(code) and "tumble-server" not in code:
        script = f"tumble-server &\nuntil tumble health --server {address} >&2; do sleep 0.05; done\n{script}"
    variables = environment | {"HOME": str(folder), "TMPDIR": str(folder), "TUMBLE_SERVER_LISTEN": address}
    if "protoc " in code:
        del variables["PYTHONPATH"]  # The package would hide the messages that the page generates.
    out, errors = run_script(script, folder, variables)

    printed = iter(out.splitlines())
    for promised in re.findall(r"print\(.*\)  # (.*)", code):
        assert promised in printed, f"nothing printed {promised!r} in its turn:\n{out}"
    for block in examples:
        if block.mark == "output":
            missing = without_figures(block.text) - without_figures(f"{out}\n{errors}")
            assert not missing, f"line {block.line}: nothing printed {missing}:\n{out}{errors}"


@each_page
def test_the_examples_run(page: Path, tmp_path: Path, environment: dict[str, str], address: str) -> None:
    if page.name == "usd.md" and not OPENUSD.exists():
        pytest.skip("needs OpenUSD")
    run_page(page.read_text(), tmp_path, environment, address)
    if page == ROOT / "docs/guides/usd.md":
        rendered, shown = (
            Image.open(path).convert("RGB") for path in (tmp_path / "frame.1022.png", page.parent / "../images/usd.png")
        )
        # The pieces fall otherwise with each solver revision, but the textures give the picture its colours.
        assert ImageStat.Stat(rendered.convert("HSV")).mean[1] == pytest.approx(
            ImageStat.Stat(shown.convert("HSV")).mean[1], rel=0.2
        )


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("```yaml\na: 1\n```", "cannot be run"),
        ("<!-- skip -->\n```sh\ntrue\n```", "cannot be run"),
        ("<!-- not run -->\n```sh\ntrue\n```", "say why"),
        ("- An item:\n\n  ```sh\n  false\n  true\n  ```", "exit status 1"),
        ("```sh\nuname\n```", "command not found"),
        ('```json\n{"bodies": [{"id": "shapeless"}]}\n```', "exit status 2"),
        ("```python\nprint(1)  # 2\n```", "nothing printed"),
        ("```sh\necho one\n```\n<!-- output -->\n```\ntwo\n```", "nothing printed"),
        ("```sh\necho sim01:50051\n```", "outside the test"),
        ("```sh\necho 127.0.0.1:9464\n```", "outside the test"),
        ("```sh\necho /opt/tumble\n```", "outside the test"),
    ],
)
def test_a_bad_example_fails(page: str, words: str, tmp_path: Path, environment: dict[str, str], address: str) -> None:
    with pytest.raises(AssertionError, match=words):
        run_page(page, tmp_path, environment, address)


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_resolve(page: Path) -> None:
    def resolves(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    prose = prose_of(page)
    assert "```" not in prose, "a block is not closed"
    links = re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose))
    assert [link for link in links if "://" not in link and not resolves(link)] == []


def test_the_readme_lists_every_page_and_example() -> None:
    listed = re.findall(r"^\| (?:\[.*?\]\(docs/|`)([\w./-]+)[)`] \|", README.read_text(), re.MULTILINE)
    pages = {str(page.relative_to(ROOT / "docs")) for page in PAGES[1:]}
    examples = {path.name for path in (ROOT / "examples").iterdir()}
    assert (pages | examples) - set(listed) == set()


def test_every_command_and_flag_is_documented() -> None:
    def help_of(*command: object) -> str:
        return subprocess.check_output([*map(str, command), "--help"], text=True, timeout=PATIENCE)

    def flags_in(text: str) -> set[str]:
        return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))

    commands = re.findall(r"^  (\w+)", help_of(TUMBLE).split("Subcommands:")[1].split("\n\n")[0], re.MULTILINE)
    assert "bake" in commands
    slurm = (sys.executable, ROOT / "deploy/slurm/tumble-slurm")
    programs = [[TUMBLE], [TUMBLE_SERVER], *([TUMBLE, command] for command in commands)]
    programs += [[*slurm, recipe] for recipe in ("batch", "render", "workers")]
    manual = "".join(page.read_text() for page in PAGES[1:])
    assert [command for command in commands if f"tumble {command}" not in manual] == []
    assert flags_in("".join(help_of(*program) for program in programs)) - flags_in(manual) == set()
