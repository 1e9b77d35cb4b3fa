"""Log the whole run to MLflow."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("track")
