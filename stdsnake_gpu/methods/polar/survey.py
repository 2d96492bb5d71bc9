"""Looks at a few frames of a pullback, to find the catheter and to settle how far the rays must reach.

Nothing is assumed of the frame's size or of the catheter's place in it. The network finds the
catheter's edge as it does any border, once the rays start near enough to the catheter.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ...backends.layout import Array
from ...engine.frame_source import FrameSource
from ...engine.job import Catheter, thinned
from ...engine.rays import angles_of, frame_outline
from ...geometry import polygons
from ...models.architecture import sample_points
from ...models.discriminant import median, row_medians
from ...models.model import Model
from ...models.network import Network
from .fan import Fan
from .reading import read_some
from .settings import SURVEY

FIELD_STEPS, FIELD_RAYS = 256, 32
Hint: TypeAlias = Callable[[], np.ndarray | None]  # gives a point in the vessel, which is seldom needed


class Survey(NamedTuple):
    fan: Fan
    doubt: float = math.inf  # of the catheter's edge, as a share of its radius
    spread: float = math.inf  # of the structures' borders, in steps
    foreign_logit: float = math.inf  # that the frames are not of the model's kind

    @property
    def in_distribution(self) -> bool:
        """Whether the network knows the frames for its kind of pullback, with the catheter here."""
        return self.doubt < math.inf


class _Estimate(NamedTuple):
    """What the network makes of the frames through one fan."""

    catheter: Catheter
    widest_px: float  # of its outermost border
    usual_px: float  # likewise, on the median frame
    mean_px: float
    doubt: float  # infinite if the frames are foreign to it
    spread: float
    foreign_logit: float
    vessel_share: float  # of the frames that it knows; the others show the guide catheter or the aorta


class CatheterLocator:
    frames: Array  # those that it looks at, with `index`, as `FrameSource.fetch` gives them
    index: Array

    def __init__(self, source: FrameSource, traced_frames: Iterable[int] = ()) -> None:
        self.source, self.backend, self.frame_shape = source, source.backend, source.frame_shape
        self._traced = list(traced_frames)
        self._fetch(_evenly(source.count, SURVEY.n_frames))

    def survey(self, net: Network, model: Model, stated: Catheter | None, hint: Hint) -> Survey:
        """The rays start at a stated catheter. Otherwise it is sought, lastly near `hint`.

        If evenly spread frames mostly show no vessel, it looks at others from then on. Traced ones are
        vessel for certain, so a network that takes them for anything else does not know this pullback.
        """
        survey, vessel_share = self._survey(net, model, stated, hint)
        if survey.in_distribution and vessel_share > 0.5:
            return survey
        if self._traced and survey.in_distribution:
            self._fetch(np.array(thinned(self._traced, SURVEY.n_frames)))
        elif not self._fetch_vessel(net, survey.fan):
            return survey
        survey, vessel_share = self._survey(net, model, stated, hint)
        return survey if vessel_share >= 0.5 and survey.spread < SURVEY.sure_spread else Survey(survey.fan)

    def is_mostly_light(self, fan: Fan) -> bool:
        """Whether the grey values are skewed as in a negative. Echoes are few, and their background wide."""
        points = fan.reach_px * sample_points(fan.grid)[:2, ::8]
        samples, _ = self._samples(self.frames, self.index, fan.catheter.centre, points)
        return median((samples * samples * samples).mean(axis=1)) < 0

    def _fetch(self, numbers: np.ndarray) -> None:
        """Look at these frames from now on, less those that are blank."""
        self.frames, self.index = self.source.fetch(numbers)
        middle = (np.array(self.frame_shape[::-1]) - 1) / 2
        grid = np.mgrid[-0.6:0.6:16j, -0.6:0.6:16j].reshape(2, -1) * middle[:, None]
        _, contrast = self._samples(self.frames, self.index, middle, grid)
        self.index = self.index[np.flatnonzero(contrast >= 0.2 * contrast.max())]

    def _fetch_vessel(self, net: Network, fan: Fan) -> bool:
        """Of many frames, take some that are not blank, guide catheter or aorta.

        False if there are none, or so many that the evenly spread frames were a fair sample.
        """
        numbers = np.array(
            sorted({*_evenly(self.source.count, SURVEY.most_frames), *self._traced[: SURVEY.n_frames]})
        )
        earlier = self.frames, self.index
        self._fetch(numbers)
        findings = read_some(self.source, fan, net, self.frames, self.index[None])[1]
        kept = np.flatnonzero(_is_in_artery(findings))
        if not 0 < len(kept) < SURVEY.mostly_vessel * len(numbers):
            self.frames, self.index = earlier
            return False
        self.index = self.index[np.array(thinned(kept, SURVEY.n_frames))]
        return True

    def _survey(
        self, net: Network, model: Model, stated: Catheter | None, hint: Hint
    ) -> tuple[Survey, float]:
        """The best survey from any start, and the share of vessel among the frames."""
        found = []
        for start in [stated.centre] if stated else self._starts(hint):
            found.append(self._settled(net, model, start, may_move=not stated))
            if found[-1][0].doubt < SURVEY.clear_doubt:
                break
        return min(found, key=lambda one: one[0].doubt)

    def _starts(self, hint: Hint) -> Iterator[np.ndarray]:
        yield (np.array(self.frame_shape[::-1]) - 1) / 2
        yield _speckle_centre(self.backend.to_numpy(self.frames.take(self.index[:3], axis=0)))
        if (point := hint()) is not None:
            yield point

    def _settled(
        self, net: Network, model: Model, centre: np.ndarray, may_move: bool
    ) -> tuple[Survey, float]:
        """Move and size the fan by what the network sees through it, until that changes little."""
        field_px = self._field_radius(centre)
        fan = Fan(Catheter(*centre.tolist()), _rounded(SURVEY.field_share * field_px), net.grid)
        moved_px = math.inf
        for attempt in range(SURVEY.most_rounds):
            estimate = self._estimate(net, model, fan)
            if attempt and estimate.doubt == math.inf:
                break
            catheter = (
                estimate.catheter if may_move else fan.catheter._replace(radius=estimate.catheter.radius)
            )
            moved_px = math.dist(catheter.centre, fan.catheter.centre)
            if moved_px > fan.step_px:
                field_px = self._field_radius(catheter.centre)
            reach_px = _rounded(_wanted_reach(fan, estimate, field_px))
            is_settled = moved_px < 0.4 * fan.step_px and 0.75 < reach_px / fan.reach_px < 1.05
            fan = Fan(catheter, reach_px, net.grid)
            if is_settled:
                break
        is_found = moved_px < fan.step_px and estimate.doubt < math.inf
        return Survey(fan, estimate.doubt, estimate.spread, estimate.foreign_logit) if is_found else Survey(
            fan
        ), estimate.vessel_share

    def _estimate(self, net: Network, model: Model, fan: Fan) -> _Estimate:
        moments, findings = read_some(self.source, fan, net, self.frames, self.index[None])
        is_known = findings["foreign"].mean(axis=1) <= 0
        in_distribution = is_known.mean() > 0.5
        chosen = is_known if in_distribution else slice(None)
        radii, spreads = moments[chosen].swapaxes(0, 1) * fan.step_px
        rows = [model.borders.index(name) for name in model.structures]

        edge = row_medians(radii[:, 0].T)
        radius = float(edge.mean())
        if (
            radius < SURVEY.thinnest_catheter * fan.step_px
        ):  # see `cases._of_new_scanner`: the vessel's middle serves
            shift = np.median(2 * radii[:, rows[0]] @ fan.directions / len(edge), axis=0)
            shift *= np.hypot(*shift) > SURVEY.off_middle * radii[:, rows[0]].mean()
            radius, doubt = 0.0, SURVEY.clear_doubt
        else:
            shift = 2 * edge @ fan.directions / len(edge)
            doubt = float((edge - radius - fan.directions @ shift).std() + median(spreads[:, 0])) / radius
            rows = list(model.whole_rows)
        widths = np.quantile(radii[:, rows], 0.9, axis=2).max(axis=1)
        # Scanners centre the catheter on a pixel or between two, so rounding only removes noise.
        x, y = (np.round(2 * (fan.catheter.centre + shift)) / 2).clip(0, np.array(self.frame_shape[::-1]) - 1)
        return _Estimate(
            Catheter(float(x), float(y), radius),
            widest_px=float(widths.max()),
            usual_px=median(widths),
            mean_px=float(radii[:, rows].mean(axis=(0, 2)).max()),
            doubt=doubt if in_distribution and doubt < SURVEY.most_doubt else math.inf,
            spread=median(spreads[:, rows].mean(axis=(1, 2))) / fan.step_px,
            foreign_logit=median(findings["foreign"].mean(axis=1)),
            vessel_share=float(_is_in_artery(findings)[chosen].mean()),
        )

    def _field_radius(self, centre: np.ndarray) -> float:
        """How far from a centre the frames show texture all round."""
        angles = angles_of(FIELD_RAYS)
        edge = polygons.ray_lengths(frame_outline(self.frame_shape), centre, angles)[0]
        radii = np.arange(FIELD_STEPS) * (edge.max() / FIELD_STEPS)
        points = np.array([np.outer(np.cos(angles), radii).ravel(), np.outer(np.sin(angles), radii).ravel()])
        samples, _ = self._samples(self.frames, self.index, centre, points)
        is_textured = np.abs(np.diff(samples.reshape(-1, FIELD_RAYS, FIELD_STEPS))) > SURVEY.least_texture
        share = (is_textured & (radii[1:] < edge[:, None])).mean(axis=(0, 1))
        steps = np.flatnonzero(np.convolve(share, np.ones(5) / 5, "same") > SURVEY.textured_share)
        return max(float(radii[steps[-1]] if len(steps) else edge.min()), 4.0)

    def _samples(
        self, frames: Array, index: Array, centre: np.ndarray, points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        backend, pose = self.backend, np.c_[np.eye(2), centre][None]
        samples, contrast = backend.sample_frames(
            frames, index, backend.asarray(pose), backend.asarray(points)
        )
        return backend.to_numpy(samples), backend.to_numpy(contrast)


def _wanted_reach(fan: Fan, seen: _Estimate, field_px: float) -> float:
    least, radius = SURVEY.least_reach * seen.widest_px, seen.catheter.radius
    if radius and fan.grid.reach_in_catheters:  # which no crop, and no choice of frames, can change
        return max(min(fan.grid.reach_in_catheters * radius, field_px), SURVEY.least_reach * seen.usual_px)
    fitting = min(
        SURVEY.field_share * field_px,
        max(SURVEY.most_reach * seen.widest_px, SURVEY.least_reach_in_catheters * radius),
    )
    if seen.widest_px > SURVEY.cramped_reach * fan.reach_px and seen.spread > SURVEY.cramped_spread:
        least = max(least, 1.1 * fan.reach_px)
    return max(fitting if radius else SURVEY.reach_in_mean_radii * seen.mean_px, least)


def _is_in_artery(findings: dict[str, np.ndarray]) -> np.ndarray:
    return (findings["guide"].mean(axis=1) < 0) & (findings["aorta"].mean(axis=1) < 0)


def _evenly(count: int, most: int) -> np.ndarray:
    return np.unique((np.linspace(0.03, 0.97, most) * count).astype(int))


def _rounded(reach_px: float) -> float:
    """To the nearest 2 %, so that a margin round the frames, or a back end's rounding, changes no ray."""
    return 2 ** (round(32 * math.log2(max(reach_px, 4))) / 32)


def _speckle_centre(frames: np.ndarray) -> np.ndarray:
    """The point that the frames' grain circles round. Speckle and walls are drawn out across the beam."""
    stride, block = 1 + min(frames.shape[1:]) // 700, 8
    grey = frames[:, ::stride, ::stride].astype(np.float32)
    grey /= max(float(np.abs(grey).max()), 1e-30)  # so that no unit of grey overflows when it is squared
    slopes = (grey[:, 1:-1, 2:] - grey[:, 1:-1, :-2]) + 1j * (grey[:, 2:, 1:-1] - grey[:, :-2, 1:-1])
    rows, columns = (size // block for size in slopes.shape[1:])
    if not rows * columns:
        return (np.array(frames.shape[:0:-1]) - 1) / 2
    doubled = np.square(slopes[:, : rows * block, : columns * block])  # so that opposite slopes add up
    blocks = doubled.reshape(-1, rows, block, columns, block)
    grain = (blocks.sum(axis=(0, 2, 4)) / (np.abs(blocks).sum(axis=(0, 2, 4)) + 1e-9)).ravel()
    places = (np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T * block + (block + 1) / 2) * stride
    tangents = np.stack([-np.sin(np.angle(grain) / 2), np.cos(np.angle(grain) / 2)], axis=1)
    strength = np.minimum(np.abs(grain.imag), 0.5)  # text and panels run along the axes, and so have no say

    def agreement(centres: np.ndarray) -> np.ndarray:
        """How nearly each block's grain runs round each centre, as the cosine of twice the angle."""
        spokes = places @ [1, 1j] - (centres @ [1, 1j])[:, None]
        return (np.exp(1j * np.angle(grain)) * np.conj(spokes) ** 2).real / (np.abs(spokes) ** 2 + block**2)

    candidates = places.reshape(rows, columns, 2)[:: 1 + rows // 20, :: 1 + columns // 20].reshape(-1, 2)
    centre = candidates[(agreement(candidates) @ strength).argmax()]
    for _ in range(6):  # least squares, with ever less say for the blocks that disagree
        weights = strength * np.maximum(agreement(centre[None])[0], 0) ** 8
        weights /= np.square(places - centre).sum(axis=1) + (4 * block * stride) ** 2
        normal = tangents.T * weights
        centre = (
            centre
            + np.linalg.lstsq(normal @ tangents, normal @ (tangents * (places - centre)).sum(axis=1))[0]
        )
    return centre.clip(0, np.array(frames.shape[:0:-1]) - 1)
