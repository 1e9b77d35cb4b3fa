"""Map the training reports, and find each label's keywords."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("topology")
