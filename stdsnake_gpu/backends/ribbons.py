"""The primitive that only the ribbon tracker needs, and the arrays that its fronts carry."""

from typing import NamedTuple

import numpy as np

from .device import Device
from .layout import Array

GREY_LIMIT = 2.0  # toned values end here, 4 σ from their mean, so that metal or air cannot swamp a score
FIT_ITERATIONS = 3


class Templates(NamedTuple):
    """What the tracing of each front looks like, for `Backend.match_brightness`.

    Grey values are in units in which those round the tracing have a mean of 0 and a deviation of ½.
    In each strip, channel 0 is the grey, and channel 1 is the *response*: the share by which that
    grey would follow a change of brightness inside the structure.

    core     (b, 2, n_steps, n_rays): a strip well inside the structure
    profile  (b, 2, n_steps, n_rays): a strip across its border
    summary  (b, 7): the response's mean, its covariance with the grey, and its variance; the level and
             the scatter of the grey inside; and the least and the greatest change that is believed
    """

    core: Array
    profile: Array
    summary: Array


class Ribbons(Device):
    def match_brightness(self, core: Array, frame_tone: Array, templates: Templates) -> tuple[Array, Array]:
        """Find how much brighter the inside of each structure has become, and make up for it.

        core        strips like `templates.core` on the new frames, unrolled with
        frame_tone  (b, 5): the tone that gives the templates' units, with no limit

        The change c minimises Cauchy's loss of core − (grey + c × response), at the scale of the inside's
        scatter, by FIT_ITERATIONS of reweighted least squares from 0. Beyond its bounds, it is taken as 0.

        Returns the tone (b, 5) for `unroll` that gives grey + c × response a mean of 0 and a deviation
        of ½ again, and the profile as it looks with that change and that tone. Its channel 1 is 0.
        """
        tone = self.xp.empty(frame_tone.shape, np.float32)
        profile = self.xp.empty(templates.profile.shape, np.float32)
        self.loops("ribbons").match_brightness(core, frame_tone, *templates, tone, profile)
        return tone, profile
