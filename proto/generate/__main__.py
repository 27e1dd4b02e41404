"""Generates code from the descriptions of the scene's fields: python3 proto/generate LANGUAGE OUTPUT [PROTOC...]"""

import sys
from pathlib import Path

from cpp_fields import write_header
from model import read_model
from python_classes import write_module

language, output, *protoc = sys.argv[1:]
write = {"cpp": write_header, "python": write_module}[language]
Path(output).write_text(write(read_model(protoc or ["protoc"])), "utf-8")
