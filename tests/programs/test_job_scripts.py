"""The Slurm scripts, with stand-ins for Slurm's commands and the real hmc_tm."""

import os
import shutil
import subprocess

from chains import ChainTest, fault
from harness import SOURCE, build_dir, environment

STAND_INS = {
    "sbatch": 'echo "$JOBS_LEFT $*" >queue; echo "42;cluster"',
    "scancel": '[ "$1" = 42 ] && rm queue',
    "srun": 'shift; exec "$@" --backend=cpu',
}


class JobScripts(ChainTest):
    def job(self, script="hmc-cpu.slurm", **env):
        """Returns the status, and the job that it has left in the queue."""
        tools = self.new_directory()
        for name, body in STAND_INS.items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        for name in (script, "chain.slurm"):
            shutil.copy(SOURCE / "sample-inputs" / name, self.work)
        queue = self.work / "queue"
        queue.unlink(missing_ok=True)
        slurm = {"SLURM_JOB_ID": "41", "SLURM_NTASKS": "1", "SLURM_CPUS_PER_TASK": "1", "INPUT": "input"}
        env = environment({**slurm, "PATH": f"{tools}:{build_dir()}:{os.environ['PATH']}", **env})
        done = subprocess.run(["bash", script], cwd=self.work, env=env, capture_output=True, check=False)
        return done.returncode, queue.read_text() if queue.exists() else None

    def test_jobs_follow_each_other_to_the_last_trajectory(self):
        for script in ("hmc-cpu.slurm", "hmc-gpu.slurm"):
            self.begin("Measurements = 2\nLastTrajectory = 3")
            queued = f"19 --parsable --dependency=afterany:41 {script}\n"
            self.assertEqual(self.job(script, **fault(FILE="output.data", STEP=1, SIGNAL=9)), (137, queued))
            self.assertEqual([self.job(script), self.job(script)], [(0, queued), (0, None)])
            self.assertEqual(self.trajectories(), [0, 1, 2, 3])

    def test_an_error_or_the_count_of_jobs_ends_them(self):
        for added in ("NoSuchKey = 1", "GaugeConfigInputFile = missing"):
            self.begin(added)
            self.assertEqual(self.job(), (1, None))
        self.begin("Measurements = 1")
        self.assertEqual(self.job(JOBS_LEFT="0"), (0, None))
