"""Find each test report's top words."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("explain")
