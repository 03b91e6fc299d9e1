#!/usr/bin/env bash
# Trains all of the hybrid from nothing: the matcher, the synthesis, then its perceptual stage,
# which downloads timm/resnet18.a1_in1k. The same command goes on after an interruption.
#
#   vfi dataset VIDEOS --data_dir=data --window=9 --size=576x320 --crops=1 --runs=6
#   launch/train_hybrid.sh data runs [--config.batch_size=32 ...]
#
# The result is RUNS/hybrid.safetensors. Further flags reach every stage, but --weights only the
# first. docs/hybrid.md has the flags for a GPU.
set -euo pipefail
data=${1:?give the folder of the dataset} runs=${2:?give a folder for the runs}
shift 2
configs=$(dirname "$0")/../configs

stage() {
  vfi train --config="$configs/$1.py" --data_dir="$data" --workdir="$runs/$1" "${@:2}"
}

stage hybrid_matcher "$@"
stage hybrid --config.frozen="('matcher',)" "$@" --weights="$runs/hybrid_matcher"
stage hybrid_perceptual "$@" --weights="$runs/hybrid"
vfi export --weights="$runs/hybrid_perceptual" --output="$runs/hybrid.safetensors" --overwrite
