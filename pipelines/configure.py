"""Check the parameters, and record what each stage depends on."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("configure")
