# `configure` writes work/inputs/STAGE.json for each stage: its section of params.yaml with the
# defaults filled in, and checksums of the code and of your files that it reads.
stages:
  configure:
    cmd: ./run.sh stage configure
    always_changed: true
    params:
      - params.yaml:
    outs:
      - work/inputs: {cache: false}
  ingest:
    cmd: ./run.sh stage ingest
    deps: [pipelines/ingest.py, work/inputs/ingest.json]
    outs: [work/data]
  validate:
    cmd: ./run.sh stage validate
    deps: [pipelines/validate.py, work/inputs/validate.json, expectations, work/data]
    outs: [work/validation.json]
  train:
    cmd: ./run.sh stage train
    deps: [pipelines/train.py, work/inputs/train.json, work/data, work/validation.json]
    outs: [work/network]
  tune:
    cmd: ./run.sh stage tune
    deps: [pipelines/tune.py, work/inputs/tune.json, work/network]
    outs: [work/model]
  evaluate:
    cmd: ./run.sh stage evaluate
    deps: [pipelines/evaluate.py, work/inputs/evaluate.json, work/data, work/model]
    outs: [work/evaluation.json, work/metrics.json, work/plots]
  explain:
    cmd: ./run.sh stage explain
    deps: [pipelines/explain.py, work/inputs/explain.json, work/data, work/model]
    outs: [work/explanations.parquet]
  diagnose:
    cmd: ./run.sh stage diagnose
    deps: [pipelines/diagnose.py, work/inputs/diagnose.json, work/data, work/model]
    outs: [work/diagnosis]
  topology:
    cmd: ./run.sh stage topology
    deps: [pipelines/topology.py, work/inputs/topology.json, work/data, work/network]
    outs: [work/topology]
  report:
    cmd: ./run.sh stage report
    deps:
      - pipelines/report.py
      - work/inputs/report.json
      - work/data
      - work/evaluation.json
      - work/diagnosis
      - work/topology
    outs: [work/report.html, work/report-without-text.html, work/without-names]
  # The last two act on MLflow, so DVC must run them rather than restore them from its cache.
  track:
    cmd: ./run.sh stage track
    deps:
      - pipelines/track.py
      - work/inputs/track.json
      - work/model
      - work/evaluation.json
      - work/plots
      - work/explanations.parquet
      - work/report-without-text.html
      - work/without-names
    outs:
      - work/run.json: {cache: false}
  gate:
    cmd: ./run.sh stage gate
    deps:
      - pipelines/gate.py
      - work/inputs/gate.json
      - work/data
      - work/model
      - work/evaluation.json
      - work/run.json
    outs:
      - work/gate.json: {cache: false}

metrics:
  - work/metrics.json

plots:
  - work/plots/risk_coverage.png
  - Accuracy against coverage:
      template: pipelines/by_task.json
      x: coverage
      y: {work/plots/risk_coverage.csv: accuracy}
  - Training loss:
      x: epoch
      y: {work/plots/loss.csv: loss}
