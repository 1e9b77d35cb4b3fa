"""Train the network, with the remedy if one is set, and keep the held-out predictions."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("train")
