"""One module for each mode of scripts/bench."""
