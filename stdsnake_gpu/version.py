"""The release number, which stored results record."""

VERSION = "0.1.0"
