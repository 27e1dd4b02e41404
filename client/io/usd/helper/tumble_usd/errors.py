"""Errors that are the fault of the stage or of a flag."""

import re

from pxr import Tf

_MAX_LENGTH = 600  # OpenUSD quotes the line that it cannot parse, which can hold a whole mesh.


class BadInputError(Exception):
    """Its message names the cause, and does not repeat the file's name."""


def cause_of(error: object) -> str:
    """One line, without the places in OpenUSD's source that its errors have."""
    text = error.args[0].commentary if isinstance(error, Tf.ErrorException) else str(error)
    line = " ".join(re.sub(r"\(instantiating stage.*|@anon:[^@]*@| matching PXR_INTERNAL\S*", "", text).split())
    return line if len(line) <= _MAX_LENGTH else f"{line[: _MAX_LENGTH // 2]} ... {line[-_MAX_LENGTH // 2 :]}"
