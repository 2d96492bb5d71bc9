"""Rings, shapes of several rings, masks and splines."""
