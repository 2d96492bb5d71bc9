"""The rays that leave the catheter, and the strips that they make of a frame."""

import math
from collections.abc import Iterable

import numpy as np

from ...backends.layout import MAX_JUMP, Array
from ...engine.frame_source import FrameSource
from ...engine.job import Catheter, Tracings, spread_out
from ...engine.rays import RAW_TONE, angles_of, frame_outline, samples_for
from ...geometry import polygons
from ...models.discriminant import tone_of

N_RAYS, N_STEPS = 64, 104
LESSONS = 24  # tracings of a structure that are learnt from


class Fan:
    """Sized and toned for the structures in `seeds`, which surround the catheter."""

    def __init__(self, source: FrameSource, seeds: dict[str, Tracings], catheter: Catheter) -> None:
        self.backend, self.centre, self.step_px = source.backend, catheter.centre, 1.0
        lessons = {name: spread_out(keys, LESSONS) for name, keys in seeds.items()}
        traced_px = [self.radii(seeds[name][frame] for frame in own) for name, own in lessons.items()]
        widest, typical = max(map(np.max, traced_px)), max(map(np.mean, traced_px))
        steep = np.median([np.quantile(np.abs(np.diff(radii)), 0.9, axis=1).max() for radii in traced_px])
        usual_px = _reach_px(float(typical), float(widest), catheter) / N_STEPS
        self.step_px = float(
            np.clip(steep / (MAX_JUMP - 0.5), usual_px, 2 * usual_px)
        )  # so that a path can follow
        self.disc_steps = catheter.radius / self.step_px
        outline = frame_outline(source.frame_shape)
        self.edge_steps = polygons.ray_lengths(outline, self.centre, angles_of(N_RAYS))[0] / self.step_px
        self._samples = samples_for(self.step_px, math.pi * widest / N_RAYS)
        self._tone = self.backend.asarray(RAW_TONE)
        sample = spread_out({frame for own in lessons.values() for frame in own}, 8)
        grey = self.backend.to_numpy(self.strips(source.fetch(np.array(sample)), self.rays()))[:, 0]
        self._tone = self.backend.asarray([tone_of(grey, grey)])

    def rays(self, stretch: float = 1.0, turn: float = 0.0) -> Array:
        """For `strips`. They show what lies beyond the catheter `stretch` times as large, `turn` rays on."""
        ways, step_px = _ways(turn).T, self.step_px / stretch
        starts = self.centre[:, None] + self.disc_steps * (self.step_px - step_px) * ways
        return self.backend.asarray([np.vstack([starts, step_px * ways])])

    def radii(self, outlines: Iterable[np.ndarray], stretch: float = 1.0, turn: float = 0.0) -> np.ndarray:
        """The step at which each of those rays last crosses each outline."""
        angles = _angles(turn)
        steps = (
            np.array([polygons.ray_lengths(own, self.centre, angles)[1] for own in outlines]) / self.step_px
        )
        return steps if stretch == 1 else self.disc_steps + (steps - self.disc_steps) * stretch

    def reaches(self, tracings: Tracings) -> bool:
        return bool(self.radii(tracings.values()).max() < N_STEPS)

    def strips(self, frames: tuple[Array, Array], rays: Array) -> Array:
        return self.backend.unroll(*frames, rays, self._tone, range(N_STEPS), self._samples)

    def outlines(self, radii: np.ndarray) -> np.ndarray:
        return self.centre + radii[..., None] * (self.step_px * _ways(0))


def _angles(turn: float) -> np.ndarray:
    return angles_of(N_RAYS) + turn * 2 * np.pi / N_RAYS


def _ways(turn: float) -> np.ndarray:
    angles = _angles(turn)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _reach_px(typical: float, widest: float, catheter: Catheter) -> float:
    """How far the rays run, given the traced radii. The frame's size has no say, since exports are cropped.

    A vessel that was traced where it is narrow may be much wider elsewhere. The catheter then
    gives the scale: seven of its radii are about 3.5 mm in a coronary artery.
    """
    usual = np.clip(7 * catheter.radius, 2.2 * typical, 4 * typical) if catheter.radius else 2.5 * typical
    return float(max(usual, 1.3 * widest))
