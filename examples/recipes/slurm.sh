#!/usr/bin/env bash
# A recipe on several nodes, which share the work folder. Submit it again to go on after the time limit.
#
#   SETTINGS=paper sbatch examples/recipes/slurm.sh examples/recipes/table1.sh WORK_DIR DATA_DIR
#
#SBATCH --job-name=dynfact
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=48:00:00
set -euo pipefail

# The recipe runs once, on the first node, and starts each training on all of them.
gpus=${SLURM_GPUS_ON_NODE:?}
export WORKERS=$((${SLURM_NNODES:?} * gpus))
LAUNCHER="srun torchrun --nnodes=$SLURM_NNODES --nproc-per-node=$gpus --rdzv-backend=c10d \
--rdzv-id=${SLURM_JOB_ID:?} --rdzv-endpoint=$(hostname):${PORT:-29500} --no-python"
export LAUNCHER
exec "$@"
