"""Draws the sweep's 8K cases: a line for each operation, with a dot for each format."""
from collections import defaultdict
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from timing import Row


def draw(rows: list[Row], title: str, path: Path) -> None:
    shares = defaultdict(list)
    for row in rows:
        if row.name.endswith(", 8K, 1, device, launch"):
            shares[row.name.split(",")[0].translate({ord("{"): None, ord("}"): None})].append(row.value)
    names = sorted(shares, key=lambda name: median(shares[name]), reverse=True)
    figure = Figure(figsize=(8, 1.2 + 0.24 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, [median(shares[name]) for name in names], color="#cfe0f0", label="median")
    axes.scatter([share for name in names for share in shares[name]],
                 [y for y, name in enumerate(names) for _ in shares[name]], s=9, color="#1f4e79", label="a format")
    axes.axvline(50, color="grey", linestyle="--", linewidth=0.8)
    axes.set(title=title, xlabel="% of the memory's copy rate, on 8K buffers", ylim=(-0.7, len(names) - 0.3))
    axes.legend(loc="upper right")
    figure.savefig(path, dpi=100)
