"""The primitives of the B-spline snakes: what each takes and returns."""

from .device import Device


class Snakes(Device):
    pass
