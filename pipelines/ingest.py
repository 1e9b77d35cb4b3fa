"""Read the reports, and set the test reports aside."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("ingest")
