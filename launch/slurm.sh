#!/usr/bin/env bash
# Runs a vfi command under Slurm, one task for each GPU. Paths must be on a shared file system.
#
#   sbatch launch/slurm.sh train --config=configs/micnn_paper.py --data_dir=data --workdir=runs/paper
#
# Tasks get SIGTERM two minutes before the time limit. Submit the same line again to go on.
#SBATCH --job-name=vfi
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
set -euo pipefail

# From Slurm 22.05 to 23.11, srun does not inherit --cpus-per-task.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
exec srun vfi "$@" --distributed
