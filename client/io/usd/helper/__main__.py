"""Does for `tumble` all that needs OpenUSD, in a Python that has it. See client/io/usd/helper.h for the protocol."""

import importlib.util
import sys

if sys.argv[1] == "probe":
    sys.exit(sys.version_info < (3, 10) or importlib.util.find_spec("pxr") is None)

from tumble_usd.requests import answer

sys.exit(answer())
