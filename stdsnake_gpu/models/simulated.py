"""Examples from the pullback simulator, which is all that the built-in models have seen."""

import numpy as np

from ..phantoms.simulator import Place, draw_frame
from .examples import LABELLED_RAYS, Example
from .unet import AORTA, BRANCH, FINDINGS, FOREIGN, GUIDE, SHADOW

BORDERS = {"ivus": ("catheter", "lumen", "eem"), "oct": ("catheter", "lumen")}


def simulated_example(kind: str, seed: int) -> Example:
    """Mostly a vessel; now and then the guide catheter, the aorta, or something else altogether."""
    random = np.random.default_rng([seed, 1])
    size, lot = int(random.choice([256, 320, 384] if kind == "ivus" else [320, 384])), random.random()
    place: Place = "guide catheter" if lot < 0.03 else "aorta" if lot < 0.05 else "vessel"
    is_foreign = lot > 0.96
    other_kind = "oct" if kind == "ivus" else "ivus"
    image, artery, shadow = draw_frame(
        other_kind if lot > 0.99 else kind, seed, 0, size, frame=seed, place=place
    )
    px_a_mm, centre = size / 2 / artery.field_mm, np.full(2, (size - 1) / 2)
    borders = np.full(LABELLED_RAYS, artery.catheter_mm), artery.lumen, artery.eem
    radii = np.array(borders[: len(BORDERS[kind])], np.float32) * px_a_mm
    reach = float(np.clip(1.45 * radii[-1].max(), random.uniform(0.55, 0.95) * size / 2, size / 2))
    findings = np.zeros((len(FINDINGS), LABELLED_RAYS), np.float32)
    findings[GUIDE], findings[AORTA], findings[FOREIGN] = (
        place == "guide catheter",
        place == "aorta",
        is_foreign,
    )
    findings[SHADOW], findings[BRANCH] = shadow, artery.branch_beams
    if place != "vessel" or is_foreign:
        radii[0 if is_foreign else 1 :] = findings[[SHADOW, BRANCH]] = np.nan
    if is_foreign and lot < 0.972:
        centre += (
            random.choice([-1, 1], 2) * random.uniform(0.06, 0.3, 2) * size
        )  # rays that miss the catheter
    elif is_foreign and lot <= 0.99:
        image = _clutter(random, size)
    return Example(image, (centre[0], centre[1]), reach, radii, findings)


def _clutter(random: np.random.Generator, size: int) -> np.ndarray:
    """Blobs, discs and noise, as in a picture that no catheter took."""
    from scipy import ndimage

    def blobs(knots: int | np.integer) -> np.ndarray:
        return ndimage.zoom(random.normal(size=(knots, knots)), size / knots, order=1)

    image, (y, x) = random.uniform(0, 1) * blobs(random.integers(3, 30)), np.mgrid[:size, :size] / size - 0.5
    for _ in range(random.integers(0, 4)):
        image += random.normal(0, 2) * (blobs(random.integers(4, 24)) > random.uniform(-0.5, 1))
    for _ in range(random.integers(0, 5)):
        left, top = random.normal(0, random.choice([0.02, 0.2]), 2)
        inside = np.hypot((x - left) * random.uniform(0.7, 1.4), y - top) < random.uniform(0.05, 0.45)
        image += random.normal(0, 3) * inside
    image = ndimage.gaussian_filter(image, random.uniform(0.3, 3))
    image += random.uniform(0.02, 1) ** 2 * blobs(size // random.integers(1, 6))
    return (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
