"""Answers one request of `tumble`."""

import json
import os
import socket
import sys
from array import array
from typing import Any

from pxr import Tf

from tumble_usd.crate import write_crate
from tumble_usd.describe import describe
from tumble_usd.errors import BadInputError, cause_of
from tumble_usd.scene import read_scene

_FAILED = 1
_BAD_INPUT = 2


def answer() -> int:
    """Returns the exit status. Standard input carries both directions, since plug-ins print to standard output."""
    with socket.socket(fileno=os.dup(0)) as connection, connection.makefile("rwb") as channel:
        request = json.loads(channel.readline())
        # JSON cannot hold a file name that is not UTF-8, so paths are arguments.
        command, path = sys.argv[1:]
        try:
            if command == "read":
                channel.writelines(_line(part) for part in read_scene(path, request))
            elif command == "describe":
                channel.write(_line(describe(path, request)))
            else:
                write_crate(channel, path)
        except (BadInputError, Tf.ErrorException, OSError) as error:
            print(f"\n{cause_of(error)}", file=sys.stderr)
            return _FAILED if command == "crate" else _BAD_INPUT
    return 0


def _line(value: Any) -> bytes:
    try:
        return json.dumps(value, allow_nan=False, separators=(",", ":"), default=array.tolist).encode() + b"\n"
    except ValueError:
        raise BadInputError("has a physics attribute or a primvar that is not a finite number") from None
