"""Reads a Blender scene into a Tumble scene."""
