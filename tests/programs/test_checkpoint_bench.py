"""bench/checkpoint, on a tiny lattice."""

import subprocess

from harness import ProgramTest, build_dir, environment


class CheckpointBench(ProgramTest):
    def test_it_reports_and_leaves_no_file(self):
        for words, status, text in (
            (". 4 8 cpu", 0, "of the speed of dd"),
            (". 4 8 abacus", 1, "Error: usage"),
            ("nowhere 4 8 cpu", 1, "Error: dd could not write"),
        ):
            command = [build_dir() / "bench" / "checkpoint", *words.split()]
            done = subprocess.run(
                command, cwd=self.work, env=environment(), capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(text, done.stdout + done.stderr)
            self.assertEqual(list(self.work.iterdir()), [])
