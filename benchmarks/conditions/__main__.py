"""Measure and rewrite tables of the docs: ``python -m benchmarks.conditions [TABLE ...]``."""

import argparse

from ..pages import write_table
from . import (
    blas,
    compiled,
    crowding,
    margins,
    memory,
    middling,
    overhead,
    settings,
    skew,
    small,
    start,
)

TABLES = {
    "middling": middling,
    "overhead": overhead,
    "compiled": compiled,
    "blas": blas,
    "crowding": crowding,
    "margins": margins,
    "skew": skew,
    "settings": settings,
    "small": small,
    "memory": memory,
    "start": start,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    for name in parser.parse_args().tables or TABLES:
        write_table("docs/results.md", name, TABLES[name].HEADER, list(TABLES[name].rows()))
