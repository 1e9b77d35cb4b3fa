"""Choose and certify each task's alpha."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("tune")
