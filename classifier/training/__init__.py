"""Fits and measures the text model. Only this package imports scikit-learn."""
