"""Tests of the benchmark itself. None asserts a time."""
