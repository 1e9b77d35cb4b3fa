"""A module a stage of `dvc.yaml`. Each has a `main(params)`, whose result is printed."""
