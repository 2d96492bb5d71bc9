"""The report's headline numbers and tables, as text."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from ..io.styles import label
from ..measure.region import Figures
from ..results.result import Result
from .words import KINDS, MISSING, SAMPLINGS, amount, phrase

MOST_TILES, MOST_ROWS = 6, 10
Rows: TypeAlias = tuple[tuple[str, str], ...]  # a name and a key; {u} is the unit of length within a frame
RANGE = (
    ("First frame", "first"), ("Last frame", "last"), ("Frames measured", "frames_measured"),
    ("Length analysed", "length_analysed_mm"), ("Traced or accepted", "traced_or_accepted_pct"),
)  # fmt: skip
STRUCTURE = (
    ("Smallest area", "min_area_{u}2"), ("Mean area", "mean_area_{u}2"), ("Largest area", "max_area_{u}2"),
    ("Shortest diameter", "min_diameter_{u}"), ("Longest diameter", "max_diameter_{u}"),
    ("Mean eccentricity", "mean_eccentricity"), ("Length", "length_mm"), ("Volume", "volume_mm3"),
    ("Volume as whole slices", "slab_volume_mm3"), ("Surface area", "surface_area_mm2"),
    ("Strain", "strain_pct"), ("Fractional area change", "fractional_area_change_pct"),
    ("Pulse pressure", "pulse_pressure_mmhg"), ("Distensibility", "distensibility_per_1000_mmhg"),
    ("Compliance", "compliance_{u}2_per_mmhg"), ("Regional compliance", "regional_compliance_ul_per_mmhg"),
)  # fmt: skip
PARTS = {
    "plaque": ("Plaque and media", (
        ("Mean area", "mean_area_{u}2"), ("Greatest burden", "max_burden_pct"),
        ("Least thickness", "min_thickness_{u}"), ("Greatest thickness", "max_thickness_{u}"),
        ("Mean eccentricity", "mean_eccentricity"), ("Length", "length_mm"), ("Volume", "volume_mm3"),
        ("Percent atheroma volume", "percent_atheroma_volume"),
        ("Total atheroma volume", "total_atheroma_volume_mm3"),
        ("Normalised atheroma volume", "normalised_atheroma_volume_mm3"),
    )),
    "stenosis": ("At the narrowest lumen", (
        ("Frame", "frame"), ("Lumen area", "min_lumen_area_{u}2"), ("EEM area", "eem_area_{u}2"),
        ("Plaque burden", "plaque_burden_pct"), ("Reference lumen area", "reference_lumen_area_{u}2"),
        ("Area stenosis", "area_stenosis_pct"), ("Remodelling index", "remodelling_index"),
    )),
    "stent": ("Stented segment", (
        ("Minimum stent area", "min_stent_area_{u}2"), ("Reference lumen area", "reference_lumen_area_{u}2"),
        ("Expansion", "expansion_pct"), ("Mean neointima", "mean_neointima_area_{u}2"),
        ("Neointima volume", "neointima_volume_mm3"), ("Neointima, of the stent", "neointima_pct"),
        ("Greatest malapposition", "max_malapposition_area_{u}2"),
    )),
}  # fmt: skip
LESION = (
    ("Length", "length_mm"), ("Narrowest frame", "frame"), ("Minimum lumen", "min_lumen_area_{u}2"),
    ("Greatest burden", "max_burden_pct"), ("Area stenosis", "area_stenosis_pct"),
    ("Remodelling", "remodelling_index"), ("Plaque volume", "volume_mm3"),
)  # fmt: skip


class Tile(NamedTuple):
    name: str
    value: str
    unit: str
    detail: str


def headline(summary: Figures) -> list[Tile]:
    return [tile for tile in _tiles(summary) if tile.value != MISSING][:MOST_TILES]


def _tile(name: str, figures: Figures, key: str, detail: str = "") -> Tile:
    if key.endswith("_mm3") and (figures[key] or 0) >= 10_000:
        return Tile(name, amount(figures[key] / 1000, key)[0], "ml", detail)
    if key == "surface_area_mm2" and (figures[key] or 0) >= 10_000:
        return Tile(name, amount(figures[key] / 100, key)[0], "cm²", detail)
    return Tile(name, *amount(figures[key], key), detail)


def _tiles(summary: Figures) -> Iterator[Tile]:
    """By falling importance."""
    whole, area = summary["whole"], f"area_{summary['unit']}2"
    site, plaque, stent = whole["stenosis"], whole["plaque"], whole["stent"]
    if site:
        yield _tile("Minimum lumen area", site, f"min_lumen_{area}", f"at frame {site['frame']}")
    if stent:
        yield _tile("Minimum stent area", stent, f"min_stent_{area}", f"at frame {stent['frame']}")
        yield _tile(
            "Stent expansion", stent, "expansion_pct", f"of {phrase(stent, f'reference_lumen_{area}')}"
        )
    if plaque:
        yield _tile(
            "Greatest plaque burden", plaque, "max_burden_pct", f"at frame {plaque['max_burden_frame']}"
        )
    if site:
        reference = f"{site['reference']} reference {phrase(site, f'reference_lumen_{area}')}"
        yield _tile("Area stenosis", site, "area_stenosis_pct", reference)
    if plaque:
        frames = f"over {plaque['frames_measured']:,} frames"
        yield _tile("Percent atheroma volume", plaque, "percent_atheroma_volume", frames)
        yield _tile("Plaque volume", plaque, "volume_mm3", f"over {plaque['length_mm'] or 0:.1f} mm")
    if (gating := summary["gating"]) and gating["frames_per_beat"]:
        source = "from the R waves" if gating["source"] == "r_waves" else "from the images"
        if gating["heart_rate_per_min"]:
            yield _tile("Heart rate", gating, "heart_rate_per_min", source)
        else:
            yield Tile("Heartbeat", f"{gating['frames_per_beat']:.1f}", "frames", source)
    if site:
        yield _tile("Remodelling index", site, "remodelling_index", "at the narrowest lumen")
    rows = [_structure_tiles(label(name), own, summary) for name, own in whole["structures"].items() if own]
    for tiles in zip(*rows, strict=True):
        yield from tiles


def _structure_tiles(name: str, own: Figures, summary: Figures) -> list[Tile]:
    unit, frame = summary["unit"], KINDS[summary["kind"]].frame
    largest, smallest = (f"{name}, {frame} {own[f'{end}_area_frame']}" for end in ("max", "min"))
    wanted = (
        ("Volume", "volume_mm3", name),
        ("Surface area", "surface_area_mm2", name),
        ("Strain", "strain_pct", name),
        ("Distensibility", "distensibility_per_1000_mmhg", name),
        ("Compliance", f"compliance_{unit}2_per_mmhg", name),
        ("Largest area", f"max_area_{unit}2", largest),
        ("Length", "length_mm", name),
        ("Smallest area", f"min_area_{unit}2", smallest),
        ("Longest diameter", f"max_diameter_{unit}", name),
        ("Fractional area change", "fractional_area_change_pct", name),
        ("Mean area", f"mean_area_{unit}2", name),
    )
    return [_tile(title, own, key, detail) for title, key, detail in wanted if key in own]


def measurements(summary: Figures) -> dict[str, Any]:
    """Groups of rows, with a column for the whole, for each other sampling and for each segment."""
    whole, others = summary["whole"], summary["other_samplings"]
    regions = [whole, *others.values(), *summary["segments"]]
    names = {"frame": "All frames", "mm": "Each mm", "gated": "Gated"}
    headers = [names[own] for own in (whole["sampling"], *others)] if others else ["Whole"]
    groups: list[tuple[str, Rows, list[Any]]] = [("Range", RANGE, regions)]
    groups += [
        (label(name), STRUCTURE, [own["structures"][name] for own in regions]) for name in whole["structures"]
    ]
    groups += [(title, rows, [own[part] for own in regions]) for part, (title, rows) in PARTS.items()]
    filled = [(title, _rows(rows, columns, summary["unit"])) for title, rows, columns in groups]
    return {
        "headers": [*headers, *(own["name"] for own in summary["segments"])],
        "groups": [(title, rows) for title, rows in filled if rows],
    }


def _rows(rows: Rows, columns: list[Figures | None], unit: str) -> list[tuple]:
    """Each row that has a value, as its name, its unit and its cells."""
    found = []
    for name, pattern in rows:
        key = pattern.format(u=unit)
        cells, units = zip(*(amount((own or {}).get(key), key) for own in columns), strict=True)
        if any(cell != MISSING for cell in cells):
            found.append((name, units[0], cells))
    return found


def longest(runs: list[Figures]) -> list[Figures]:
    """As many as a table shows, in their order along the sequence."""
    return sorted(
        sorted(runs, key=lambda own: own["first"] - own["last"])[:MOST_ROWS], key=lambda own: own["first"]
    )


def lesions(summary: Figures) -> dict[str, Any] | None:
    if not summary["whole"]["plaque"] or summary["kind"] == "cine":
        return None
    numbered = [own | {"number": number} for number, own in enumerate(summary["whole"]["lesions"], 1)]
    shown = longest(numbered)
    columns = (
        _rows(LESION, [own["plaque"] | own["stenosis"] for own in shown], summary["unit"]) if shown else []
    )
    marks = {"burden_70_pct_or_more": "burden ≥ 70 %", "lumen_4_mm2_or_less": "lumen ≤ 4 mm²"}
    return {
        "count": len(numbered),
        "headers": [(name, unit) for name, unit, _ in columns],
        "rows": [
            (
                own,
                [cells[row] for *_, cells in columns],
                [text for key, text in marks.items() if own[key]],
            )
            for row, own in enumerate(shown)
        ],
    }


def settings(result: Result, summary: Figures) -> list[tuple[str, str]]:
    calibration, source, disc = result.calibration, result.source, result.settings.catheter
    analysis, gating = result.decisions.analysis, summary["gating"]
    beat = gating and gating["beat_found"]
    rows = {
        "Input": f"{source.frames:,} frames of {source.width} × {source.height}",
        "Fingerprint": source.fingerprint[:12],
        "Pixel size": "{:.4g} × {:.4g} mm".format(*calibration.pixel_mm)
        if calibration.pixel_mm
        else "unknown",
        "Frame rate": calibration.fps and f"{calibration.fps:.4g} a second",
        "Pullback rate": calibration.pullback_mm_s and f"{calibration.pullback_mm_s:.4g} mm/s",
        "Between frames": calibration.frame_mm and f"{calibration.frame_mm:.4g} mm",
        "Method": f"{result.settings.method}, random seed {result.settings.random_seed}",
        "Catheter": disc and f"({disc.x:.1f}, {disc.y:.1f}) px",
        "Contours": ", ".join(f"{count:,} {origin}" for origin, count in summary["whole"]["origins"].items()),
        "Sampling": SAMPLINGS[summary["whole"]["sampling"]],
        "Gating": gating
        and (f"{len(gating['end_diastolic_frames'])} end-diastolic frames" if beat else "no beat"),
        "Pulse pressure": analysis.pulse_pressure_mmhg
        and f"{analysis.pulse_pressure_mmhg:g} mmHg, {analysis.pressure_site or 'site not stated'}",
        "Tracked by": f"stdsnake-gpu {result.version}, {result.backend} back end",
        "Measured by": f"stdsnake-gpu {summary['version']}",
    }
    return [(name, str(value)) for name, value in rows.items() if value]
