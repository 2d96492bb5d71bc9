"""Struts and calcium, painted on the phantom pullback, with the truth that they were painted from."""

import numpy as np

from stdsnake_gpu import phantoms
from stdsnake_gpu.geometry import polygons


def vessel(count, size_px=256, seed=0):
    """Frames that may be painted on, the phantom, and each pixel's place as seen from the catheter."""
    phantom = phantoms.pullback(count, size_px, seed=seed)
    y, x = np.mgrid[:size_px, :size_px]
    return np.array(phantom.frames[:], np.float32), phantom, x + 1j * y - complex(*phantom.catheter[:2])


def stented(
    count, gaps_mm, *, neointima_mm=0, struts=10, width_mm=0.2, grey=255, shadow=0, side=-0.8, **more
):
    """A pullback whose struts leave the wall by `gaps_mm` on one side: its frames, phantom and stent."""
    frames, phantom, places = vessel(count, **more)
    random, mm, stents = np.random.default_rng(1), phantom.calibration.pixel_mm[0], []
    for number, (frame, gap_mm) in enumerate(zip(frames, gaps_mm, strict=True)):
        lumen = phantom.truth["lumen"][number]
        spokes = (lumen - polygons.centroid(lumen)) @ [1, 1j]
        inward_mm = gap_mm * np.cos(np.angle(spokes) - side).clip(0) - neointima_mm
        ring = lumen @ [1, 1j] - spokes / abs(spokes) * inward_mm / mm
        stents.append(np.stack([ring.real, ring.imag], axis=1))
        shares = np.arange(struts) / struts + number / 150 + random.normal(0, 0.01, struts)
        for strut in ring[(shares * len(ring)).astype(int) % len(ring)] - complex(*phantom.catheter[:2]):
            apart_mm = (places - strut) * abs(strut) / strut * mm  # along the beam, and across it
            beam = np.exp(-((apart_mm.imag / (0.6 * width_mm)) ** 4))
            frame *= 1 - shadow * beam * (apart_mm.real > 0.05)
            frame += grey * beam * np.exp(-((apart_mm.real / 0.06) ** 2))
    return frames.clip(0, 255).astype(np.uint8), phantom, np.array(stents)


def calcify(frame, places, radii_px, middle_deg, arc_deg, thickness_px=6):
    """Paint a plate and its shadow, from the depth that `radii_px` gives for each pixel's direction."""
    within = abs(np.angle(places * np.exp(-1j * np.radians(middle_deg)))) <= np.radians(arc_deg / 2)
    depth = abs(places) - radii_px
    frame[within & (depth > 0)] = 245
    frame[within & (depth > thickness_px)] = 12
