"""Finds out from the files why a binary would not load. Nothing that it inspects is loaded."""
