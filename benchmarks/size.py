"""Measure what mmsp and its peers install, each in a throw-away virtual environment.

    python -m benchmarks.size [--contenders LIST] [--markdown]

Each contender gets what it needs to speak the four benchmarked wires. The figures are the bytes
of the installed files, without bytecode, and the number of distributions, both less those of an
empty environment. 1 MB is 2**20 bytes.
"""

import argparse
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from .contenders import CONTENDERS
from .options import names
from .report import markdown_table, text_table

REPOSITORY = Path(__file__).resolve().parent.parent
PEERS = Path(__file__).resolve().with_name("peers.txt")
REQUIREMENTS = {
    "floor": ["httpx"],
    "vendor-sdk": ["openai", "anthropic", "google-genai"],
    "reference": ["mmsp"],
    "litellm": ["litellm"],
    "any-llm": ["any-llm-sdk[openai,anthropic,gemini]"],
    "pydantic-ai": ["pydantic-ai-slim[openai,anthropic,google]"],
    "langchain": ["langchain-openai", "langchain-anthropic", "langchain-google-genai"],
}
PRODUCT_REQUIREMENTS = {"product": [str(REPOSITORY)], "product-fast": [f"{REPOSITORY}[fast]"]}
INSTALLABLE = [*REQUIREMENTS, *PRODUCT_REQUIREMENTS]


class Footprint(NamedTuple):
    size: int
    distributions: int


def footprint(folder: Path) -> Footprint:
    # Bytecode is left out: how much there is depends on the installer and on what has run.
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink() and path.suffix != ".pyc")
    return Footprint(sum(path.stat().st_size for path in files), len(installed(folder)))


def installed(folder: Path) -> dict[str, str]:
    found = metadata.distributions(path=[str(path) for path in folder.glob("lib/*/site-packages")])
    return {each.name.lower().replace("_", "-"): each.version for each in found}


def measure(name: str) -> list[str]:
    """The contender's cells: MB, distributions and versions."""
    # As constraints, the peers' pins hold here too. They would refuse the product, which shares the reference's name.
    requirements = PRODUCT_REQUIREMENTS.get(name) or ["--constraint", str(PEERS), *REQUIREMENTS[name]]
    with tempfile.TemporaryDirectory(prefix="mmsp-size-") as temporary:
        folder = Path(temporary)
        venv.create(folder, symlinks=True, with_pip=True)
        empty = footprint(folder)
        # Under -I, pip cannot take a package on PYTHONPATH or in the working directory as already installed.
        pip = [str(folder / "bin" / "python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        subprocess.run(
            [*pip, "install", "-q", "--no-compile", *requirements], check=True, capture_output=True, text=True
        )
        full, versions = footprint(folder), installed(folder)
    return [
        f"{(full.size - empty.size) / 2**20:.1f}",
        str(full.distributions - empty.distributions),
        ", ".join(f"{each} {versions.get(each, 'not installed')}" for each in CONTENDERS[name][1]),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.size", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--contenders", type=names(INSTALLABLE), metavar="LIST", help="comma-separated: " + ", ".join(INSTALLABLE))
    add("--markdown", action="store_true", help="print the table as Markdown")
    args = parser.parse_args()

    table, versions, status = [["installed", "MB", "distributions"]], [], 0
    for name in args.contenders or INSTALLABLE:
        print(f"installing {name}", file=sys.stderr, flush=True)
        try:
            *cells, version = measure(name)
            versions.append(f"{'- ' if args.markdown else ''}{name}: {version}")
        except subprocess.CalledProcessError as error:
            print(f"FAILED {name}: {(error.stderr or str(error))[-800:]}", file=sys.stderr)
            cells, status = ["failed", "failed"], 1
        table.append([name, *cells])
    print(markdown_table(table) if args.markdown else text_table(table), "", *versions, sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
