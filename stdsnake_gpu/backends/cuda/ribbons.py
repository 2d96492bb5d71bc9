"""The launch shape of the ribbon's kernel. The header of its `.cu` file says what it expects."""

from ..layout import Array
from .loader import F32, WARP, Launcher


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def match_brightness(self, *arrays: Array) -> None:
        core, profile = arrays[0], arrays[-1]
        self._launch(
            "match_brightness", (len(core),), (WARP,), [(array, F32) for array in arrays],
            core.shape[2] * core.shape[3], profile.shape[2] * profile.shape[3],
        )  # fmt: skip
