"""The words that are known to be anatomy. Only these may pass from a file's name to a structure's."""

import re

_PARTS = """
    adrenal airway aneurysm aorta appendage appendix arch artery atrium autochthon bladder body bone bowel
    brain brainstem breast bronchus bulb calcium canal capsule carotid cartilage cava cavity cerebellum
    chiasm clavicle clavicula cochlea colon cord cortex csf ctv cyst diaphragm disc duct duodenum edema eem
    endo endocardium epi epicardium esophagus eye fat femur fibula gallbladder gland gluteus gtv head heart
    hip hippocampus humerus iliopsoas ilium intestine itv kidney lacrimal lad larynx lca lcx lens lesion liver
    lobe lumen lung lv lvot mandible marrow maxilla meniscus metastasis muscle myo myocardium necrosis nerve
    node nodule oedema oesophagus ovary pancreas parotid patella pelvis pericardium pharynx pituitary placenta
    plaque prostate psoas ptv radius rca rectum rib rv rvot sacrum sarcoma scapula scar septum sigmoid skin
    skull spine spleen stent sternum stomach tendon testis thalamus thrombus thymus thyroid tibia tongue
    trachea trunk tumor tumour ulna ureter urethra uterus valve vein ventricle vertebra vertebrae vesicle
    vessel wall
"""
_QUALIFIERS = """
    abdominal anterior aortic ascending atrial basal bile brachiocephalic cervical common coronary costal
    descending distal external femoral hepatic iliac inferior inner internal large lateral left lower lumbar
    lymph maximus medial medius middle minimus mitral optic oral outer papillary portal posterior proximal
    pulmonary renal right seminal small spinal splenic subclavian submandibular superior thoracic upper
    urinary vena ventricular
"""
PARTS, QUALIFIERS = frozenset(_PARTS.split()), frozenset(_QUALIFIERS.split())
_WORD = re.compile(r"[CTLSctls]\d{1,2}(?![^\W_])|[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![^\W\dA-Z_])|\d+")


def words_of(name: str) -> list[str]:
    """In lower case. Both "LeftKidney2" and "left_kidney-2" give left, kidney and 2."""
    return [word.casefold() for word in _WORD.findall(name)]


def anatomy_in(words: list[str]) -> list[str]:
    """The words that name a part of the body, with its side and its level; none if no part is named.

    A level counts only after a rib or a vertebra, since any other number may be a patient's.
    """
    known: list[str] = []
    for word in words:
        singular = word.removesuffix("s")
        is_rib_number = re.fullmatch(r"[1-9]|1[0-2]", word) and "rib" in known
        is_level = re.fullmatch(r"[ctls]([1-9]|1[0-2])", word) and {"vertebra", "vertebrae"} & {*known}
        if {word, singular} & PARTS or word in QUALIFIERS or is_rib_number or is_level:
            known.append(word)
    return known if set(known) - QUALIFIERS else []
