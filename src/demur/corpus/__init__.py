"""From the files that people have to one checked table of reports."""
