"""Generates src/tumble/v1 from the repository's .proto files. Run it before checking types.

The modules that a new protoc writes refuse to run on an older protobuf. So protoc supplies only the descriptors and the
type stubs, and this script writes the modules. A wheel then works with every protobuf from 3.21 on.
"""

import importlib.util
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PROTOS = PROJECT.parent.parent / "proto"
SOURCES = PROJECT / "src"
IN_SDIST = (PROJECT / "PKG-INFO").exists()  # An sdist already has the generated modules, and no .proto files.

MODULE = '''"""Generated from {source}."""

from google.protobuf import descriptor_pool as _descriptor_pool
from google.protobuf.internal import builder as _builder
{imports}

DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile({descriptor!r})
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
'''


def has_protoc() -> bool:
    """Whether PATH has a protoc that is new enough to write type stubs."""
    if not shutil.which("protoc"):
        return False
    return b"--pyi_out" in subprocess.run(["protoc", "--help"], capture_output=True, check=False).stdout


def requirements() -> list[str]:
    return [] if IN_SDIST or has_protoc() else ["grpcio-tools>=1.51"]


def find_protoc() -> list[str]:
    if has_protoc():
        return ["protoc"]
    if not importlib.util.find_spec("grpc_tools"):
        sys.exit("Building tumble needs protoc 3.21 or later on PATH, or else the package grpcio-tools.")
    return [sys.executable, "-m", "grpc_tools.protoc"]


def unwrap_descriptor(descriptor_set: bytes) -> bytes:
    """Strips the tag and the varint length from a FileDescriptorSet of one file, without needing protobuf."""
    length_end = next(at for at in itertools.count(1) if descriptor_set[at] < 0x80)
    return descriptor_set[length_end + 1 :]


def write_module(protoc: list[str], proto: Path, scratch: Path) -> None:
    source = proto.relative_to(PROTOS).as_posix()
    subprocess.run([*protoc, "-I.", f"-o{scratch}", f"--pyi_out={SOURCES}", source], cwd=PROTOS, check=True)
    imported = re.findall(r'^import "(.+)/(\w+)\.proto";', proto.read_text("utf-8"), re.MULTILINE)
    imports = "\n".join(f"from {folder.replace('/', '.')} import {name}_pb2 as _{name}" for folder, name in imported)
    text = MODULE.format(source=source, imports=imports, descriptor=unwrap_descriptor(scratch.read_bytes()))
    (SOURCES / source).with_name(f"{proto.stem}_pb2.py").write_text(text, "utf-8")


def generate() -> None:
    if IN_SDIST:
        return
    protos = sorted(PROTOS.glob("tumble/v1/*.proto"))
    if not protos:
        sys.exit(f"There are no .proto files in {PROTOS}. Build tumble in its repository, or from an sdist.")
    protoc = find_protoc()
    package = SOURCES / "tumble/v1"
    shutil.rmtree(package, ignore_errors=True)
    package.mkdir()
    (package / "__init__.py").write_text('"""The messages of the gRPC API."""\n')
    with tempfile.TemporaryDirectory() as folder:
        for proto in protos:
            write_module(protoc, proto, Path(folder, "descriptors"))
    generator = [sys.executable, "-B", str(PROTOS / "generate")]
    subprocess.run([*generator, "python", str(package / "scene_types.py"), *protoc], check=True)


if __name__ == "__main__":
    generate()
