class BenchError(Exception):
    """Ends the benchmark with a message instead of a traceback."""
