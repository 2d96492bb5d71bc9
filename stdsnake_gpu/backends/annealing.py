"""The primitives of the adaptive spline: what each takes and returns."""

from .device import Device


class Annealing(Device):
    pass
