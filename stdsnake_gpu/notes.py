"""What a user should know about a finished run: whatever it assumed, reused or doubts."""

from collections.abc import Iterator
from statistics import median

from .record import Record, Work
from .study import Study

HOPELESS = 0.05  # a median confidence below this means that no border was followed


def notes_on(study: Study, record: Record) -> Iterator[str]:
    yield from study.sequence.notes
    if disc := record.settings.catheter:
        place = f"({disc.x:.1f}, {disc.y:.1f})"
        if record.decisions.catheter:
            yield f"The catheter is at {place}, as stated."
        elif disc.radius:
            yield f"Found the catheter at {place}, with a radius of {disc.radius:.0f} px."
        else:
            yield f"No catheter shows, so rays start at {place}, inside the tracings. --catheter states it."

    if kept := _count(record) - _count(study.given):
        yield f"Tracings that {study.out} held and the seeds lack, and that were kept: {kept}."
    if study.stored and (replaced := len(record.replaced) - len(study.stored.replaced)):
        yield f"Stored tracings that the seeds replaced, and that were set aside: {replaced}."

    calibration = record.calibration
    if not calibration.pixel_mm:
        yield "Areas are in square pixels. --pixel-mm gives them in mm²."
    elif not study.options.calibration.pixel_mm:
        yield "Areas use the stored pixel size of {:g} by {:g} mm.".format(*calibration.pixel_mm)
    if calibration.pullback_mm_s and not calibration.fps:
        yield "Positions along the pullback also need --fps."

    for name, own in record.confidence.items():
        tracked = [value for frame, value in own.items() if record.origin(name, frame) == "tracked"]
        if tracked and median(tracked) < HOPELESS:
            yield f"Warning: {name!r} follows no visible border. Are its tracings this input's, in pixels?"


def _count(work: Work) -> int:
    return sum(map(len, work.tracings.values()))
