"""Write the report, and a copy without text for MLflow."""

from demur.pipeline.stage import run

if __name__ == "__main__":
    run("report")
