"""Check the reports against the suites in `expectations/`."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("validate")
