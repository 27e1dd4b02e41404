"""Plays baked instances with Geometry Nodes, in place of the instances that they came from."""
