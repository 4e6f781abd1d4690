"""bench/run and its tool, on shortened inputs."""

import re
import subprocess

import comparison
from harness import REFERENCE, SOURCE, ProgramTest, build_dir, environment


class Bench(ProgramTest):
    def call(self, status: int, *command: object) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(
            words, cwd=self.work, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout.decode()

    def test_the_repeated_field_has_the_plaquettes_of_its_tile(self):
        tile = [build_dir() / "bench" / "tile", REFERENCE / "conf" / "cube32.0012", 4, 8, "conf.0000"]
        self.assertIn("no multiple", self.call(1, *tile, 6, 8))
        for size in [(4, 8), (8, 16)]:
            self.call(0, *tile, *size)
            self.write("input", "L = {}\nT = {}\nBeginMeasurement ORIENTEDPLAQUETTES\nEndMeasurement\n".format(*size))
            self.run_program("offline_measurement", "-f", "input")
        small, large = self.rows("oriented_plaquettes.data")
        for pair in zip(small, large, strict=True):
            comparison.compare_word(self.work, pair, comparison.Bound(2e-12))
        self.assertAlmostEqual(sum(map(float, large[1:])) / 6, 0.576591399267, delta=1e-8)

    def test_a_wrong_result_fails_its_case(self):
        quenched = (SOURCE / "bench" / "inputs" / "checkpoint.input").read_text().replace("conf.0000", "start.lime")
        self.write("hmc-cpu-8.input", "L = 8\nT = 16\n" + quenched)
        options = ["--inputs=.", "--scratch=.", "--logs=logs"]
        report = self.call(1, SOURCE / "bench" / "run", build_dir(), "hmc-cpu", *options)
        self.assertRegex(
            report, re.compile(r"^hmc-cpu-8 +trajectory +[\d.]+ +- +86.7 +- +[\d.]+  FAILED$", re.MULTILINE)
        )
        self.assertIn("FAILED: dH of torsion", report)
        self.assertIn("Trajectory is", self.read("logs/hmc-cpu-8.torsion.hmc_tm.log"))
        self.assertEqual(list(self.work.glob("torsion-bench-*")), [])
