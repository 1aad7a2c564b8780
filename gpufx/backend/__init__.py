"""The facade: everything above this package is written once, against the array API."""

from gpufx.backend.cost import Work
from gpufx.backend.protocol import Backend, Band, Spacing, Waves, Windows
from gpufx.backend.selection import Placement, describe_backends, export_like, place

__all__ = [
    "Backend",
    "Band",
    "Placement",
    "Spacing",
    "Waves",
    "Windows",
    "Work",
    "describe_backends",
    "export_like",
    "place",
]
