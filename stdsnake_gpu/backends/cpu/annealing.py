"""The loops of the adaptive spline. Importing this compiles the kernels, or loads their cache."""

from . import anneal as _anneal
from . import edge_features as _edge_features
from . import image_energy as _image_energy
from .sharing import by_item

edge_features = by_item(_edge_features.edge_features)
image_energy = by_item(_image_energy.image_energy)
anneal = by_item(_anneal.anneal)
