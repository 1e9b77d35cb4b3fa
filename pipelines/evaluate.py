"""Score the model on the test reports."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("evaluate")
