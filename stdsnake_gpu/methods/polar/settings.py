"""The polar tracker's thresholds. Lengths and spreads are in steps along a ray, or as named."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SurveySettings:
    """Finding the catheter, and the length of the rays."""

    n_frames: int = 7  # that are looked at, evenly spread
    most_rounds: int = 5  # of moving the rays; two are usual
    most_frames: int = 56  # that are searched, if those few show little vessel
    mostly_vessel: float = 0.75  # of them; above it, the few were a fair sample after all
    sure_spread: float = 5.0  # frames that were picked for looking like vessel must show borders so clearly
    least_texture: float = 0.01  # between steps, as a share of the grey's spread, within the field of view
    textured_share: float = 0.2  # of the rays at its edge; text covers fewer
    field_share: float = 0.8  # of the field that rays first cover; its rim holds marks
    least_reach: float = 1.15  # times a border's widest radius, so that tissue shows beyond it
    most_reach: float = 1.45  # likewise, for rays that are fitted to the field,
    least_reach_in_catheters: int = 6  # but still about 3 mm in a coronary artery
    cramped_reach: float = 0.85  # a border this far out on such rays,
    cramped_spread: float = 3.5  # and this unsure, may lie beyond them
    reach_in_mean_radii: float = 2.6  # of the outermost border, where no catheter is known
    thinnest_catheter: float = 2.0  # the network gives less for a catheter that it was never shown
    off_middle: float = 0.15  # of the vessel's radius; with no catheter, rays move to its middle from there
    clear_doubt: float = 0.1  # of the catheter's radius; with less, no other place is tried
    most_doubt: float = 0.5  # with more, it is no catheter
    clear_spread: float = 5.0  # if the first model is this sure of its borders, no other is tried
    sure_kind_logit: float = -7.0  # that the frames are foreign; below it, no other kind is tried
    widest_catheter: float = 1.6  # times the radius that shows; a stated one beyond it is a diameter
    worst_fit: float = 0.06  # of a tracing's radius; a shape that the rays miss by more needs a ribbon
    measured_tracings: int = 24  # are enough to tell how far the rays must reach


@dataclass(frozen=True, kw_only=True)
class ReadingSettings:
    """How often a frame is read."""

    few_frames: int = 32  # have few neighbours to pool, so each is read in several views
    cramped_share: float = 0.9  # of the rays' length; beyond such a border they show too little tissue
    cramped_rays: int = 4  # so far out, for a frame to be read again
    widening: float = 1.3  # of the rays each time, within the zooms that training saw
    most_widenings: int = 2  # reach ten catheter radii, which is a whole coronary field


@dataclass(frozen=True, kw_only=True)
class RecognitionSettings:
    """Which frames show no vessel, and which runs are refused."""

    blank_contrast: float = 0.02  # of the usual; under it a frame is blank
    dim_contrast: float = 0.1  # and under this too, unless the network knows it, as with a low gain
    frozen_change: float = 0.12  # of the usual change from frame to frame
    least_frozen: int = 4  # fewer repeats are a recorder's, and no stall
    live_change: float = 0.05  # moving speckle changes a frame by more, and a recorder's noise by less
    clear_logit: float = 4.0  # beyond which the network is sure
    no_border_spread: float = 7.0  # a frame shows no border if the network is less sure of them all
    most_usual_spread: float = 10.0  # a model that is less sure on most frames is guessing
    most_gaps: int = 2  # times that a real pullback may lose the vessel,
    most_gap_share: float = 0.2  # unless they take under this share of the frames
    most_cut_off: float = 0.25  # of the EEM by a usual frame's edge: the 90° that may be hidden
    shadow_share: float = 3 / 16  # of a turn; a guide wire's shadow is narrower
    branch_share: float = 0.0375  # of a turn, beyond what the pullback's wire usually passes for
    scale_frames: int = 5  # on each side of a change of depth; an odd number
    scale_change: float = 0.08  # is less than a console's smallest step
    voting_share: float = 0.01  # of the frames to each side, which vote on a frame's flag,
    most_voting: int = 10  # up to about a heartbeat in all


@dataclass(frozen=True, kw_only=True)
class GuideSettings:
    """Where the guide catheter starts."""

    prior_logit: float = -2.8  # of the frames that a model is trained on; the rest of a logit is the evidence
    least_evidence: float = 10.0  # summed over the frames at an end, so that one cannot decide
    sure_logit: float = 4.0  # on most frames of a stretch, which is then a guide whatever its lumen does
    least_drop: float = 1.2  # the vessel's radius over the guide's, whose own wall needs most of that room
    drop_frames: int = 3  # on each side of the frame on which the lumen drops


@dataclass(frozen=True, kw_only=True)
class PoolingSettings:
    """Pullbacks differ far less in length than in their number of frames, so lengths are shares of that."""

    pooled_share: float = 1 / 80  # σ of the neighbours that a frame hears: about half a millimetre,
    pooled_frames: tuple[float, float] = (2.0, 14.0)  # within these bounds
    reach_share: float = 1 / 20  # how far a tracing's correction carries,
    reach_frames: tuple[float, float] = (2.5, 45.0)  # likewise
    carried: float = 0.8  # of a correction reaches the next frame; the rest is the hand's own scatter
    voting_share: float = 0.15  # of the pooled frames, which have a say in a frame's findings
    steadied_share: float = 0.1  # of them, over which a vessel keeps its shape: a tenth of a beat
    brisk_variance: float = 6.0  # of a true change of shape within that time
    least_variance: float = 0.5  # no ray is surer than this
    motion_rays: float = 4.0  # σ of the arcs that move together with the heartbeat
    motion_prior: float = 0.01  # the weight of no motion, which an arc of unsure rays falls back on
    detail_weight: float = 2.0  # of a ray's departure from those arcs, against its variance
    rounding_rays: float = 0.7  # σ that takes the corners off a contour


@dataclass(frozen=True, kw_only=True)
class BridgingSettings:
    """Carrying the EEM through a shadow."""

    seen_variance: float = 1.0  # of a slab's mean on a ray that is seen throughout
    guess_weight: float = 1.5  # of a frame's own guess against the walk's, if it is hidden all round
    walk_slabs: int = 4  # apart, at which the walk's speed is measured clear of the heartbeat
    rounding_rays: float = 2.0  # σ that keeps the change from having corners


@dataclass(frozen=True, kw_only=True)
class AdaptationSettings:
    """A few tracings have their accidents, and a model that learnt those would not be repeatable."""

    most_tracings: int = 24  # of each structure; more add time and little else
    tolerated_miss: float = 2.5  # is about a reader's own scatter
    tolerated_if_dense: float = 0.3  # where the accidents average out,
    dense_share: float = 0.05  # as they do once this share of the frames is traced
    updates_per_step: int = 60  # of further miss,
    most_updates: int = 60  # up to about a second's training
    unfamiliar_updates: int = 50  # more, for frames that the model does not know
    odd_miss: int = 3  # a tracing that is missed by so many times the usual is not learnt from
    most_hidden: float = 0.25  # of an EEM, beyond which both the model and the reader are guessing
    unusual_spread: float = 1.5  # times a usual frame's; the review sends readers to just such frames
    usual_frames: int = 9  # spread evenly, whose median is usual


@dataclass(frozen=True, kw_only=True)
class ConfidenceSettings:
    """From a border's spread to its expected error and its flags."""

    error_per_spread: float = 0.6  # the mean distance from the true border, on simulated pullbacks
    half_confidence: float = 2.5  # the expected error at which confidence is one half
    leaving_share: float = 0.1  # of a border's rays, if they end at the frame's edge or at their own ends
    confirming_miss: float = 4.0  # a tracing that is this near to the model's border follows a real one
    off_wall_share: float = 1 / 8  # of a stent's radius, or about 0.2 mm; a greater gap is flagged


SURVEY = SurveySettings()
READING = ReadingSettings()
RECOGNITION = RecognitionSettings()
GUIDE = GuideSettings()
POOLING = PoolingSettings()
BRIDGING = BridgingSettings()
ADAPTATION = AdaptationSettings()
CONFIDENCE = ConfidenceSettings()
