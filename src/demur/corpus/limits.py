"""Sizes far above real use, past which a file is refused before it exhausts the machine."""

MB = 1_000_000

REPORT_BYTES = 10 * MB
RECORD_BYTES = 32 * MB  # a line, HL7 report or XML tumour, which may carry an embedded file
# These two formats are held in memory.
JSON_ARRAY_BYTES = 500 * MB
WORKBOOK_BYTES = 500 * MB  # unzipped
WORKBOOK_CELLS = 20_000_000
GZIP_RATIO = 300  # reports shrink about fivefold
XML_DEPTH = 50
REFUSED_ROWS = 100_000
CLASSES = 2_000  # ICD-O-3 has about 1,200 morphologies
LABEL_CHARACTERS = 300
