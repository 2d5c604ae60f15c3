#!/usr/bin/env bash
# Usage: slurm_peer.sh STARTS JOBS, beside an idle Slurm.
# Prints nanoseconds: for each of STARTS jobs from its submission to its start; then for JOBS trivial
# ones from the first submission to the last end, with an sbatch each, and as one array. Slurm's clock
# starts when the first sbatch has returned.
set -euo pipefail
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

await_empty_queue() {
  while [[ $(squeue --noheader) ]]; do sleep 0.1; done
}

for ((i = 0; i < $1; ++i)); do
  # Out of step with the scheduler's period.
  sleep "0.$((i * 7 % 10))"
  sbatch --quiet --output started --wrap 'date +%s%N'
  submitted=$(date +%s%N)
  await_empty_queue
  echo $(($(cat started) - submitted))
done

# time_jobs SUBMISSIONS SBATCH_ARG...
time_jobs() {
  for ((i = 0; i < $1; ++i)); do
    sbatch --quiet "${@:2}" --output 'ended-%j' --wrap 'date +%s%N'
    ((i > 0)) || submitted=$(date +%s%N)
  done
  await_empty_queue
  echo $(($(sort -n ended-* | tail -n 1) - submitted))
}

time_jobs "$2"
time_jobs 1 --array "1-$2"
