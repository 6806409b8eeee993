#!/usr/bin/env bash
# Train one model on several GPUs. The arguments are passed to fairseq-train.
#
#   One machine:       train_distributed.sh data-bin --arch rnnsearch_stroke
#   On each of four:   NODES=4 NODE=0 MASTER=first.host train_distributed.sh data-bin --arch ...
#   Two CPU processes: CPU=1 PROCESSES=2 train_distributed.sh data-bin --arch ...
#
# NODE is the zero-based node rank. The data-bin and --save-dir must be on a shared file system.
set -euo pipefail
launcher=(
  torchrun --nnodes "${NODES:-1}" --node-rank "${NODE:-0}" --nproc-per-node "${PROCESSES:-gpu}"
  --master-addr "${MASTER:-127.0.0.1}" --master-port "${PORT:-29500}" --no-python
)
train_command=(fairseq-train "$@" --user-dir fairseq_stroke --task stroke_translation)

if [ -z "${CPU:-}" ]; then
  exec "${launcher[@]}" "${train_command[@]}"
fi
# When fairseq reads torchrun's variables itself, it divides by the GPU count, which is 0 here.
exec "${launcher[@]}" bash -c 'exec "$@" --distributed-world-size "$WORLD_SIZE" --distributed-rank "$RANK"' \
  -- "${train_command[@]}" --cpu --distributed-backend gloo --distributed-init-method env:// \
  --distributed-no-spawn --ddp-backend legacy_ddp
