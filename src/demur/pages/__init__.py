"""HTML and plots. This package draws; it never computes."""
