"""Writes a bake into the Blender scene, and takes it out again."""
