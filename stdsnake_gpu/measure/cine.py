"""What is measured over a cine loop: the change of area, and a ventricle's volumes by discs."""

from .region import Figures, Region, ratio


def pulsation(region: Region, least: float, most: float) -> Figures:
    """From a structure's smallest and largest area."""
    analysis, unit, change = region.result.decisions.analysis, region.per_frame.unit, most - least
    pressure, slice_mm = analysis.pulse_pressure_mmhg, analysis.slice_mm if unit == "mm" else None
    return {
        "fractional_area_change_pct": ratio(change, most, 100),
        "strain_pct": ratio(change, least, 100),
        "pulse_pressure_mmhg": pressure,
        "pressure_site": analysis.pressure_site,
        "distensibility_per_1000_mmhg": ratio(ratio(change, least), pressure, 1000),
        f"compliance_{unit}2_per_mmhg": ratio(change, pressure),
        "regional_compliance_ul_per_mmhg": slice_mm and ratio(change, pressure, slice_mm),
    }
