#!/usr/bin/env bash
# Print the torch build to install: cpu or cuda. Usage: select-torch-build.sh auto|cpu|cuda
set -euo pipefail

case $1 in
  cpu | cuda) echo "$1" ;;
  auto)
    # A cluster's login node has no GPU, but its scheduler runs the environment on nodes that do.
    if [ -e /dev/nvidiactl ] || command -v nvidia-smi sbatch qsub bsub >/dev/null; then
      echo cuda
    else
      echo cpu
    fi
    ;;
  *)
    echo "error: TORCH_BUILD must be auto, cpu or cuda, got '$1'." >&2
    exit 2
    ;;
esac
