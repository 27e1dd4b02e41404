"""Reads USD stages and writes binary layers for `tumble`. It imports only `pxr` and the standard library."""
