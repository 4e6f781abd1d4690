# shellcheck shell=bash
# What hmc-gpu.slurm and hmc-cpu.slurm share: one job of a chain, which queues the next. It is sourced, not submitted.
#
#   HMC_TM      the program (default: hmc_tm, from the PATH)
#   INPUT       the input (default: hmc.input), with StartCondition = continue and InitialStoreCounter = readin
#   JOBS_LEFT   how many jobs may follow this one (default: 20)

# run_chain JOB_SCRIPT [OPTION OF hmc_tm]...
run_chain() {
    local script=$1 program=${HMC_TM:-hmc_tm} input=${INPUT:-hmc.input} left=${JOBS_LEFT:-20}
    local log=hmc.$SLURM_JOB_ID.log next='' status=0
    shift
    "$program" --check --ranks="$SLURM_NTASKS" -f "$input" "$@" >/dev/null || return

    # The next job is queued first, so that it starts even if this one is killed or its node fails.
    if ((left > 0)); then
        next=$(JOBS_LEFT=$((left - 1)) sbatch --parsable --dependency="afterany:$SLURM_JOB_ID" "$script") || return
    fi

    srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "$program" -f "$input" "$@" >>"$log" || status=$?

    # Status 1 is an error that hmc_tm has reported, and that would come again.
    if [[ $next ]] && { ((status == 1)) || grep -q '^# The chain has reached LastTrajectory' "$log"; }; then
        scancel "${next%%;*}"
    fi
    return "$status"
}
