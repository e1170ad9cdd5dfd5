#!/usr/bin/env python3
"""Stock levels for a small shop."""

import functools
from dataclasses import dataclass

# Below this, an item is ordered again.
REORDER_LEVEL = 5
DEFAULTS: dict[str, int] = {
    "shelf": 1,
}
type Sku = str

HELP = """
# not a comment"""
def usage(): return HELP


@dataclass(frozen=True)
class Item:
    """One line of stock."""

    sku: Sku
    count: int = 0  # on the shelf

    @property
    def low(self) -> bool:
        return self.count < REORDER_LEVEL

    @low.setter
    def low(self, value):
        raise AttributeError("low")
        # never reached

    # Kept apart from the fields.
    class Meta:
        # Newest first.
        ordering = ["-added"]

# Cached, since the supplier is slow.
@functools.lru_cache(
    maxsize=128,
)
# The order of these matters.
@retry
async def fetch_price(
    sku: Sku,
    currency: str = "EUR",
) -> float:
    def parse(body):
        return float(body)

    total = parse(await get(sku))
    return total


try:
    from fast import checksum
except ImportError:
    def checksum(data):
        return sum(data) % 251

if __name__ == "__main__":
    result = usage()
