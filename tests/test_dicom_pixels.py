"""Every encoding of a pullback gives the same grey frames, and a damaged one is named with its frame."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from stdsnake_gpu import InputError, read

from .dicom_files import as_jpeg, encapsulate, jpeg, pullback, pydicom, save, uid, write_ivus

pytestmark = pytest.mark.filterwarnings("error")

GREY = np.random.default_rng(0).integers(0, 256, (6, 36, 50), np.uint8)
DEEP = np.random.default_rng(1).integers(-2048, 2048, GREY.shape, np.int16)
RGB = np.stack([GREY] * 3, axis=-1)
YBR = np.stack([GREY, *[np.full_like(GREY, 128)] * 2], axis=-1)


def in_syntax(data, syntax):
    data.file_meta.TransferSyntaxUID = syntax
    return data


def compressed(data, syntax):
    if not pydicom.pixels.get_encoder(syntax).is_available:
        pytest.skip(f"nothing installed writes {syntax.name}")
    data.compress(syntax)
    return data


def lossless_jpeg(frames, **attributes):
    encode, bits = pytest.importorskip("imagecodecs").jpeg8_encode, attributes.get("BitsStored", 8)
    unsigned = frames.view(f"u{frames.itemsize}") & (1 << bits) - 1
    encoded = [encode(frame, lossless=True, predictor=1, bitspersample=bits) for frame in unsigned]
    return encapsulate(pullback(frames, **attributes), encoded, uid.JPEGLosslessSV1)


def with_palette(entry_type, factor):
    greys = np.random.default_rng(2).permutation(256)
    data = pullback(np.argsort(greys).astype(np.uint8)[GREY], PhotometricInterpretation="PALETTE COLOR")
    for colour in "Red", "Green", "Blue":
        table = (greys * factor).astype(entry_type)
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 8 * table.itemsize])
        data.add_new(f"{colour}PaletteColorLookupTableData", "OW", table.tobytes())
    return data


def ybr_422():
    pairs = np.concatenate([GREY.reshape(-1, 2), np.full((GREY.size // 2, 2), 128, np.uint8)], axis=1)
    return pullback(YBR, PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes())


ENCODINGS = {
    "explicit": lambda: pullback(GREY),
    "implicit": lambda: in_syntax(pullback(GREY), uid.ImplicitVRLittleEndian),
    "big-endian": lambda: in_syntax(pullback(GREY), uid.ExplicitVRBigEndian),
    "deflated": lambda: in_syntax(pullback(GREY), uid.DeflatedExplicitVRLittleEndian),
    "MONOCHROME1": lambda: pullback(255 - GREY, PhotometricInterpretation="MONOCHROME1"),
    "RGB": lambda: pullback(RGB),
    "planar": lambda: pullback(RGB, PlanarConfiguration=1, PixelData=RGB.transpose(0, 3, 1, 2).tobytes()),
    "YBR_FULL": lambda: pullback(YBR, PhotometricInterpretation="YBR_FULL"),
    "YBR_FULL_422": ybr_422,
    "8-bit palette": lambda: with_palette(np.uint8, 1),
    "16-bit palette": lambda: with_palette(np.uint16, 257),
    "8-bit palette in 16 bits": lambda: with_palette(np.uint16, 1),
    "RLE": lambda: compressed(pullback(GREY), uid.RLELossless),
    "RLE YBR": lambda: compressed(pullback(YBR, PhotometricInterpretation="YBR_FULL"), uid.RLELossless),
    "RLE palette": lambda: compressed(with_palette(np.uint16, 256), uid.RLELossless),
    "JPEG lossless": lambda: lossless_jpeg(GREY),
    "JPEG lossless RGB": lambda: lossless_jpeg(RGB),
    "JPEG lossless YBR": lambda: lossless_jpeg(YBR, PhotometricInterpretation="YBR_FULL"),
    "JPEG-LS": lambda: compressed(pullback(GREY), uid.JPEGLSLossless),
    "JPEG-LS RGB": lambda: compressed(pullback(RGB), uid.JPEGLSLossless),
    "JPEG 2000": lambda: compressed(pullback(GREY), uid.JPEG2000Lossless),
    "JPEG 2000 RCT": lambda: compressed(
        pullback(RGB, PhotometricInterpretation="YBR_RCT"), uid.JPEG2000Lossless
    ),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_lossless_encodings_give_the_same_grey(tmp_path, encoding):
    sequence = read(save(ENCODINGS[encoding](), tmp_path / "pullback"))
    assert (sequence.frames.dtype, sequence.kind) == (np.uint8, "ivus")
    assert_array_equal(sequence.frames, GREY)
    assert sequence.dicom[4] == (tmp_path / "pullback", 4)


@pytest.mark.parametrize("syntax", ["JPEGLosslessSV1", "JPEGLSLossless", "JPEG2000Lossless", "RLELossless"])
def test_signed_twelve_bit_values_keep_their_sign(tmp_path, syntax):
    twelve = {"BitsStored": 12, "HighBit": 11}
    if syntax == "JPEGLosslessSV1":
        data = lossless_jpeg(DEEP, **twelve)
    else:
        data = compressed(pullback(DEEP, **twelve), getattr(uid, syntax))
    assert_array_equal(read(save(data, tmp_path / "deep")).frames, DEEP)


def test_a_file_without_a_preamble_is_read(tmp_path):
    data = pullback(GREY)
    del data.file_meta
    data.save_as(tmp_path / "old", implicit_vr=True, little_endian=True)
    assert_array_equal(read(tmp_path / "old").frames, GREY)


@pytest.mark.parametrize("has_bot", [True, False], ids=["offsets", "no offsets"])
@pytest.mark.parametrize("fragments", [1, 3])
def test_ybr_jpeg_gives_its_y_channel_however_it_is_split(tmp_path, has_bot, fragments):
    data = as_jpeg(pullback(GREY), list(map(jpeg, GREY)), has_bot=has_bot, fragments_per_frame=fragments)
    path = save(data, tmp_path / "pullback")
    assert_array_equal(read(path).frames, pydicom.pixels.pixel_array(path, raw=True)[..., 0])


def test_an_extended_offset_table_is_no_obstacle(tmp_path):
    encoded = list(map(jpeg, GREY))
    data = as_jpeg(pullback(GREY), encoded)
    tables = pydicom.encaps.encapsulate_extended(encoded)
    data.PixelData, data.ExtendedOffsetTable, data.ExtendedOffsetTableLengths = tables
    assert_array_equal(
        read(save(data, tmp_path / "a")).frames, pydicom.pixels.pixel_array(data, raw=True)[..., 0]
    )


@pytest.mark.parametrize("keep_rgb", [True, False], ids=["true RGB", "YBR labelled RGB"])
def test_jpeg_labelled_rgb_gives_its_luminance(tmp_path, keep_rgb):
    colour = np.full((1, 16, 16, 3), [200, 100, 50], np.uint8)
    Image.fromarray(colour[0]).save(buffer := BytesIO(), "JPEG", quality=100, keep_rgb=keep_rgb)
    path = save(encapsulate(pullback(colour), [buffer.getvalue()], uid.JPEGBaseline8Bit), tmp_path / "a")
    assert_allclose(read(path).frames, 0.299 * 200 + 0.587 * 100 + 0.114 * 50, atol=1)


def test_many_threads_read_one_file(tmp_path):
    frames = read(save(ENCODINGS["deflated"](), tmp_path / "a")).frames
    order = np.random.default_rng(0).integers(0, len(GREY), 200)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(frames.__getitem__, order)), GREY[order])


@pytest.mark.parametrize("compress", [False, True])
def test_frames_are_decoded_only_when_asked_for(tmp_path, compress):
    path = write_ivus(tmp_path / "a", np.tile(GREY, (20, 6, 6)), compressed=compress)
    read(path).frames[0]  # imports what it needs
    tracemalloc.start()
    read(path).frames[100]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("encoding", ["explicit", "deflated", "RLE", "JPEG-LS", "JPEG", "JPEG in pieces"])
def test_a_truncated_file_is_named_with_the_frame(tmp_path, encoding):
    if encoding in ENCODINGS:
        data = ENCODINGS[encoding]()
    else:
        data = as_jpeg(
            pullback(GREY), list(map(jpeg, GREY)), fragments_per_frame=1 if encoding == "JPEG" else 2
        )
    path = save(data, tmp_path / "run.dcm")
    path.write_bytes(path.read_bytes()[: -len(data.PixelData) // 4])
    frames = read(path).frames
    assert_allclose(frames[:4], GREY[:4], atol=25)
    assert not frames[4:].any()
    assert set(frames.damaged) == {4, 5}
    assert "run.dcm is cut short or damaged at frame 4" in frames.damaged[5]
    path.write_bytes(path.read_bytes()[: -len(data.PixelData) // 2])
    with pytest.raises(InputError, match=r"run.dcm is cut short or damaged at frame 1"):
        read(path)


@pytest.mark.parametrize(
    "encoding", ["RLE", "JPEG-LS", "JPEG 2000", "JPEG lossless", "JPEG lossless RGB", "JPEG"]
)
@pytest.mark.parametrize(
    "damage", [lambda frame: frame[:300], lambda frame: bytes(300)], ids=["cut", "zeros"]
)
def test_a_corrupt_frame_is_named_and_the_others_are_read(tmp_path, capfd, encoding, damage):
    data = ENCODINGS[encoding]() if encoding in ENCODINGS else as_jpeg(pullback(GREY), list(map(jpeg, GREY)))
    encoded = list(pydicom.encaps.generate_frames(data.PixelData, number_of_frames=len(GREY)))
    encoded[3] = damage(encoded[3])
    frames = read(
        save(encapsulate(data, encoded, data.file_meta.TransferSyntaxUID), tmp_path / "run.dcm")
    ).frames
    assert_allclose(frames[4], GREY[4], atol=25 if encoding == "JPEG" else 0)
    assert frames[:].any(axis=(1, 2)).tolist() == [frame != 3 for frame in range(6)]
    assert list(frames.damaged) == [3]
    assert "run.dcm (frame 3) cannot be read" in frames.damaged[3]
    assert capfd.readouterr() == ("", "")


def test_a_jpeg_with_a_hole_is_damaged_and_a_padded_one_is_read(tmp_path):
    pytest.importorskip("simplejpeg")
    sound = jpeg(GREY[0])
    encoded = [sound, sound[:-2] + bytes(20) + sound[-2:], sound[:-500] + sound[-2:]]
    frames = read(save(as_jpeg(pullback(GREY), encoded), tmp_path / "run.dcm")).frames
    assert_array_equal(frames[1], frames[0])
    assert not frames[2].any()
    assert "Corrupt JPEG" in frames.damaged[2]


def test_damage_between_frames_costs_one_frame(tmp_path):
    path = write_ivus(tmp_path / "run.dcm", GREY, compressed=True)
    content = bytearray(path.read_bytes())
    start = content.index(jpeg(GREY[2]))
    content[start - 8 : start] = bytes(8)
    path.write_bytes(content)
    frames = read(path).frames
    assert_allclose(np.delete(frames[:], 2, 0), np.delete(GREY, 2, 0), atol=25)
    assert list(frames.damaged) == [2]


def test_a_header_cut_anywhere_gets_a_message(tmp_path):
    content = write_ivus(tmp_path / "run.dcm", GREY).read_bytes()
    for kept in range(0, len(content) - GREY.size, 13):
        (tmp_path / "run.dcm").write_bytes(content[:kept])
        with pytest.raises(InputError, match=r"run.dcm"):
            read(tmp_path / "run.dcm")


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"NumberOfFrames": 2_000_000_000}, "1 to 100,000 frames, got 2,000,000,000 in run.dcm"),
        ({"NumberOfFrames": -3}, "1 to 100,000 frames"),
        ({"Rows": 65535, "Columns": 65535}, "8 to 8192 pixels"),
        ({"NumberOfFrames": 99_000}, "at frame 6"),
    ],
)
def test_an_absurd_header_is_refused(tmp_path, claim, message):
    with pytest.raises(InputError, match=message):
        read(write_ivus(tmp_path / "run.dcm", GREY, **claim))


def test_a_missing_decoder_is_named_with_a_package(tmp_path, monkeypatch):
    path = save(encapsulate(pullback(DEEP), [b"\xff\xd8"] * 6, uid.JPEGLosslessSV1), tmp_path / "a")
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(InputError, match=r"JPEG Lossless.*pip install imagecodecs"):
        read(path)


def test_an_unknown_syntax_is_named(tmp_path):
    path = save(encapsulate(pullback(GREY), [b"00"] * 6, uid.JPEG2000MC), tmp_path / "a")
    with pytest.raises(InputError, match=r"Multi-component.*Export it again"):
        read(path)


def test_library_warnings_stay_quiet(tmp_path):
    content = write_ivus(tmp_path / "a", GREY, SpecificCharacterSet="ISO_IR 100").read_bytes()
    (tmp_path / "a").write_bytes(
        content.replace(b"ISO_IR 100", b"ISO IR 100").replace(b"2.25.11", b"2.25.xx")
    )
    assert_array_equal(read(tmp_path / "a").frames, GREY)
