"""Isolation forests as scikit-learn estimators."""
