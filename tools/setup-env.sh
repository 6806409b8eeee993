#!/usr/bin/env bash
# Create or update the environment that `make` uses.
# Usage: setup-env.sh DIRECTORY pip|conda [auto|cpu|cuda]
set -euo pipefail
cd "$(dirname "$0")/.."
case $1 in /*) environment=$1 ;; *) environment=$PWD/$1 ;; esac
route=$2
requested_build=${3:-auto}
torch_build=$(bash tools/select-torch-build.sh "$requested_build")
python=$environment/bin/python

exit_with_error() {
  echo "error: $1" >&2
  exit 1
}

install_packages() { "$python" -m pip install --quiet --no-compile "$@"; }

get_site_packages() { "$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

has_cpu_only_torch() {
  [ "$(uname)" = Linux ] && [ -x "$python" ] &&
    grep -qs '^cuda\b.*= None' "$(get_site_packages)/torch/version.py"
}

# Usage: create_conda_environment MESSAGE_WITHOUT_CONDA PACKAGE...
create_conda_environment() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || exit_with_error "$1"
  "$conda" create --quiet --yes --prefix "$environment" --override-channels \
    --channel conda-forge "${@:2}" ||
    exit_with_error "$conda cannot install these packages from conda-forge: ${*:2}"
}

set_up_conda_route() {
  if [ "$requested_build" = cuda ] && has_cpu_only_torch; then
    exit_with_error "TORCH_BUILD=cuda cannot replace conda's CPU build. Delete $environment first."
  fi
  if [ ! -x "$environment/bin/fairseq-train" ]; then
    local torch_package=pytorch-cpu
    if [ "$torch_build" = cuda ]; then
      torch_package=pytorch-gpu
      # conda offers a CUDA build only if it detects a driver, and a login node has none.
      nvidia-smi -L >/dev/null 2>&1 || export CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9}
    fi
    create_conda_environment "ROUTE=conda needs micromamba, mamba or conda on PATH." \
      python=3.10 fairseq=0.12.3 'pytorch>=2.6' "$torch_package" 'hydra-core<1.4' 'omegaconf<2.4' pip
  fi
  "$python" -m pip install --quiet --upgrade pip
  install_packages --requirement requirements.txt --group dev
  # This fairseq's metadata requires a hydra that pip cannot install, and that it does not need.
  install_packages --no-deps --editable .
}

# Usage: build_fairseq_wheel OUTPUT_DIRECTORY
build_fairseq_wheel() {
  # pip's build isolation would download a second torch, which is several gigabytes.
  install_packages --target "$1/build-tools" --no-warn-conflicts setuptools cython numpy
  # --no-cache-dir keeps this reduced wheel out of the user's other environments.
  PYTHONPATH=$PWD/tools/torch_build_stub:$1/build-tools "$python" -m pip wheel --quiet --no-deps \
    --no-build-isolation --no-cache-dir --wheel-dir "$1" "$(grep ^fairseq-fixed requirements-fairseq.txt)"
}

set_up_pip_route() {
  local version
  version=$(cat .python-version)
  if [ ! -x "$python" ]; then
    if "${PYTHON:=python$version}" -c '' 2>/dev/null; then
      "$PYTHON" -m venv "$environment"
    else
      create_conda_environment "cannot run $PYTHON. Install Python $version, or micromamba." \
        "python=$version" pip
      touch "$environment/.pip-route"
    fi
  fi
  if [ "$requested_build" = cuda ] && has_cpu_only_torch; then
    "$python" -m pip uninstall --quiet --yes torch
    bash tools/install-torch.sh "$python" cuda
  fi
  if [ ! -x "$environment/bin/fairseq-train" ]; then
    echo "Downloading torch and compiling fairseq. This takes a few minutes, once."
    "$python" -m pip install --quiet --upgrade pip
    wheel_directory=$(mktemp -d)
    trap 'wait; rm -rf "$wheel_directory"' EXIT
    build_fairseq_wheel "$wheel_directory" &
    local build_pid=$!
    bash tools/install-torch.sh "$python" "$torch_build"
    wait $build_pid
    install_packages --find-links "$wheel_directory" --requirement requirements-fairseq.txt
  fi
  install_packages --editable . --group dev
}

# An existing environment keeps its route.
if [ -d "$environment/conda-meta" ] && [ ! -e "$environment/.pip-route" ]; then
  route=conda
elif [ -x "$python" ]; then
  route=pip
fi
case $route in
  pip) set_up_pip_route ;;
  conda) set_up_conda_route ;;
  *) exit_with_error "ROUTE must be pip or conda, got '$route'." ;;
esac

# fairseq looks for --user-dir in site-packages, where an editable install puts no package.
ln -sfn "$PWD/fairseq_stroke" "$(get_site_packages)/fairseq_stroke"
# pip compiles bytecode on one core. Some packages ship files that are not valid Python 3.
"$python" -W ignore -m compileall -qq -j 0 -x '/tests/' "$(get_site_packages)" || true
"$python" -W ignore -c 'import fairseq'
