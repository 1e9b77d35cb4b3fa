#!/usr/bin/env bash
# ./run.sh [CORPUS]   run the pipeline on a corpus that params.yaml lists, or by default on its data
# ./run.sh test       lint, types and tests
# ./run.sh desk       the review desk, on the last run's model and test reports
# ./run.sh ui         the MLflow UI on these runs
# ./run.sh serve      the champion model, over HTTP on this machine
# ./run.sh dvc ...    any DVC command
set -euo pipefail
[ -z "${DEMUR_DATA:-}" ] || DEMUR_DATA=$(cd "$DEMUR_DATA" && pwd)
cd "$(dirname "$0")"
umask 077 # what a run writes may hold report text
export PATH="${DVC_ROOT:-$PWD}/.venv/bin:$PATH"
export DVC_NO_ANALYTICS=1 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=

fail() {
  echo "Error: $1" >&2
  exit 1
}

set_up() {
  if [ ! -f pyproject.toml ]; then # a project from `demur init` links to its environment
    [ -x .venv/bin/python ] || fail 'This project has no environment: run `demur init .` here.'
    return
  fi
  local python=${PYTHON:-python3} wanted version afresh=
  wanted="$PWD $(cat pyproject.toml constraints.txt | cksum)"
  version=$("$python" -V 2>&1) || fail "demur needs Python 3.11 or later, and there is no $python."
  [ "$version" = "$(.venv/bin/python -V 2>&1)" ] || afresh=--clear
  [ -n "$afresh" ] || [ "$wanted" != "$(cat .venv/installed 2>/dev/null)" ] || return 0
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "demur needs Python 3.11 or later, and $python is $version. Name another: PYTHON=python3.11 ./run.sh"
  "$python" -c 'import ensurepip, venv' 2>/dev/null ||
    fail "$version lacks its venv module. On Debian and Ubuntu, that is the package python3-venv."
  echo "Installing into .venv, which takes a few minutes."
  "$python" -m venv $afresh .venv
  .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
  # So that a plain `mlflow` or `dvc` from this environment does not phone home either.
  echo 'import demur.pipeline' >"$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/z_offline.pth"
  echo "$wanted" >.venv/installed
}

# MLflow can't open its database when it is imported through a path with %, so use another.
avoid_percent() {
  local venv=${DVC_ROOT:-$PWD}/.venv link
  [[ $venv == *%* ]] || return 0
  venv=$(cd -P "$venv" && pwd)
  if [[ $venv == *%* ]]; then
    link=${XDG_CACHE_HOME:-$HOME/.cache}/demur/venv-$(cksum <<<"$venv" | tr ' ' -)
    mkdir -p "${link%/*}"
    [ "$link" -ef "$venv" ] || ln -sfn "$venv" "$link"
    venv=$link
  fi
  PATH="$venv/bin:$PATH"
}

reproduce() {
  git rev-parse --git-dir >/dev/null 2>&1 || python -m dvc config --local core.no_scm true
  python -m dvc repro "$@"
}

# Each model gets a desk of its own, so that a new run replaces nobody's codes.
open_desk() {
  [ -f work/model/model.json ] && [ -f work/data/test.parquet ] || reproduce tune
  local desk name names=()
  desk=work/desks/$(python -c 'import json; print(json.load(open("work/model/certificate.json"))["model_id"])')
  if [ ! -f "$desk/desk.json" ]; then
    while IFS= read -r name; do names+=(--names "$name"); done < <(
      python -c 'import json; print(*json.load(open("work/inputs/params.json"))["report"]["names"], sep="\n")' | grep .
    )
    python -P -m demur desk init "$desk" --model work/model "${names[@]}" >/dev/null
  fi
  python -P -m demur desk add "$desk" work/data/test.parquet --text text --id id --group patient_id
  exec python -P -m demur desk serve "$desk" --sign-in manager "$@"
}

case "${1:-}" in
stage)
  avoid_percent
  exec python -P "pipelines/$2.py"
  ;;
-*) exec sed -n 's/^# \.\//.\//p' run.sh ;;
esac
set_up
avoid_percent
case "${1:-}" in
test)
  shift
  python -m ruff check .
  python -m ruff format --check .
  python -m mypy
  python -c 'from importlinter.cli import lint_imports_command as main; main()'
  python -m pytest "$@"
  ;;
ui | serve)
  exec python -P -c "from demur.pipeline.stage import $1; $1()" "${@:2}"
  ;;
desk)
  open_desk "${@:2}"
  ;;
dvc)
  PATH="$PWD/pipelines:$PATH" exec pipelines/dvc "${@:2}"
  ;;
*)
  DEMUR_CORPUS=${1:-} reproduce
  echo "Done. Open work/report.html"
  ;;
esac
