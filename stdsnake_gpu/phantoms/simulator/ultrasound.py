"""What an IVUS scanner of 20 to 60 MHz shows of an artery. Levels are in dB, with the adventitia at 0."""

import cmath

import numpy as np

from .artery import Artery, circle, radius_at
from .chance import ANGLES, BEAMS, DEPTHS, Chance, arc, bell, blur, ramp, speckle

TO_POWER = np.float32(np.log(10) / 10)
SPECKLE_MM = 0.08  # tissue keeps its speckle over this much of the pullback; blood has a new one each frame


def scan(chance: Chance, artery: Artery, frame: int, *, in_guide: bool) -> tuple[np.ndarray, np.ndarray]:
    """A map of grey values from 0 to 1, and 1 on each beam that is in a shadow."""
    phased = chance.happens(0.42)  # a phased array of 20 MHz, or else one rotating element
    blood_db = chance.fixed(-32, -16) if phased else chance.fixed(-26, -9)
    tissue = _wall(chance.fork(), artery, blood_db, phased)
    ragged_mm = chance.fixed(0, 0.04 if phased else 0.02) * chance.ring(40, 0.5)
    is_blood = ramp(-artery.past(artery.lumen + ragged_mm), 0.03)
    if artery.branch:
        is_blood = np.maximum(is_blood, artery.branch_lumen())
    is_blood = np.maximum(is_blood, _neighbours(chance.fork(), artery, tissue))
    blood = _blood(chance.fork(), artery, blood_db)

    loss = np.zeros_like(tissue)  # on the way there and back
    loss += chance.fixed(0, 3.5) * np.maximum(artery.past(artery.lumen), 0).clip(0, 2.5)
    loss += chance.fixed(-0.5, 2.5) * (artery.depths - 2)
    loss += chance.fixed(0, 4) * chance.ring(7)[:, None] * ramp(artery.depths - 1.5, 2)
    bright, shade = np.zeros_like(tissue), np.zeros_like(tissue)
    for share in (0.3, 0.12):
        _calcium(chance.fork(), artery, share, bright, shade)
    _attenuating_plaque(chance.fork(), artery, shade)
    shadow = ramp(shade[:, -1] - 14, 4)
    _stent(chance.fork(), artery, bright, shade)
    if chance.happens(0.1 if phased else 0.85):
        _wire(chance.fork(), artery, bright, shade)
    if in_guide:
        _guide(chance.fork(), artery, bright, shade)
    else:
        chance.fork()

    seed, samples_a_mm = chance.integer(1 << 62), DEPTHS / artery.field_mm
    across = chance.fixed(0.8, 2.1) if phased else chance.fixed(0.6, 1.5)
    along = max(samples_a_mm * (chance.fixed(0.03, 0.075) if phased else chance.fixed(0.01, 0.03)), 0.5)
    finer = 1.0 if phased else chance.fixed(0.3, 1)  # blood moves between one beam and the next
    solid = np.exp(TO_POWER * (tissue - loss - shade)) * (1 - is_blood) + bright
    liquid = np.exp(TO_POWER * (blood - loss - shade)) * is_blood
    liquid += 10 ** (chance.fixed(-48, -26) / 10) * (0.3 + artery.depths / artery.field_mm)  # noise
    beam = blur(BEAMS, round(0.8 * across, 1)) + np.float32(chance.fixed(0, 0.02)) * blur(BEAMS, 7)
    solid = beam @ solid @ blur(DEPTHS, round(0.6 * along, 1))
    grain = speckle([seed, 0, abs(int(chance.position_mm / SPECKLE_MM))], across, along)
    flow = speckle([seed, 1, frame], max(finer * across, 0.4), along)
    grain_mean, flow_mean = chance.fixed(0.1, 0.55) ** 2, chance.fixed(0.02, 0.4)  # scanners average speckle
    flow_mean += chance.happens(0.5) * chance.fixed(0, 1)
    power = solid * (grain + grain_mean) / (1 + grain_mean) + liquid * (flow + flow_mean) / (1 + flow_mean)

    level = np.log(power) / TO_POWER
    beyond = np.abs(artery.past(artery.eem) - 0.3)[::4, ::2] < 0.3
    usual = float(np.quantile(level[::4, ::2][beyond], 0.8)) if beyond.any() and not in_guide else 0.0
    white = 0.6 * max(usual, -12) + chance.fixed(-4, 9)  # the operator sets the gain, roughly
    gamma = chance.fixed(1, 2)
    blood_grey = chance.fixed(0.03, 0.25) if phased else chance.fixed(0.15, 0.5)  # at the most
    widest = (white - blood_db) / (1 - blood_grey ** (1 / gamma))
    grey = np.clip(1 + (level - white) / max(min(chance.fixed(22, 48), widest), 16), 0, 1) ** gamma
    return _with_catheter(chance.fork(), artery, grey, grain, phased), shadow


def _wall(chance: Chance, artery: Artery, blood_db: float, phased: bool) -> np.ndarray:
    """The level of the plaque, the media, the adventitia and what surrounds them."""
    ragged_mm = chance.fixed(0, 0.07 if phased else 0.03) * chance.ring(32, 0.5)
    past_lumen, past_eem = artery.past(artery.lumen), artery.past(artery.eem + ragged_mm)
    thickness = artery.eem - artery.lumen
    plaque_db = max(chance.varying(-20, -4 - 3 * phased), blood_db + chance.varying(-3, 7) + 2 * phased)
    level = plaque_db + chance.fixed(0.5, 4) * chance.patches(9, 12)
    level += chance.fixed(0.5, 3.5) * artery.following(artery.lumen, chance.patches(14, 44))
    level += chance.presence(0.4) * 11 * ramp(chance.patches(30, 40) - 1.7, 0.8)  # specks of calcium
    level += chance.varying(-5, 3.5) * np.clip(past_lumen / thickness[:, None], 0, 1)
    level -= chance.presence(0.3) * 12 * ramp(chance.patches(7, 14) - 0.8, 0.8) * ramp(past_lumen - 0.2, 0.2)
    intima_db = np.maximum(chance.varying(0, 8) + 3 * chance.ring(9), 0) * artery.facing(artery.lumen) ** 4
    intima_mm = chance.varying(0.04, 0.25) * np.exp(0.3 * chance.ring(6))
    level += intima_db[:, None] * bell(past_lumen, intima_mm[:, None])

    media_mm = np.minimum(chance.fixed(0.07, 0.25) * np.exp(0.3 * chance.ring(8)), 0.7 * thickness)
    past_media = past_eem + media_mm[:, None]
    lamina_db = chance.presence(0.4) * np.maximum(3 + 3 * chance.ring(9), 0)
    level += lamina_db[:, None] * bell(past_media + 0.05, 0.07)
    media_db = min(plaque_db, -8) - np.maximum(chance.fixed(0, 12) + 3 * chance.ring(10), -1)
    shows = chance.fixed(-0.7, 1.5) if phased else chance.fixed(0.1, 2.5)
    shows = min(max(shows, (plaque_db + 9) / 5, 0), 1)  # always, behind plaque as bright as the adventitia
    level += shows * (media_db[:, None] - level) * ramp(past_media, chance.fixed(0.03, 0.15))

    depth_mm = chance.varying(0.2, 1.3) * np.exp(0.35 * chance.ring(7))
    far = 1 - bell(past_eem, depth_mm[:, None])
    outer = far * (chance.fixed(-14, -1) + chance.fixed(1, 6) * chance.patches(7, 5))
    outer += (0.4 + 0.6 * far) * chance.fixed(1, 4) * chance.patches(18, 16)
    outer += chance.fixed(0.5, 4) * artery.following(artery.eem, chance.patches(16, 56))
    outer += chance.fixed(0, 2.5) * chance.ring(8)[:, None]
    gap_mm = chance.varying(0.25, 1) * np.exp(0.3 * chance.ring(6))  # fat that mimics a second media
    gap_db = chance.presence(0.5) * np.maximum(chance.varying(0, 8) + 5 * chance.ring(8), 0)
    outer -= gap_db[:, None] * bell(past_eem - gap_mm[:, None], chance.varying(0.06, 0.2))
    outer -= chance.presence(0.35) * chance.varying(0, 4) * bell(past_eem, 0.3)
    rise_mm = chance.fixed(0.03, 0.3 if phased else 0.14)
    late_mm = 0.02 if phased else 0.3 * rise_mm + 0.015  # an echo begins at its interface
    level += (outer - level) * ramp(past_eem - late_mm, rise_mm)
    oblique = chance.fixed(0, 35) * (1 - blur(BEAMS, 3) @ artery.facing(artery.eem))
    return level - np.minimum(oblique, 12)[:, None] * (1 - 0.6 * far)


def _blood(chance: Chance, artery: Artery, blood_db: float) -> np.ndarray:
    level = blood_db + chance.varying(-2, 2) + chance.fixed(0.3, 2) * chance.patches(7, 9, 0.5)
    level += chance.fixed(0, 1.2) * chance.patches(28, 36, 0.2)
    level -= chance.fixed(-2, 7) * bell(artery.depths - artery.catheter_mm, chance.fixed(0.3, 1.2))
    level += chance.fixed(-0.5, 3) * np.minimum(artery.depths - 1.5, 1)
    level += chance.presence(0.35) * 3 * bell(artery.past(artery.lumen), 0.5) * chance.ring(5)[:, None]
    hole = artery.oval(chance.angle(), artery.catheter_mm + 0.25, 0.3, chance.varying(0.3, 0.7), 0.6)
    return level - chance.presence(0.3) * chance.varying(3, 12) * bell(hole, 1)


def _neighbours(chance: Chance, artery: Artery, tissue: np.ndarray) -> np.ndarray:
    """Adds the pericardium to the tissue, and returns a map of the blood in veins and small vessels."""
    outside, blood = ramp(artery.past(artery.eem) - chance.fixed(0.05, 0.3), 0.1), np.zeros_like(tissue)
    for share, smallest, largest in ((0.4, 0.4, 1.4), (0.5, 0.1, 0.4), (0.35, 0.1, 0.7)):
        angle, size, present = chance.angle(), chance.varying(smallest, largest), chance.presence(share)
        distance = radius_at(artery.eem, angle) + 0.7 * size + chance.varying(0.2, 1) ** 2
        shape = size, size * chance.varying(1, 3), chance.fixed(0, 0.8)
        darker, darker_db, wall_db = chance.happens(0.6), chance.fixed(6, 24), chance.fixed(0, 12)
        if present:
            oval = artery.oval(angle, distance, *shape)
            inside = ramp(present - oval, 0.25) * outside
            tissue += wall_db * bell(oval - 1.15, 0.15) * outside * ramp(artery.depths - distance, size)
            tissue -= darker_db * darker * inside
            blood = np.maximum(blood, inside * (not darker))
    angle, gap, present = chance.angle(), chance.varying(0.4, 2.5), chance.presence(0.35, 8)
    line_db, line_mm, beyond_db = chance.fixed(4, 18), chance.fixed(0.04, 0.2), chance.fixed(-18, 3)
    if present:
        turned = np.cos(ANGLES - angle)[:, None]
        past = artery.depths * np.sign(turned) * np.abs(turned) ** 0.5 - radius_at(artery.eem, angle) - gap
        tissue += (
            present * outside * (line_db * bell(past, line_mm) * turned**2 + beyond_db * ramp(past, 0.4))
        )
    return blood


def _calcium(chance: Chance, artery: Artery, share: float, bright: np.ndarray, shade: np.ndarray) -> None:
    if not (present := chance.presence(share)):
        return
    thickness = artery.eem - artery.lumen
    angle = float(ANGLES[(thickness + 0.15 * chance.ring(5)).argmax()]) + chance.varying(-1, 1)
    width = present * (0.2 + 3.2 * chance.varying(0, 1) ** 2)
    beams = (arc(angle, width, chance.fixed(0.05, 0.3)) * ramp(thickness - 0.28, 0.1))[:, None]
    size = chance.varying(0.05, 0.17) * np.exp(0.25 * chance.ring(20))
    depth = np.clip(chance.varying(-0.4, 0.7) + 0.12 * chance.ring(14), 0, 0.7)
    face = artery.lumen + depth * thickness + 1.2 * size
    past = artery.past(face)
    echo = bell(past, size[:, None] / 1.4) * np.exp(0.6 * chance.ring(24))[:, None]
    echo += chance.presence(0.4) * 0.012 * bell(past - face[:, None], 0.1)  # a reverberation
    nodules = (
        ramp(chance.patches(26, 36) - 0.6, 0.6) * ramp(past + 0.25, 0.1) * ramp(-artery.past(artery.eem), 0.1)
    )
    echo += chance.presence(0.5) * nodules * ramp(artery.past(artery.lumen), 0.05) * bell(past, 0.5)
    bright += 10 ** (chance.fixed(-0.4, 1.1) - shade / 10) * beams * echo
    shade += chance.varying(14, 45) * beams * ramp(past - size[:, None], chance.fixed(0.1, 0.5))


def _attenuating_plaque(chance: Chance, artery: Artery, shade: np.ndarray) -> None:
    """Lipid fades the echo with no bright face, and so does muscle or fat outside the vessel."""
    thickness = artery.eem - artery.lumen
    beams = arc(float(ANGLES[thickness.argmax()]), chance.varying(0.6, 2.8), chance.varying(0.2, 0.8)) * ramp(
        thickness - 0.6, 0.3
    )
    fading = ramp(artery.past(artery.lumen) - chance.varying(0.3, 0.9), chance.varying(0.3, 0.9))
    shade += chance.presence(0.3) * chance.varying(6, 28) * beams[:, None] * fading
    beams = arc(chance.angle(), chance.varying(0.4, 2), 0.6)
    fading = ramp(artery.past(artery.eem) - chance.varying(-0.2, 0.7), 0.6)
    shade += chance.presence(0.5) * chance.varying(5, 24) * beams[:, None] * fading


def _stent(chance: Chance, artery: Artery, bright: np.ndarray, shade: np.ndarray) -> None:
    """Struts on the wall, buried in it, or floating off it on one side."""
    if not chance.presence(0.17, 15):
        return
    count = 6 + chance.integer(13)
    along = count * ANGLES + chance.position_mm * 6 + chance.fixed(0.3, 2) * chance.ring(16, 0.5)
    struts = ramp(np.cos(along) - chance.fixed(0, 0.8), 0.4)[:, None]
    depth = chance.varying(-0.8, 0.8)
    buried = max(depth - 0.2, 0) * (artery.eem - artery.lumen)
    floating = max(-depth - 0.15, 0) * np.maximum(np.cos(ANGLES - chance.angle()) + 0.3, 0)
    past = artery.past(
        np.maximum(artery.lumen + buried - floating, artery.catheter_mm) + chance.fixed(0, 0.05)
    )
    bright += 10 ** chance.fixed(0, 1.3) * struts * bell(past, chance.fixed(0.03, 0.08))
    shade += max(chance.fixed(-4, 9), 0) * struts * ramp(past - 0.1, 0.1)


def _wire(chance: Chance, artery: Artery, bright: np.ndarray, shade: np.ndarray) -> None:
    angle = chance.angle()
    room = max(radius_at(artery.lumen, angle) - artery.catheter_mm - 0.15, 0)
    distance = artery.catheter_mm + 0.08 + min(chance.varying(0, 1) ** 3, room)
    beams = arc(angle, chance.fixed(0.1, 0.35) / distance, chance.fixed(0.08, 0.3))[:, None]
    past = artery.depths - distance
    tail = chance.presence(0.5) * 0.3 * bell(past - 0.2, chance.fixed(0.1, 0.4)) * np.cos(25 * past) ** 2
    bright += 10 ** chance.varying(-1.2, 0.7) * beams**2 * (bell(past, 0.05) + tail)
    spread = arc(angle, chance.fixed(0.1, 0.7) / distance, chance.fixed(0.1, 0.5))[:, None]
    shade += chance.fixed(3, 26) * spread * ramp(past - chance.fixed(0.1, 0.6), 0.6)
    ghost = arc(chance.angle(), chance.varying(0.4, 1.2), 0.3)[:, None]  # the sheath's own echo
    bright += chance.presence(0.25) * 0.5 * ghost * bell(past - chance.varying(0, 0.5), 0.025)


def _guide(chance: Chance, artery: Artery, bright: np.ndarray, shade: np.ndarray) -> None:
    """A smooth bright tube, which echoes more than once and dims all that is behind it."""
    radius = artery.catheter_mm + chance.fixed(0.15, 0.8)
    lean = max(chance.varying(-0.3, 0.95), 0) * (radius - artery.catheter_mm)
    wall, size = circle(radius, cmath.rect(lean, chance.angle())), chance.fixed(0.04, 0.14)
    past = artery.past(wall + size)
    echo = bell(past, size / 1.3) * np.exp(chance.fixed(0, 0.7) * chance.ring(32))[:, None]
    echo += chance.happens(0.5) * 0.3 * bell(past - chance.fixed(0.12, 0.3), 0.05)
    echo += chance.happens(0.5) * chance.fixed(0.003, 0.05) * bell(past - wall[:, None], 0.1)
    bright *= ramp(-past, 0.1)
    bright += 10 ** chance.fixed(0.2, 2) * echo
    shade += chance.fixed(7, 40) * ramp(past, 0.1)


def _with_catheter(
    chance: Chance, artery: Artery, grey: np.ndarray, grain: np.ndarray, phased: bool
) -> np.ndarray:
    """The ring-down round the catheter, and the catheter itself, masked or as rings."""
    past = artery.depths - artery.catheter_mm
    rings = 0.5 + 0.5 * np.cos(chance.fixed(30, 110) * past + chance.fixed(0, 6.28))
    if chance.happens(0.5 if phased else 0.08):
        halo = ramp(chance.fixed(0.12, 0.42) - past, chance.fixed(0.05, 0.3))
        grey += halo * (chance.fixed(0.5, 0.95) * (0.85 + 0.1 * np.minimum(grain, 2)) - grey)
    elif chance.happens(0.7):
        uneven = np.exp(chance.fixed(0, 0.6) * chance.ring(6))[:, None]
        grey += chance.fixed(0.1, 0.7) * bell(past, chance.fixed(0.03, 0.15)) * rings * uneven
    masked = 0.0 if chance.happens(0.35) else chance.fixed(0, 1) ** 2 * 0.8
    if not phased and chance.happens(0.4):
        masked = chance.fixed(0.3, 0.9) * rings**2 * ramp(past + chance.fixed(0.05, 0.3), 0.05)
    return grey + (masked - grey) * ramp(-past, 0.02)
