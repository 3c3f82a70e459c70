"""The command line: `python -m benchmarks --help`."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from . import __doc__ as description
from .chart import as_svg
from .contenders import BASELINES, CONTENDERS, PRODUCTS
from .driver import measure
from .options import count, names
from .plan import WORKLOADS
from .report import as_markdown, as_text, failures
from .wires import Json

QUICK_CONTENDERS = ("floor", "vendor-sdk", "reference", *PRODUCTS)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--peers-python", default=os.environ.get("PEERS_PYTHON"), help="the peers' interpreter (or $PEERS_PYTHON)")
    add("--product-python", default=sys.executable, help="the product's interpreter (default: this one)")
    add("--baseline-python", help="an interpreter with another version of mmsp, to measure beside the product")
    add("--only", type=names(WORKLOADS), metavar="WORKLOADS", help="comma-separated: " + ", ".join(WORKLOADS))
    add("--contenders", type=names(CONTENDERS), metavar="LIST", help="comma-separated: " + ", ".join(CONTENDERS))
    add("--quick", action="store_true", help="shorter streams, fewer cases and contenders, no crowds")
    add("--samples", type=count, metavar="N", help="samples for each figure (default: 3 to 5); raise it for noise")
    add("--from-json", type=Path, metavar="FILE", help="render a run saved with --json instead of measuring")
    add("--chart", type=Path, metavar="FILE.svg", help="also draw the headline rows as a bar chart")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print every sample as JSON instead of the table")
    output.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    return parser


def load(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Json:
    if args.only or args.contenders or args.quick or args.samples:
        parser.error("--from-json renders the run as saved: drop --only, --contenders, --quick and --samples")
    try:
        saved = json.loads(args.from_json.read_bytes())
        return {key: saved[key] for key in ("quick", "versions", "rows")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {args.from_json} as a run saved with --json: {error}")


def run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Json:
    workloads = args.only or (WORKLOADS[:-2] if args.quick else WORKLOADS)
    usual = QUICK_CONTENDERS if args.quick else CONTENDERS
    interpreters = {}
    for name in args.contenders or [name for name in usual if args.baseline_python or name not in BASELINES]:
        kind = "baseline" if name in BASELINES else "product" if name in PRODUCTS else "peers"
        interpreters[name] = python = getattr(args, f"{kind}_python")
        if not python:
            parser.error(f"give --{kind}-python")
        if not shutil.which(python):
            parser.error(f"no interpreter at {python}")
    return measure(interpreters, workloads, quick=args.quick, samples=args.samples)


def main() -> int:
    parser = build_parser()
    args = parser.parse_args()
    report = load(parser, args) if args.from_json else run(parser, args)
    if args.json:
        print(json.dumps(report, indent=1))
    else:
        print(as_markdown(report) if args.markdown else as_text(report))
    if args.chart:  # last, so that a chart that cannot be drawn does not cost the measurements
        try:
            args.chart.write_text(as_svg(report), encoding="utf-8")
        except (OSError, ValueError) as error:
            sys.exit(f"--chart: {error}")
    return int(bool(failures(report)))


if __name__ == "__main__":
    sys.exit(main())
