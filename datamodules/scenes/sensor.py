"""The faults of a structured-light camera."""

import numpy as np
from scipy.ndimage import morphological_gradient

from datamodules.scenes.optics import Rendering

COLOR_NOISE = 3.0  # of 255
DEPTH_NOISE_AT_ONE_METRE = 0.0015
EDGE_STEP, EDGE_DROPOUT = 0.03, 0.3


def with_noise(clean: Rendering, rng: np.random.Generator) -> Rendering:
    """Add grain to the colour, and to the depth an error that grows with distance squared and holes at edges."""
    rgb = clean.rgb + COLOR_NOISE * rng.standard_normal(clean.rgb.shape, dtype=np.float32)
    error = DEPTH_NOISE_AT_ONE_METRE * clean.depth**2 * rng.standard_normal(clean.depth.shape, dtype=np.float32)
    depth = clean.depth + error
    edges = np.flatnonzero(morphological_gradient(clean.depth, size=2) > EDGE_STEP * clean.depth)
    depth.flat[edges[rng.random(len(edges)) < EDGE_DROPOUT]] = 0
    return clean._replace(rgb=rgb.round().clip(0, 255).astype(np.uint8), depth=depth)
