"""The samples run as they are, and begin as sample-output/ shows."""

from comparison import Bound, acceptance_column, compare_table, rows_of
from harness import SOURCE, ProgramTest

# Later trajectories differ between machines, as the dynamics is chaotic. The bounds follow the samples' ForcePrecision.
TRAJECTORIES = 4
PLAQUETTE, ENERGY, CORRELATOR = 1e-7, 1e-4, Bound(relative=1e-5, of_largest=1e-6)


class Samples(ProgramTest):
    def check_sample(self, name):
        done = self.run_program("hmc_tm", "-f", str(SOURCE / "sample-inputs" / f"{name}.input"))
        self.assertNotIn("Warning", done.stderr)
        stored = SOURCE / "sample-output" / name
        got, want = self.rows("output.data"), rows_of(stored / "output.data")
        self.assertEqual([len(row) for row in got], [len(row) for row in want])
        flag = acceptance_column(want[0])
        for ours, theirs in zip(got[:TRAJECTORIES], want, strict=False):
            self.assertAlmostEqual(float(ours[1]), float(theirs[1]), delta=PLAQUETTE)
            self.assertAlmostEqual(float(ours[2]), float(theirs[2]), delta=ENERGY)
            self.assertEqual(ours[flag], theirs[flag])
        self.assertGreaterEqual(sum(int(row[flag]) for row in got), 0.7 * len(got))
        for path in stored.glob("onlinemeas.*"):
            compare_table(self.work / path.name, path, CORRELATOR)

    def test_quenched(self):
        self.check_sample("quenched")

    def test_nf2(self):
        self.check_sample("nf2")

    def test_nf211_small(self):
        self.check_sample("nf211-small")


class SamplesOnGpu(Samples):
    backend = "cuda"


class ProductionSample(ProgramTest):
    def test_it_is_valid(self):
        done = self.run_program("hmc_tm", "--check", "-f", str(SOURCE / "sample-inputs" / "nf211-production.input"))
        self.assertIn("# Net action: Nf = 2+1+1\n", done.stdout)
        self.assertNotIn("Warning", done.stderr)
