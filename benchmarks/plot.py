"""The picture on the page of figures."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from .page import number

OURS, OTHERS = "#0b6fb8", "#a3abb3"
PLAIN = FuncFormatter(lambda value, place: f"{value:,g}")


def draw(rows, path):
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    peers, growth = figure.subplots(1, 2, width_ratios=(3, 2))
    _peers(peers, [row for row in rows if row["test"] == "test_peers"])
    _growth(growth, [row for row in rows if row["test"] == "test_length"])
    for axes in peers, growth:
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_formatter(PLAIN)
        axes.minorticks_off()
    figure.savefig(path, dpi=100, metadata={"Software": None})


def _peers(axes, rows):
    labels = [row["label"] for row in rows]
    times = [row["figures"]["ms a frame"] for row in rows]
    workloads = [label.split(", ")[0] for label in labels]
    places = [place + len(set(workloads[: place + 1])) / 2 for place in range(len(rows))]
    colours = [OURS if "stdsnake" in label else OTHERS for label in labels]
    bars = axes.barh(places, times, color=colours, tick_label=labels, log=True)
    axes.bar_label(bars, [f"{number(row['figures']['error px'])} px" for row in rows], padding=3, size=9)
    axes.set(xlabel="ms a frame, with the error", xlim=(min(times) / 3, max(times) * 5))
    axes.invert_yaxis()


def _growth(axes, rows):
    for method, colour in ("polar", OURS), ("ribbon", "#d9730d"):
        figures = [row["figures"] for row in rows if row["label"].startswith(method)]
        frames, seconds = [f["ms"] / f["ms a frame"] for f in figures], [f["ms"] / 1000 for f in figures]
        axes.loglog(frames, seconds, "o-", color=colour, label=method)
    axes.set(xlabel="frames", ylabel="seconds")
    axes.yaxis.set_major_formatter(PLAIN)
    axes.legend(frameon=False)
