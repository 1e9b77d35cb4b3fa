stages:
  configure:
    cmd: ./run.sh stage configure
    always_changed: true
    outs:
      - work/inputs: {cache: false}
  ingest:
    cmd: ./run.sh stage ingest
    deps: [pipelines/ingest.py, work/inputs/code.json, work/inputs/data.json]
    params: [ingest]
    outs: [work/data]
  validate:
    cmd: ./run.sh stage validate
    deps: [pipelines/validate.py, work/inputs/code.json, expectations, work/data]
    params: [validate]
    outs: [work/validation.json]
  train:
    cmd: ./run.sh stage train
    deps:
      - pipelines/train.py
      - work/inputs/code.json
      - work/inputs/training.json
      - work/data
      - work/validation.json
    params: [train, remedies, ingest.text, ingest.id, ingest.group]
    outs: [work/network]
  tune:
    cmd: ./run.sh stage tune
    deps: [pipelines/tune.py, work/inputs/code.json, work/network]
    params: [tune]
    outs: [work/model]
  evaluate:
    cmd: ./run.sh stage evaluate
    deps: [pipelines/evaluate.py, work/inputs/code.json, work/data, work/model]
    params: [evaluate]
    outs: [work/evaluation.json, work/metrics.json, work/plots]
  explain:
    cmd: ./run.sh stage explain
    deps: [pipelines/explain.py, work/inputs/code.json, work/data, work/model]
    params: [explain]
    outs: [work/explanations.parquet]
  diagnose:
    cmd: ./run.sh stage diagnose
    deps:
      - pipelines/diagnose.py
      - work/inputs/code.json
      - work/inputs/hierarchy.json
      - work/data
      - work/model
    params: [diagnose]
    outs: [work/diagnosis]
  topology:
    cmd: ./run.sh stage topology
    deps: [pipelines/topology.py, work/inputs/code.json, work/data, work/network]
    params: [topology]
    outs: [work/topology]
  report:
    cmd: ./run.sh stage report
    deps:
      - pipelines/report.py
      - work/inputs/code.json
      - work/inputs/names.json
      - work/data
      - work/evaluation.json
      - work/diagnosis
      - work/topology
    params: [report]
    outs: [work/report.html, work/report-without-text.html]
  # The last two act on MLflow, so DVC must run them rather than restore them from its cache.
  track:
    cmd: ./run.sh stage track
    deps:
      - pipelines/track.py
      - work/model
      - work/evaluation.json
      - work/plots
      - work/explanations.parquet
      - work/report-without-text.html
    outs:
      - work/run.json: {cache: false}
  gate:
    cmd: ./run.sh stage gate
    deps: [pipelines/gate.py, work/evaluation.json, work/run.json]
    params: [gate]
    outs:
      - work/gate.json: {cache: false}

metrics:
  - work/metrics.json

plots:
  - work/plots/risk_coverage.png
  - Accuracy against the share coded:
      template: pipelines/by_task.json
      x: coverage
      y: {work/plots/risk_coverage.csv: accuracy}
  - Training loss:
      x: epoch
      y: {work/plots/loss.csv: loss}
