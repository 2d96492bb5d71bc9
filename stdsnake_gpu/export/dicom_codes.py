"""What a structure is, as a DICOM code. The codes come from the standard's lists, as pydicom holds them."""

from functools import cache
from typing import NamedTuple

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..io.anatomy import words_of

_SCT = codes.SCT
_SIDES = {
    "left": _SCT.Left,
    "l": _SCT.Left,
    "lt": _SCT.Left,
    "right": _SCT.Right,
    "r": _SCT.Right,
    "rt": _SCT.Right,
}
# Names in daily use, for which the standard has other words.
_SYNONYMS = {
    "lumen": _SCT.LumenOfBloodVessel,
    "eem": _SCT.ExternalElasticMembrane,
    "stent": _SCT.Stent,
    "sarcoma": _SCT.Sarcoma,
    "urinary bladder": _SCT.Bladder,
    "small bowel": _SCT.SmallIntestine,
    "oesophagus": _SCT.Esophagus,
    "parotid": _SCT.ParotidGland,
    "adrenal": _SCT.AdrenalGland,
    "thyroid gland": _SCT.Thyroid,
    "vertebrae": _SCT.Vertebra,
    "clavicula": _SCT.Clavicle,
    "ivc": _SCT.InferiorVenaCava,
    "rv": _SCT.RightVentricle,
    **dict.fromkeys(["lv", "endo", "endocardium", "lv endo"], _SCT.LeftVentricle),
    **dict.fromkeys(["epi", "lv epi", "epicardium"], _SCT.Epicardium),
    **dict.fromkeys(["myo", "myocardium"], _SCT.LeftVentricleMyocardium),
    **dict.fromkeys(["tumor", "tumour", "gtv"], _SCT.Neoplasm),
}


class Finding(NamedTuple):
    category: Code
    type: Code
    side: Code | None = None  # where the type does not include it


def finding_of(name: str) -> Finding:
    """Word order, letter case and numbers do not matter. What is not known is plain tissue."""
    words = {word for word in words_of(name) if not word[-1].isdigit()}
    sides = [_SIDES[word] for word in words if word in _SIDES]
    readings = [(words, None), (words - _SIDES.keys(), sides[0] if len(sides) == 1 else None)]
    for wanted, side in readings:
        if code := _known().get(frozenset(wanted - {"of"})):
            return Finding(_category(code), code, side)
    return Finding(_SCT.Tissue, _SCT.Tissue)


def _category(code: Code) -> Code:
    if code == _SCT.Stent:
        return _SCT.PhysicalObject
    is_lesion = code == _SCT.Sarcoma or code in codes.cid7159
    return _SCT.MorphologicallyAbnormalStructure if is_lesion else _SCT.AnatomicalStructure


@cache
def _known() -> dict[frozenset[str], Code]:
    """Anatomic regions, segmented properties and lesions, by the words of their names."""
    named = codes.cid4.concepts | codes.cid7151.concepts | codes.cid7159.concepts | _SYNONYMS
    return {frozenset(words_of(name)) - {"of"}: code for name, code in named.items()}
