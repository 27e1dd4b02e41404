"""Writes a compilation database in which each folder's sources are one file, for clang-tidy.

Most of its time goes into the same library headers, so it runs several times faster on these. The price is that the
sources of a folder must not use one private name for two things.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

ONLY_GCC = re.compile(r" (-m(move|store)-max|--param=[A-Za-z-]+)=\d+| -Winvalid-pch| -include \S*cmake_pch\S*")


def must_stand_alone(source: Path) -> bool:
    """Highway includes a kernel into itself, and a header-only library's switch must precede its first use."""
    return re.search(r"^#define |^#undef ", source.read_text(), re.MULTILINE) is not None


def sources_of(compiled: Path) -> list[Path]:
    """CMake's own unity files hold a few sources each."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'#include "(.+)"', compiled.read_text())]


def main(build: Path, output: Path) -> None:
    batches = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags = ONLY_GCC.sub("", entry["command"].partition(" -o ")[0])
        for source in sources_of(Path(entry["file"])):
            if not source.is_relative_to(build.resolve()):
                batches[source if must_stand_alone(source) else source.parent, flags].append(source)

    output.mkdir(exist_ok=True)
    entries = []
    for number, ((_, flags), sources) in enumerate(sorted(batches.items(), key=lambda batch: -len(batch[1]))):
        # The static analyser looks into included sources only from a file with this name.
        path = output.resolve() / f"UnifiedSource{number}.cc" if len(sources) > 1 else sources[0]
        if len(sources) > 1:
            path.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
        entries.append({"directory": str(build.resolve()), "file": str(path), "command": f"{flags} -c {path}"})
        print(path)
    (output / "compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
