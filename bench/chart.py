"""Draws frames/s from the JSON files of scan.py. Files of one machine and scan share a panel."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from harness import Record, figure
from matplotlib.figure import Figure
from peers import fastest

OURS = ("#0b62a4", "#b5d3ea")
THEIRS = ("#6b7280", "#d5d8dd")
STYLE = {"font.size": 10, "svg.fonttype": "none", "svg.hashsalt": "ringlet"}

Bars = dict[str, tuple[float, float] | None]


def bars_of(record: Record) -> Bars:
    """The rate over the whole scan and the steady one, unless the peer was absent or failed."""
    bars: Bars = {"Ringlet": (record["ringlet"]["rate"], record["ringlet"]["steady_rate"])}
    for results in record.get("peers", {}).values():
        if not results:
            continue
        name = results[0]["peer"] + (" *" if results[0]["easier"] else "")
        whole, steady = fastest(results, "rate"), fastest(results, "steady_rate")
        bars[name] = (whole["rate"], steady["steady_rate"]) if whole and steady else None
    return bars


def draw_panel(axes: Any, title: str, bars: Bars) -> None:
    names = sorted(bars, key=lambda name: bars[name] or (0, 0))
    longest = max(max(rates) for rates in bars.values() if rates)
    for row, name in enumerate(names):
        rates = bars[name]
        label = "no result"
        if rates:
            dark, light = OURS if name == "Ringlet" else THEIRS
            axes.barh(row, rates[1], 0.66, color=light)
            axes.barh(row, rates[0], 0.66, color=dark)
            label = f"{figure(rates[0])}  ({figure(rates[1])})"
        axes.text(max(rates or [0]) + 0.012 * longest, row, label, va="center")
    axes.set(xlim=(0, 1.28 * longest), ylim=(-0.6, len(names) - 0.4), xticks=[])
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="Ringlet's bar is from the first")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    flags = parser.parse_args()
    panels: dict[str, Bars] = {}
    for path in flags.results:
        record = json.loads(path.read_text())
        if record["wrong"]:
            parser.exit(1, f"{path}: the answers differed, so its times mean nothing\n")
        title = f"{record['machine']}\n{record['work']}"
        panels[title] = bars_of(record) | panels.get(title, {})

    note = "Frames/s with start-up; pale and in brackets, the steady rate."
    if any(name.endswith("*") for bars in panels.values() for name in bars):
        note += "  * Spared part of the work."
    heights = [len(bars) for bars in panels.values()]
    with matplotlib.rc_context(STYLE):
        size = (8, 0.3 * sum(heights) + 0.7 * len(panels) + 0.3)
        chart = Figure(figsize=size, layout="constrained")
        grid = chart.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, (title, bars) in zip(grid[:, 0], panels.items(), strict=True):
            draw_panel(axes, title, bars)
        chart.supxlabel(note, fontsize=9, color=THEIRS[0])
        chart.savefig(flags.output, dpi=110, metadata={"Date": None})


if __name__ == "__main__":
    main()
