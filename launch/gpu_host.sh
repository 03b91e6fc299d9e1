#!/usr/bin/env bash
# Runs a vfi command on all GPUs of this host, in one process. Needs `pip install '.[train,cuda]'`.
#
#   launch/gpu_host.sh train --config=configs/micnn_paper.py --data_dir=data --workdir=runs/paper
set -euo pipefail

# Naming the platform makes a broken CUDA install an error, not a slow run on the CPU.
export JAX_PLATFORMS=${JAX_PLATFORMS:-cuda,cpu}
exec vfi "$@"
