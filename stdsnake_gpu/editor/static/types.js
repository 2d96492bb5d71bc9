/** The shapes that the server sends (see state.py) and takes (see study/edits/). */

/** @typedef {[number, number]} Point  x and y in pixels; (0, 0) is the first pixel's centre */
/** @typedef {{first: number, last: number}} Run  frames, with both ends included */

/**
 * @typedef {{title: string, short_title: string, frame: string, cut_angle_deg: number, playback_fps: number}
 *   & Record<"has_catheter" | "is_solid" | "is_loop" | "has_phases", boolean>} Kind  as kinds/kind.py has it
 */

/**
 * @typedef {object} About  what does not change while the editor is open
 * @property {number} frames
 * @property {number | null} slices  of a heart, whose frame is phase × slices + slice
 * @property {number} width
 * @property {number} height
 * @property {string} fingerprint
 * @property {string} folder
 * @property {string} start  differs each time that the server is started
 * @property {string[]} notes
 * @property {boolean} kindIsStated
 * @property {boolean} feetFirst  whether the frames run towards the head
 * @property {Record<string, [number, number]>} windows
 * @property {Record<string, Kind>} kinds
 * @property {string[]} methods
 * @property {string[]} formats
 * @property {string[]} palette
 * @property {Record<string, Calibration>} profiles  those of the lab that fit the input, by name
 * @property {string} profilesFault  why their file cannot be used, if it cannot
 * @property {Company} [case]  if it is one of a cohort or of a pair
 */

/**
 * @typedef {object} Outline
 * @property {"traced" | "imported" | "accepted" | "tracked" | "unsaved"} origin
 * @property {Point[]} points
 * @property {Point[] | null} [knots]
 * @property {Point[][] | null} [others]  the rings of its holes and further pieces
 */

/**
 * @typedef {object} Structure
 * @property {string} name
 * @property {string} label
 * @property {string} colour
 * @property {boolean} tracked
 * @property {(number | null)[] | null} areas  for each frame
 * @property {(number | null)[] | null} errors  likewise, each contour's expected distance from the true border
 * @property {Shadows | null} shadows
 */

/**
 * @typedef {object} Shadows  where a border is hidden
 * @property {Point} centre  the catheter's
 * @property {[number, number]} pixel  its width and height
 * @property {Record<number, [number, number][]>} [arcs]  by frame: each one's start and width, in degrees clockwise.
 *   They are sent only if they have changed
 */

/**
 * @typedef {object} Calibration
 * @property {[number, number] | null} pixel_mm
 * @property {number | null} fps
 * @property {number | null} pullback_mm_s
 * @property {number | null} frame_mm
 */

/** @typedef {Run & {structure: string, reason: string}} Stretch  excluded, or doubtful */
/** @typedef {{x: number, y: number, radius?: number}} Catheter */
/** @typedef {Run & {name: string}} Segment */
/** @typedef {{name: string, frame: number, kind?: string}} Landmark */
/** @typedef {Stretch & {cause?: string}} Exclusion */
/** @typedef {"calcium" | "attenuation" | "lipid" | "outer wall" | "strut" | "dissection"} Finding */
/** @typedef {[start: number, width: number, radii: number[], back?: number[]]} Arc  as geometry/arcs.py has it */
/** @typedef {Partial<Record<Finding, Record<number, Arc[]>>>} Arcs  by frame */
/** @typedef {Run & {depth: string, arc?: Arc}} Dissection */
/** @typedef {{frame: number, points: Point[]}} Calliper  a distance, or an angle */
/** @typedef {Exclusion | Segment | Landmark | Dissection | Calliper} Mark */
/** @typedef {{first: number | null, last: number | null}} Ends */

/**
 * @typedef {object} Decisions
 * @property {Exclusion[]} exclusions
 * @property {Run[]} inclusions  measured even if they are not vessel
 * @property {Segment[]} segments
 * @property {Landmark[]} landmarks
 * @property {(Run & {finding: string, arcs?: Arc[]})[]} [marked_arcs]  later ones outrank earlier ones
 * @property {Dissection[]} [dissections]
 * @property {Calliper[]} [callipers]
 * @property {Record<string, Ends>} ends
 * @property {Calibration} calibration  only what was typed
 * @property {Catheter | null} [catheter]  as stated
 * @property {{sampling?: string, max_shadow_deg?: number, criteria?: {name: string},
 *   dissections_checked?: boolean}} [analysis]
 */

/** @typedef {{action: string, structure?: string | null, frame?: number}} Step  in the history */

/**
 * @typedef {object} Tile  one number of the results
 * @property {string} name
 * @property {string} value
 * @property {string} unit
 * @property {string} detail
 * @property {number | null} frame  that it comes from
 * @property {string} interval
 * @property {string} caveat  why it may be wrong, such as a doubtful frame
 */

/**
 * @typedef {object} Work  the result at one revision
 * @property {number} revision
 * @property {{kind: string, method: string, catheter: Catheter | null}} settings
 * @property {[number, number] | null} ticksPixelMm  the size that the picture's ticks imply
 * @property {boolean} needsNoTracing  whether a model may find the structures
 * @property {Decisions} decisions
 * @property {Calibration} calibration
 * @property {number[] | null} positions  in mm
 * @property {Structure[]} structures
 * @property {(number | null)[] | null} burden
 * @property {number[]} inferred  the frames whose EEM is too hidden to be evaluable
 * @property {Record<string, (number | null)[]>} [volumes]  of a heart's cavities at each phase, in ml
 * @property {Run[]} [stents]
 * @property {Run[]} [overlaps]  of two stents
 * @property {string[]} [findings]  that can be marked on this pullback
 * @property {Record<string, (number | null)[]>} [arcColumns]  what is measured of them on each frame
 * @property {Arcs} [arcs]  that the model found, if they have changed
 * @property {boolean} whole  whether `outlines` holds all of them, or only the changes
 * @property {Record<string, Record<string, Outline | null>>} outlines
 * @property {number[]} gated
 * @property {(Stretch & {frame: number})[]} doubtful  each with the frame to look at
 * @property {number} toReview  how many frames those stretches ask for
 * @property {string[]} [untracked]  the structures that have only their tracings
 * @property {boolean} [isCalibrated]  whether all is known that the numbers need
 * @property {Place[]} unseenEnds  that were inferred, since the image does not show them
 * @property {(Run & {reason: string})[]} leftOut  as not vessel
 * @property {Landmark[]} proposed  landmarks that were found, and are not marks yet
 * @property {Record<string, number[]>} flagged  the frames whose tracing is itself in doubt
 * @property {number | null} suggested
 * @property {Tile[]} tiles
 * @property {string | null} scope
 * @property {Step | null} undo
 * @property {Step | null} redo
 */

/** @typedef {{structure: string, frame: number}} Place */

/**
 * @typedef {(
 *   | Place & {action: "trace" | "snap", points: Point[], knots?: Point[], reshapes?: boolean, others?: Point[][]}
 *   | Place & {action: "find", point: Point}
 *   | Place & {action: "erase"}
 *   | Run & {action: "accept" | "release"}
 *   | Run & {action: "include", remove?: boolean}
 *   | Partial<Ends> & {action: "end", structure: string}
 *   | {action: "side", structure: string, outline: Point[]}
 *   | Partial<Calibration> & {action: "calibrate"}
 *   | {action: "style", structure: string | null, name: string, colour?: string}
 *   | Run & {action: "arc", finding: Finding, old?: Arc, new?: Arc}
 *   | {action: "stent", finding: string, old?: Run, new?: Run}
 *   | {action: "drop", structure: string}
 *   | {action: "note", mark: Mark | Mark[], remove?: boolean}
 *   | {action: "configure", kind?: string, method?: string, catheter?: number[], sampling?: string, max_shadow_deg?: number | "default", starts?: boolean}
 *   | {action: "track" | "undo" | "redo"}
 * )} Edit
 */

/**
 * @typedef {object} Order  an edit on its way
 * @property {string} id
 * @property {Edit} edit
 * @property {number} seen  the revision on show when the user began it
 * @property {string} replaces  the tracing that was then in its place, as `tracingText` gives it
 * @property {boolean} [saved]  whether only the tracking that follows it is left
 */

/** @typedef {{id: string, share: number, saved?: boolean}} Tracking  how far that of an order has come */
/** @typedef {{message: string, retry: string, seen?: number}} Failure  `seen` is the other side of a conflict */

/**
 * @typedef {Place & Pick<Order, "seen" | "replaces"> & {knots: Point[], undone?: Point[], adds?: boolean}} Draft
 *   an outline that is being clicked, with the points that undo has taken back; it `adds` a piece or a hole
 */

/**
 * @typedef {object} Ring  one closed line of an outline, which is edited by itself
 * @property {Point[]} points
 * @property {Point[] | null} [knots]
 * @property {Point[][]} others  all the other rings
 * @property {boolean} isOuter  whether it is the outer ring of the largest piece, as that is saved
 */

/** @typedef {Place & {rings: Point[][]}} Candidates  the borders round one click, innermost first */

/**
 * @typedef {object} Company  a case's place among others
 * @property {string} key  its id, or its code if the reader is blinded
 * @property {Record<string, string>} labels
 * @property {boolean} blinded
 * @property {boolean} queued
 * @property {string | null} reader
 * @property {{key: string, other: string}[]} pairs  each with the key of its other case
 */

/** @typedef {{reader: string, time: string}} Done */

/**
 * @typedef {object} QueueRow
 * @property {string} key
 * @property {Record<string, string>} labels
 * @property {string} place  as `About.folder` has it
 * @property {number} stake  how much a look could change its numbers
 * @property {string} reason
 * @property {number} doubts
 * @property {Done | null} done
 * @property {string | null} openedBy  another reader, who has it open
 * @property {string | null} problem  why it cannot be reviewed
 * @property {{key: string, status: string}[]} pairs
 */

/** @typedef {{cases: QueueRow[], reader: string, blinded: boolean, trouble: string | null}} Listing */

/**
 * @typedef {object} Visit  one of two that are shown in step
 * @property {string} key
 * @property {Record<string, string>} labels
 * @property {number} frames
 * @property {number} width
 * @property {number} height
 * @property {[number, number]} pixel  its size
 * @property {"mm" | "px"} unit
 * @property {[number, number]} window
 * @property {number[]} stops  the frames that are matched by: one for each heartbeat
 * @property {{label: string, colour: string, areas: (number | null)[], shadows: Shadows | null, outlines: Record<number, Point[]>}[]} borders
 */

/**
 * @typedef {object} PairPin  one place in both visits
 * @property {[number, number]} frames  the left visit's and the right's
 * @property {number | null} turn  in degrees clockwise, that lines the right up with the left
 */

/** @typedef {Record<"title" | "unit" | "baseline" | "follow_up" | "change" | "change_unit" | "interval" | "caveat", string>} Change */

/**
 * @typedef {object} Match
 * @property {string} version  changes whenever anything else here does
 * @property {Done | null} done
 * @property {string} visits  the version of those that it was made from
 * @property {boolean} blinded
 * @property {boolean} queued
 * @property {PairPin[]} matches  empty if there is a problem
 * @property {string | null} problem
 * @property {PairPin[]} pins
 * @property {(PairPin & {name: string})[]} landmarks  that both visits have, which bind like pins
 * @property {Change[]} changes
 * @property {string[]} notes
 */

export {};
