"""Writes a bake into the Blender scene as keyframes, and restores the scene when the bake is cleared."""
