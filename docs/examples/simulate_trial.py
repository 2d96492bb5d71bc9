"""Writes a simulated trial: two DICOM pullbacks for each patient, and a manifest with the true changes."""

import argparse
import csv
import io
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, encaps, uid

from stdsnake_gpu import phantoms

EFFECTS = {"placebo": 0.0, "drug": -2.0}  # the mean change in percent atheroma volume, in points
BETWEEN_PATIENTS = 0.7  # its standard deviation


def write_dicom(visit: phantoms.Visit, path: Path) -> None:
    """As a scanner stores a motorised pullback: JPEG frames, with the pixel size in a region."""
    count, rows, columns = visit.frames.shape
    region = Dataset()
    region.RegionSpatialFormat = region.RegionDataType = 1
    region.RegionFlags = 0
    region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = columns - 1, rows - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3  # centimetres
    region.PhysicalDeltaX = region.PhysicalDeltaY = visit.calibration.pixel_mm[0] / 10

    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    data.SOPClassUID, data.Modality = uid.UltrasoundMultiFrameImageStorage, "IVUS"
    data.SOPInstanceUID, data.SeriesInstanceUID, data.StudyInstanceUID = (
        uid.generate_uid() for _ in range(3)
    )
    data.SequenceOfUltrasoundRegions = [region]
    data.FrameIncrementPointer = "FrameTime"
    data.FrameTime = round(1000 / visit.calibration.fps, 4)
    data.IVUSAcquisition, data.IVUSPullbackRate = "MOTOR_PULLBACK", visit.calibration.pullback_mm_s
    data.NumberOfFrames, data.Rows, data.Columns = count, rows, columns
    data.SamplesPerPixel, data.PhotometricInterpretation, data.PixelRepresentation = 1, "MONOCHROME2", 0
    data.BitsAllocated, data.BitsStored, data.HighBit = 8, 8, 7
    frames = [io.BytesIO() for _ in range(count)]
    for number, file in enumerate(frames):
        Image.fromarray(visit.frames[number]).save(file, "JPEG", quality=85)
    data.PixelData = encaps.encapsulate([file.getvalue() for file in frames])
    data.save_as(path, enforce_file_format=True)


def write_trial(folder: Path, patients: int, n_frames: int, size_px: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for number in range(patients):
        patient, arm = f"p{number + 1:02}", list(EFFECTS)[number % 2]
        change = round(random.normal(EFFECTS[arm], BETWEEN_PATIENTS), 2)
        for seed, (name, burden_change) in enumerate([("baseline", 0), ("follow-up", change)]):
            turn = random.uniform(0, 360)
            visit = phantoms.visit(
                n_frames, size_px, artery=number, seed=seed, burden_change=burden_change,
                start_mm=random.uniform(-1.5, 1.5), speed=random.uniform(0.9, 1.1),
                turn_deg=(turn, turn + random.uniform(-30, 30)), gain=random.uniform(0.7, 1.3),
                beats_per_min=random.uniform(55, 85),
            )  # fmt: skip
            write_dicom(visit, folder / f"{patient}-{name}.dcm")
            rows.append([f"{patient}-{name}", f"{patient}-{name}.dcm", patient, name, arm, change])
    with (folder / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "input", "patient", "visit", "arm", "true_change"], *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--patients", type=int, default=20)
    parser.add_argument("--frames", type=int, default=360)
    parser.add_argument("--size", type=int, default=256, help="of a frame, in pixels")
    write_trial(*vars(parser.parse_args()).values())
