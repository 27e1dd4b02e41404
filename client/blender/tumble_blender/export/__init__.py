"""Converts a Blender scene to a Tumble scene in JSON form. `shot.read` is the entry point."""
