"""Sets up the disk faults that disk_faults.cc injects, and reads its trace."""

import os

from harness import TUMBLE


def faulty(data, **settings):
    """Returns the environment for a program whose files are in `data`. Each setting becomes a FAULT_ variable."""
    settings = {"folder": data, "trace": f"{data}.trace", **settings}
    library = TUMBLE.parents[1] / "lib/libdisk_faults.so"
    return {**os.environ, "LD_PRELOAD": str(library), **{f"FAULT_{k.upper()}": str(v) for k, v in settings.items()}}


def trace(data):
    """Returns one line for each intercepted call so far, with paths relative to `data`."""
    return data.with_suffix(".trace").read_text().replace(str(data), "").splitlines()
