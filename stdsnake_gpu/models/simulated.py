"""Examples from the pullback simulator, which is all that the built-in models have seen."""

from typing import NamedTuple

import numpy as np

from ..phantoms.simulator import Place, draw_frame
from ..phantoms.simulator.artery import DIRECTIONS
from ..phantoms.simulator.display import exported
from .architecture import Architecture, Grid
from .examples import LABELLED_RAYS, Example
from .loss import FINDINGS_WEIGHT
from .unet import unet


class Design(NamedTuple):
    """Of a built-in model."""

    architecture: Architecture
    borders: tuple[str, ...]
    structures: tuple[str, ...]  # the borders that every frame has
    least_reach: float = 0.55  # of the rays that it is trained on, as a share of the field
    findings_weight: float = FINDINGS_WEIGHT  # in the loss


_FINDINGS = "branch", "guide", "aorta", "foreign"
DESIGNS = {
    "ivus": Design(
        unet(
            Grid(averages_pairs=True, standardises_gamma=True, reach_in_catheters=6, channels=((0,), (1, 2))),
            ("hidden", *_FINDINGS, "calcium", "attenuation", "stent", "strut"),
        ),
        borders=("catheter", "lumen", "eem", "stent", "calcium"),
        structures=("lumen", "eem"),
    ),
    "oct": Design(
        unet(
            Grid(averages_pairs=True, standardises_gamma=True, reach_in_catheters=7),
            ("hidden", "shadow", *_FINDINGS, "lipid", "calcium", "stent", "strut"),
            findings_level=0,  # a sector for each ray, which tells one strut from the next
        ),
        borders=("catheter", "lumen", "eem", "stent", "cap", "calcium", "calcium's back"),
        structures=("lumen",),
        least_reach=0.7,
        findings_weight=12,  # whether there is lipid is harder to learn than where its cap ends
    ),
}
# The share of each sort of example. The last four teach a model what it must not take for its pullbacks.
SORTS = {
    "vessel": 0.848, "guide catheter": 0.055, "aorta": 0.02,
    "off the catheter": 0.012, "other kind": 0.035, "clutter": 0.012, "plain shapes": 0.018,
}  # fmt: skip
SIZES_PX = 320, 384, 448
ALONE_SHARE = 0.2  # of the frames, which have no neighbours
CROPPED_SHARE, CUT_SHARE = 0.1, 0.025  # whose crop spares the vessel; and whose crop cuts it
CRAMPED_SHARE = 0.15  # of the frames, whose rays are not lengthened to reach past the vessel


def simulated_twins(
    kind: str, seed: int, architecture: Architecture, borders: tuple[str, ...]
) -> tuple[Example, Example]:
    """One scene, as the scanner shows it and as another program passes it on."""
    random = np.random.default_rng([seed, 1])
    first = _example(kind, seed, architecture, borders, random)
    frames = exported(first.frames, random)
    scale = frames.shape[1] / first.frames.shape[1]
    x, y = (np.array(first.centre) + 0.5) * scale - 0.5
    second = Example(frames, (x, y), first.reach_px * scale, first.radii * scale, first.findings)
    return _cropped(first, architecture, random), _cropped(second, architecture, random)


def _example(
    kind: str, seed: int, architecture: Architecture, borders: tuple[str, ...], random: np.random.Generator
) -> Example:
    size, sort = int(random.choice(SIZES_PX)), random.choice(list(SORTS), p=list(SORTS.values()))
    place: Place = sort if sort in ("guide catheter", "aorta") else "vessel"
    drawn_kind = kind if sort != "other kind" else next(other for other in DESIGNS if other != kind)
    n_neighbours = (architecture.grid.n_frames - 1) * (random.random() > ALONE_SHARE)
    images, artery, drawn_mm, seen = draw_frame(
        drawn_kind, seed, 0, size, frame=seed, place=place, n_neighbours=n_neighbours
    )
    px_a_mm, unknown = size / 2 / artery.field_mm, np.full(LABELLED_RAYS, np.nan)
    radii = {name: px_a_mm * mm for name, mm in drawn_mm.items()}
    if drawn_kind == "oct":  # between its struts, nothing shows where a stent runs
        radii["stent"] = np.where(seen["strut"] > 0, radii["stent"], np.nan)
    outermost = radii[DESIGNS[drawn_kind].structures[-1]].max() * (random.random() > CRAMPED_SHARE)
    least = random.uniform(DESIGNS[kind].least_reach, 1) * size / 2
    reach = float(np.clip(1.25 * outermost, least, 1.1 * size / 2))

    centre = np.full(2, (size - 1) / 2)
    if sort == "off the catheter":
        centre += random.choice([-1, 1], 2) * random.uniform(0.06, 0.3, 2) * size
    elif sort == "clutter":
        images = _clutter(random, size, [])[None]
    elif sort == "plain shapes":  # a start for learning borders that no scanner here draws
        images = _clutter(random, size, [radii[name] for name in DESIGNS[kind].structures])[None]
    if sort != "vessel":
        shown = DESIGNS[kind].structures if sort == "plain shapes" else ("catheter",) * (sort == place)
        radii, seen = {name: radii[name] for name in shown}, {}
    whole = {"guide": place == "guide catheter", "aorta": place == "aorta", "foreign": sort != place}
    seen |= {name: np.full(LABELLED_RAYS, holds) for name, holds in whole.items()}
    return Example(
        images, (centre[0], centre[1]), reach,
        np.array([radii.get(name, unknown) for name in borders], np.float32),
        np.array([seen.get(name, unknown) for name in architecture.findings], np.float32),
    )  # fmt: skip


def _cropped(example: Example, architecture: Architecture, random: np.random.Generator) -> Example:
    """Now and then, with its margins cut off. A border that is cut off with them is hidden."""
    if (lot := random.random()) > CROPPED_SHARE + CUT_SHARE or np.isnan(example.radii[:2]).any():
        return example
    size, (x, y) = example.frames.shape[1], example.centre
    kept = 1.6 * example.radii[0, 0] if lot < CUT_SHARE else np.nanmax(example.radii) + 4
    margins = random.uniform(0.5 * (lot < CUT_SHARE), 1, 4) * max(size / 2 - kept, 0)
    left, top, right, bottom = margins.astype(int)
    frames = example.frames[:, top : size - bottom, left : size - right].copy()
    findings = np.array(example.findings)
    if "hidden" in architecture.findings:
        eem = complex(x - left, y - top) + example.radii[2] * DIRECTIONS
        is_inside = (
            (eem.real >= 0) & (eem.real < frames.shape[2]) & (eem.imag >= 0) & (eem.imag < frames.shape[1])
        )
        findings[architecture.findings.index("hidden"), ~is_inside] = 1
    return example._replace(frames=frames, centre=(x - left, y - top), findings=findings)


def _clutter(random: np.random.Generator, size: int, borders: list[np.ndarray]) -> np.ndarray:
    """Blobs, discs and noise, as in a picture that no catheter took. The grey steps at each border."""
    from scipy import ndimage

    def blobs(least: int, most: int) -> np.ndarray:
        knots = int(random.integers(least, most + 1))
        return ndimage.zoom(random.normal(size=(knots, knots)), size / knots, order=1)

    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    image = random.uniform(0, 1) ** 2 * blobs(3, 30)
    for _ in range(random.integers(0, 2 if borders else 4)):
        image += random.normal(0, 1 if borders else 2) * (blobs(4, 24) > random.uniform(-0.5, 1))
    for _ in range(0 if borders else random.integers(0, 5)):
        left, top = random.normal(0, random.choice([0.02, 0.2]), 2) * size
        inside = np.hypot((x - left) * random.uniform(0.7, 1.4), y - top) < random.uniform(0.05, 0.45) * size
        image += random.normal(0, 3) * inside
    rays = np.arctan2(y, x) * (LABELLED_RAYS / (2 * np.pi))
    for radii in borders:
        edge = np.interp(rays, np.arange(LABELLED_RAYS), radii, period=LABELLED_RAYS)
        image += random.choice([-1, 1]) * random.uniform(1.5, 6) * np.clip(0.5 + edge - np.hypot(x, y), 0, 1)
    image = ndimage.gaussian_filter(image, random.uniform(0.3, 3))
    image += random.uniform(0.02, 1) ** 2 * blobs(size // 6, size)
    return (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
