"""The images that a reader must trace because another segmenter found nothing on their whole phase."""

from ...results import Record
from ...results.decisions import BEYOND_VENTRICLE


def missing_images(result: Record, name: str) -> list[int]:
    """The frames of such phases that lack the structure, though the nearest phases to both sides have it.

    A phase that is only partly traced would pass for end-systole. An image needs no contour if it is excluded
    as lying beyond the ventricle.
    """
    n_slices, contours = result.settings.slices, result.contours[name]
    if not (n_slices and result.is_predicted(name)):
        return []
    n_phases = result.source.frames // n_slices
    found = {frame // n_slices for frame in _predicted_frames(result, name)}
    beyond = {
        frame
        for run in result.decisions.exclusions_of(name)
        if run.counts_as in BEYOND_VENTRICLE
        for frame in run.numbers
    }

    def slices_on(phase: int) -> set[int]:
        return {z for z in range(n_slices) if phase * n_slices + z in contours}

    missing = []
    for phase in sorted({*range(n_phases)} - found) if found else ():
        by_delay = sorted(found, key=lambda other: (other - phase) % n_phases)  # the beat repeats
        before, after = slices_on(by_delay[-1]), slices_on(by_delay[0])
        frames = (phase * n_slices + z for z in sorted(before & after or before | after))
        missing += [frame for frame in frames if frame not in contours and frame not in beyond]
    return missing


def _predicted_frames(result: Record, name: str) -> list[int]:
    """If the predictions' file is gone, the contours that no person drew stand for them."""
    if result.predictions and (used := result.settings.model):
        given = next(given for given, ours in used.names.items() if ours == name)
        return list(result.predictions.shapes[given])
    return [frame for frame in result.contours[name] if result.origin(name, frame) in ("tracked", "accepted")]
