#!/usr/bin/env bash
# Runs a vfi command on every host of a TPU pod. Each needs `pip install '.[train,tpu]'`, and the
# recipe under the same path.
#
#   TPU_NAME=pod ZONE=us-central2-b launch/tpu_pod.sh train --config=configs/micnn_paper.py \
#     --config.bfloat16 --data_dir=gs://bucket/data --workdir=gs://bucket/runs/paper
set -euo pipefail

# Quoted, because the remote shell reads the words again.
exec gcloud compute tpus tpu-vm ssh "${TPU_NAME:?}" --zone="${ZONE:?}" --worker=all \
  --command="$(printf '%q ' vfi "$@" --distributed)"
