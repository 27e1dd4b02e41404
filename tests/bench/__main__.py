import sys
from argparse import Namespace

from bench import arguments, machine, programs
from bench.engine import Engine
from bench.failure import BenchError


def run(options: Namespace) -> None:
    for load in getattr(options, "loads", []):
        load.scene(options.size, options.seed)  # Rejects a size that is too small before anything is built or run.
    tumble = Engine("Tumble", options.tumble or programs.build_tumble())
    print(machine.describe(tumble))
    threads = "" if options.mode in ("threads", "cores") else f" Threads: {options.threads}."
    print(f"Size: {options.size:g}. Seed: {options.seed}.{threads} Runs per median: {options.runs}.", flush=True)
    options.run(tumble, options)


if __name__ == "__main__":
    try:
        run(arguments.parse(sys.argv[1:]))
    except BenchError as error:
        sys.exit(f"scripts/bench: {error}")
    except KeyboardInterrupt:
        sys.exit("scripts/bench: interrupted")
