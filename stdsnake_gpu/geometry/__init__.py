"""Closed curves."""
