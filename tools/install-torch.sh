#!/usr/bin/env bash
# Install torch with pip. Usage: install-torch.sh PYTHON cpu|cuda
# PyPI's Linux build includes CUDA. The CPU build is in PyTorch's own index, or in TORCH_CPU_INDEX.
set -euo pipefail
python=$1 torch_build=$2
cpu_index=${TORCH_CPU_INDEX:-https://download.pytorch.org/whl/cpu}
constraints=$(dirname "$0")/../requirements-fairseq.txt

# setup-env.sh compiles the bytecode afterward, on all cores.
install_packages() {
  "$python" -m pip install --quiet --no-compile --constraint "$constraints" "$@"
}

if [ "$torch_build" = cpu ] && [ "$(uname)" = Linux ]; then
  # Without retries, so that an unreachable index delays the setup by at most one timeout.
  cpu_version=$(
    "$python" -m pip index versions torch --index-url "$cpu_index" --retries 0 --timeout 5 \
      2>/dev/null | sed -n 's/^torch (\(.*+cpu\))$/\1/p' || true
  )
  # --no-deps, because torch's dependencies come from the user's own index, below.
  if [ -n "$cpu_version" ] &&
    install_packages --no-deps --index-url "$cpu_index" "torch==$cpu_version"; then
    echo "Installed torch $cpu_version. For a GPU, run: make setup TORCH_BUILD=cuda"
  else
    echo "No CPU build of torch is available from $cpu_index. Installing the default build."
  fi
fi
install_packages torch
