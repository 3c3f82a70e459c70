"""Read many documents at once into a dataclass, and add up the cost. Needs the `prices` extra.

Usage: python examples/extract.py MODEL FILE ...
"""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path

import mmsp

AT_ONCE = 8  # keep this within your rate limit


@dataclass
class Invoice:
    customer: str
    total: float


async def extract(model: str, file: Path, places: asyncio.Semaphore) -> mmsp.Stream:
    """Print the invoice in a file, or why there is none. One bad answer does not stop the others."""
    async with places:
        prompt = f"Give the customer and the total of this invoice as JSON.\n\n{file.read_text('utf-8')}"
        stream = mmsp.stream(model, prompt, {"output_schema": Invoice, "max_tokens": 2000})
        try:
            await stream.acollect()
            print(f"{file}: {stream.output}")
        except mmsp.MMSPError as error:
            print(f"{file}: {error}", file=sys.stderr)
        return stream


async def main(model: str, *files: str) -> None:
    places = asyncio.Semaphore(AT_ONCE)
    streams = await asyncio.gather(*(extract(model, Path(file), places) for file in files))
    costs = [cost for stream in streams if (cost := stream.cost) is not None]
    print(f"${sum(costs):.6f} for the {len(costs)} of {len(streams)} calls that have a price")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:])) if len(sys.argv) > 2 else sys.exit(__doc__)
