"""How far contours can be trusted: confidence, flags, ends and the check of a seed."""
