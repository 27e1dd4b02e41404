"""Merges layers of text into one binary layer, without holding it in memory."""

import os
import shutil
import tempfile
from io import BufferedRWPair

from pxr import Sdf

# Each save frees the values, but writes the table of all prims again.
_TEXT_PER_SAVE = 48 << 20


def write_crate(channel: BufferedRWPair, folder: str) -> None:
    """Reads layers, each after a line with its size in bytes, until a size of 0. Answers with the file."""
    with tempfile.TemporaryDirectory(prefix=".tumble-", suffix=".partial", dir=folder) as scratch:
        os.chdir(scratch)  # OpenUSD cannot take a path that is not UTF-8.
        layer = Sdf.Layer.CreateNew("bake.usdc")
        unsaved = 0
        while size := int(channel.readline()):
            part = Sdf.Layer.CreateAnonymous(".usda")
            part.ImportFromString(channel.read(size).decode())
            with Sdf.ChangeBlock():
                if layer.rootPrims:
                    _merge(part.pseudoRoot, layer.pseudoRoot)
                else:
                    layer.TransferContent(part)  # The first part has the layer's metadata.
            unsaved += size
            if unsaved > _TEXT_PER_SAVE:
                _save(layer)
                unsaved = 0
        _save(layer)
        with open("bake.usdc", "rb") as file:
            shutil.copyfileobj(file, channel)


def _save(layer: Sdf.Layer) -> None:
    if not layer.Save():
        raise OSError("OpenUSD could not save it")


def _merge(source: Sdf.PrimSpec, target: Sdf.PrimSpec) -> None:
    """A part opens with the prims and the time samples that the part before it left unfinished."""
    for child in (*source.properties, *source.nameChildren):
        known = target.layer.GetObjectAtPath(child.path)
        if not known:
            Sdf.CopySpec(source.layer, child.path, target.layer, child.path)
        elif isinstance(child, Sdf.PrimSpec):
            _merge(child, known)
        else:
            for time in source.layer.ListTimeSamplesForPath(child.path):
                target.layer.SetTimeSample(child.path, time, source.layer.QueryTimeSample(child.path, time))
