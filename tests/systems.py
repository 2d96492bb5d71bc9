"""For tests of what only some systems have."""

import sys

import pytest

IS_WINDOWS = sys.platform == "win32"


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


def is_owners_alone(path):
    """Windows has no such modes: there a file has the rights of its folder."""
    return IS_WINDOWS or not path.stat().st_mode & 0o077
