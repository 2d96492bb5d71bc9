"""The demonstration: a phantom pullback as the files that a user would bring."""

import json
from pathlib import Path

from PIL import Image

from . import phantoms
from .core.errors import InputError
from .core.threads import in_threads
from .io.atomic import write_together
from .results import Record
from .study import Editing, Options, Study
from .study.edits import Calibrate

FRAMES, SIZE_PX, TRACED_FRAMES = 801, 384, (0, 200, 400, 600, 800)
SEEDS = "phantom-seeds.json"


class Demo:
    def __init__(self, out: Path) -> None:
        if any(out.glob("[!.]*")) and not (out / SEEDS).exists():  # macOS leaves hidden files in any folder
            raise InputError(f"{out} holds files that are not the demo's. Choose another output folder.")
        self.out, self.folder, self.phantom = out, out / "phantom", phantoms.pullback(FRAMES, SIZE_PX)
        seeds = {
            name: {frame: points.round(1).tolist() for frame, points in tracings.items()}
            for name, tracings in self.phantom.seeds(TRACED_FRAMES).items()
        }
        write_together(out, {SEEDS: json.dumps(seeds).encode()})
        self.folder.mkdir(exist_ok=True)
        in_threads(self._save_frame, range(FRAMES))

    def _save_frame(self, frame: int) -> None:
        Image.fromarray(self.phantom.frames[frame]).save(self.folder / f"{frame:04}.jpg", quality=92)

    def study(self) -> Study:
        """The phantom, to be tracked by the built-in model. The seeds file is for the user to try."""
        return Study(self.folder, None, self.out, Options(kind="ivus", calibration=self.phantom.calibration))

    def editing(self, reader: str | None = None, model: str | None = None) -> Editing:
        """The phantom, untraced, or as it was left."""
        editing, known = Editing(self.folder, self.out, reader=reader, model=model), self.phantom.calibration
        if not editing.now.record.calibration.pixel_mm:
            editing.apply(
                Calibrate(pixel_mm=known.pixel_mm, fps=known.fps, pullback_mm_s=known.pullback_mm_s)
            )
            editing.done.clear()
        return editing

    def errors_px(self, result: Record) -> dict[str, float]:
        return {
            name: self.phantom.error_px({name: contours}, result.tracings.get(name, ()))
            for name, contours in result.contours.items()
        }
