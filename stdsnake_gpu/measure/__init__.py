"""From contours to numbers."""
