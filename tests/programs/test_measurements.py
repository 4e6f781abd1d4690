"""The measurements, in offline_measurement and online in hmc_tm."""

import shutil

import comparison
from harness import REFERENCE, SOURCE, ProgramTest, split_along, with_reference_cases


@with_reference_cases("measure/")
class OnCpu(ProgramTest):
    pass


@with_reference_cases("measure/")
class OnGpu(ProgramTest):
    backend = "cuda"


@with_reference_cases("measure/")
class SplitInTime(ProgramTest):
    ranks = 2
    added_input = split_along("t")


@with_reference_cases("measure/loops", "measure/pionnorm", "measure/gradientflow_uneq")
class SplitInZ(ProgramTest):
    ranks = 2
    added_input = split_along("z")


@with_reference_cases("measure/loops")
class FourRanksAlongTheLoop(ProgramTest):
    ranks = 4
    added_input = split_along("z", 4)


MEASUREMENTS = """
L = 4
T = 8
Seed = 77
ThetaT = 1
Kappa = 0.13
2KappaMu = 0.1
BeginOperator CLOVER
  Kappa = 0.12
  CSW = 1.1
  2KappaMu = 0.1
  SolverPrecision = 1e-22
EndOperator
""" + "".join(
    f"BeginMeasurement {kind}\n  Frequency = 1\n  {key}\nEndMeasurement\n"
    for kind, key in {
        "CORRELATORS": "AllTimeSlices = yes",
        "GRADIENTFLOW": "MaxFlowTime = 0.05",
        "POLYAKOVLOOP": "",
        "ORIENTEDPLAQUETTES": "",
    }.items()
)
PION_NORM = "BeginMeasurement PIONNORM\n  Frequency = 1\nEndMeasurement\n"
CHAIN = """
StartCondition = restart
GaugeConfigInputFile = cube.0012
InitialStoreCounter = 1
NSave = 1
Measurements = 5
BeginMonomial GAUGE
  Beta = 5.9
  Timescale = 0
EndMonomial
BeginIntegrator
  NumberOfTimescales = 1
  Tau = 1
  Type0 = 2MN
  IntegrationSteps0 = 5
EndIntegrator
"""


class OnlineAndOffline(ProgramTest):
    def run_chain(self, measurements: str) -> list[list[str]]:
        """Trajectory k leaves conf.k, from k = 1 on."""
        shutil.copy(REFERENCE / "conf" / "cube.0012", self.work)
        self.write("input", measurements + CHAIN)
        self.run_program("hmc_tm", "-f", "input")
        return self.rows("output.data")

    def test_they_agree_after_acceptance_and_rejection(self):
        """Configuration 0 is there so that both programs draw the same slices for the pion norm."""
        flags = [row[comparison.acceptance_column(row)] for row in self.run_chain(MEASUREMENTS + PION_NORM)]
        self.assertEqual(set(flags[1:]), {"0", "1"})
        online, self.work = self.work, self.new_directory()
        for path in online.glob("conf.0*"):
            shutil.copy(path, self.work)
        shutil.copy(online / "cube.0012", self.work / "conf.0000")
        self.write("input", MEASUREMENTS + PION_NORM + "Measurements = 5\nInitialStoreCounter = 0\nNSave = 1\n")
        self.run_program("offline_measurement", "-f", "input")

        numbered = list(online.glob("*.00000[1-4]"))
        self.assertEqual(len(numbered), 4 * (8 + 2))
        for path in numbered:
            comparison.compare(self.work / path.name, path)
        for name in ("polyakovloop_dir0", "oriented_plaquettes.data", "pion_norm.data"):
            for path in (online / name, self.work / name):
                path.write_text(path.read_text().split("\n", 1)[1])
            self.assertEqual(len(self.rows(name)), 4)
            comparison.compare(self.work / name, online / name)

    def test_measuring_leaves_the_chain_alone(self):
        measured = self.run_chain(MEASUREMENTS + PION_NORM)
        self.work = self.new_directory()
        self.assertEqual([row[:-1] for row in self.run_chain("L = 4\nT = 8\nSeed = 77\n")], [r[:-1] for r in measured])


class Offline(ProgramTest):
    def run_changed(self, case: str, old: str, new: str, succeeds: bool):
        self.prepare_case(f"measure/{case}")
        self.assertIn(old, self.read("input"))
        self.write("input", self.read("input").replace(old, new))
        return self.run_program("offline_measurement", "-f", "input", succeeds=succeeds)

    def test_a_failed_solve_names_its_operator_and_leaves_no_result(self):
        for case, old, new, named in [
            ("correlators_tm", "EndOperator", "MaxSolverIterations = 3\nEndOperator", "operator TMWILSON"),
            ("pionnorm_uneq", "= 3000", "= 3", "PIONNORM"),
        ]:
            errors = self.run_changed(case, old, new, succeeds=False).stderr
            self.assertRegex(errors, f"{named}.*did not converge")
            self.assertEqual([*self.work.glob("*onlinemeas*"), *self.work.glob("*pion*")], [])

    def test_a_missing_configuration_keeps_the_earlier_results(self):
        done = self.run_changed("gradientflow", "NSave = 4", "NSave = 5", succeeds=False)
        self.assertIn("cube.0017", done.stderr)
        self.assertEqual([path.name for path in self.work.glob("*gradflow*")], ["gradflow.000012"])

    def test_an_endless_flow_is_refused(self):
        self.assertIn("StepSize", self.run_changed("gradientflow", "= 0.02", "= 1e-30", succeeds=False).stderr)

    def test_a_last_batch_may_be_smaller(self):
        self.run_changed("correlators_clover_samples", "NoSamples = 3", "NoSamples = 13", succeeds=True)
        self.assertEqual(len(list(self.work.glob("onlinemeas.*"))), 13)
        self.compare_with(REFERENCE / "measure" / "correlators_clover_samples" / "expected")

    def test_the_sample_input(self):
        samples = SOURCE / "sample-inputs"
        self.write("hmc.input", (samples / "quenched.input").read_text() + "Measurements = 4\nNSave = 1\n")
        self.run_program("hmc_tm", "-f", "hmc.input")
        self.run_program("offline_measurement", "-f", str(samples / "measure.input"))
        plaquettes = [sum(map(float, row[1:])) / 6 for row in self.rows("oriented_plaquettes.data")]
        for plaquette, row in zip(plaquettes, self.rows("output.data")[1:], strict=True):
            self.assertAlmostEqual(plaquette, float(row[1]), delta=2e-12)
