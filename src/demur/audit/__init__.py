"""Accuracy and coverage on labelled reports, and whether they keep the promise."""
