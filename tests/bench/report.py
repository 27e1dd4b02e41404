"""Prints Markdown tables one row at a time, since a row may take minutes to measure."""

from bench.turns import Result

TIMED = "Seconds in the solver, with the error in mm in brackets."


def table(caption: str, *headings: str) -> None:
    print(f"\n{caption}\n")
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def timed(result: Result) -> str:
    return f"{result.solve_seconds:.3f} ({millimetres(result.error)})"


def millimetres(metres: float) -> str:
    return f"{1000 * metres:z.2f}"


def ratio(value: float) -> str:
    return f"{value:.2f}"
