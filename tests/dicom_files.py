"""Synthetic DICOM files: a pullback, a CT series and an MR cine. Any keyword sets that attribute."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

pydicom = pytest.importorskip("pydicom")
uid = pydicom.uid

NAME, PATIENT_ID = "Zzyzx^Quentin", "QZ4711"  # for tests that look for a leak
AXIAL = (1, 0, 0, 0, 1, 0)


def item(**attributes):
    """A dataset with these attributes, less those that are None."""
    data = pydicom.Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(data, keyword, value)
    return data


def region(box, pixel_mm, **attributes):
    """An ultrasound region over `box` = (x0, y0, x1, y1), with `pixel_mm` along x, then y."""
    corners = [f"RegionLocation{name}" for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
    usual = dict(zip(corners, box, strict=True)) | {
        "RegionSpatialFormat": 1,
        "RegionDataType": 1,
        "RegionFlags": 0,
        "PhysicalUnitsXDirection": 3,
        "PhysicalUnitsYDirection": 3,
        "PhysicalDeltaX": pixel_mm[0] / 10,
        "PhysicalDeltaY": pixel_mm[1] / 10,
    }
    return item(**usual | attributes)


def image(pixels, sop_class, **attributes):
    """An uncompressed image of `pixels` (height, width[, 3]), or of (n, ...) with NumberOfFrames."""
    rows, columns, *colour = pixels.shape[1:] if attributes.get("NumberOfFrames") else pixels.shape
    bits = 8 * pixels.itemsize
    usual = {
        "SOPClassUID": sop_class,
        "SOPInstanceUID": uid.generate_uid(),
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": "19510203",
        "PatientSex": "O",
        "StudyInstanceUID": "2.25.1",
        "StudyID": "1",
        "StudyDate": "20200102",
        "StudyTime": "030405",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "Manufacturer": "",
        "SeriesInstanceUID": f"2.25.1{attributes.get('SeriesNumber') or 1}",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 3 if colour else 1,
        "PlanarConfiguration": 0 if colour else None,
        "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    data = item(**usual | attributes)
    data["PixelData"].VR = "OB" if bits == 8 else "OW"
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return data


def save(data, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def pullback(frames, *, pixel_mm=(0.02, 0.02), **attributes):
    """A motor pullback at 0.5 mm/s and 25 frames a second, so 0.02 mm a frame, not yet saved."""
    frames = np.asarray(frames)
    box = 0, 0, frames.shape[2] - 1, frames.shape[1] - 1
    usual = {
        "Modality": "IVUS",
        "NumberOfFrames": len(frames),
        "FrameIncrementPointer": 0x00181063,
        "FrameTime": 40,
        "IVUSAcquisition": "MOTOR_PULLBACK",
        "IVUSPullbackRate": 0.5,
        "SequenceOfUltrasoundRegions": [region(box, pixel_mm)] if pixel_mm else None,
    }
    return image(frames, uid.UltrasoundMultiFrameImageStorage, **usual | attributes)


def encapsulate(data, encoded, syntax, **options):
    """Put encoded frames in place of the pixels. The options are those of pydicom's `encapsulate`."""
    data.add_new("PixelData", "OB", pydicom.encaps.encapsulate(encoded, **options))
    data.NumberOfFrames, data.file_meta.TransferSyntaxUID = len(encoded), syntax
    return data


def jpeg(frame):
    """A grey frame as scanners store it: in colour, as YBR_FULL_422."""
    Image.fromarray(frame).convert("RGB").save(buffer := BytesIO(), "JPEG", quality=90, subsampling="4:2:2")
    return buffer.getvalue()


def as_jpeg(data, encoded, **options):
    data.PhotometricInterpretation, data.SamplesPerPixel, data.PlanarConfiguration = "YBR_FULL_422", 3, 0
    return encapsulate(data, encoded, uid.JPEGBaseline8Bit, **options)


def write_ivus(path, frames, *, compressed=False, **attributes):
    """Save `pullback(frames)`, plain or as JPEG, and return its path."""
    data = pullback(frames, **attributes)
    return save(as_jpeg(data, [jpeg(frame) for frame in np.asarray(frames)]) if compressed else data, path)


def slice_image(pixels, position, *, pixel_mm=(0.7, 0.7), orientation=AXIAL, **attributes):
    """One CT slice, or an MR one with Modality="MR". `pixel_mm` is along x, then y."""
    usual = {
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "FrameOfReferenceUID": "2.25.2",
        "PositionReferenceIndicator": "",
        "ImagePositionPatient": [round(float(value), 6) for value in position],
        "ImageOrientationPatient": [round(float(value), 10) for value in orientation],
        "PixelSpacing": list(pixel_mm[::-1]),
        "SliceThickness": 5,
    }
    sop_class = uid.MRImageStorage if attributes.get("Modality") == "MR" else uid.CTImageStorage
    pixels = np.asarray(pixels)
    return image(
        pixels.astype(np.uint16) if pixels.itemsize == 1 else pixels, sop_class, **usual | attributes
    )


def write_ct(folder, frames, *, step_mm=2.5, origin=(-10, -20, 30), orientation=AXIAL, **attributes):
    """Slices along the normal from `origin`, in files named and numbered against that order."""
    normal = np.cross(orientation[:3], orientation[3:])
    for place in range(len(frames)):
        number, position = len(frames) - place, origin + place * step_mm * normal
        data = slice_image(
            frames[place], position, orientation=orientation, InstanceNumber=number, **attributes
        )
        save(data, folder / f"CT{number}")
    return folder


def write_cine(folder, frames, *, step_ms=40, origin=(-10, -20, 30), **attributes):
    """MR phases at one position, in files named and numbered against their order in time."""
    for phase in range(len(frames)):
        number = len(frames) - phase
        usual = {"Modality": "MR", "TriggerTime": phase * step_ms, "InstanceNumber": number}
        save(slice_image(frames[phase], origin, **usual | attributes), folder / f"MR{number}")
    return folder
