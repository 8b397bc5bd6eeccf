"""Options that `swim simulate` and `swim score` share."""

import argparse
from pathlib import Path
from pkgutil import resolve_name


def own_class(name: str) -> type:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot import {name} ({error})") from error


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="An .xlsx, .csv, .tsv, .jsonl or .parquet file.")
    add("--overwrite", action="store_true", help="Replace FILE if it exists.")
    add("--device", choices=["cpu", "cuda"], help="By default, a GPU if there is one.")
    add("--scorer-class", type=own_class, metavar="MODULE.CLASS", help="The verifier's class, if it is your own.")
