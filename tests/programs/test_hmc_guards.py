"""What keeps an ensemble from harm: refusals of bad resubmissions, honest headers, and errors that end all ranks."""

import os
import re
import signal
import subprocess
from pathlib import Path

from chains import ChainTest, fault
from comparison import acceptance_column
from harness import PATIENCE_SECONDS, environment


class Slips(ChainTest):
    def setUp(self):
        self.begin("Measurements = 3")
        self.hmc()

    def assert_refused(self, message):
        before = self.files()
        self.assertRegex(self.hmc(succeeds=False).stderr, message)
        self.assert_files(before)

    def test_a_hot_start_left_in(self):
        self.set_input("StartCondition = hot")
        self.assert_refused("hot would break the chain")

    def test_a_counter_that_was_reset(self):
        self.write("nstore_counter", "0 0 conf.0000\n")
        self.assert_refused("written before trajectory 3: correct nstore_counter")
        (self.work / "nstore_counter").unlink()
        self.assert_refused("(?s)Warning: .*no nstore_counter.*would replace conf.0000")
        self.set_input("InitialStoreCounter = 0")
        self.assert_refused("would replace conf.0000")

    def test_a_second_job_until_the_first_is_killed(self):
        first = self.start_job(fault(FILE="output.data", STEP=0, SIGNAL=signal.SIGSTOP))
        os.waitid(os.P_PID, first.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.assert_refused("another hmc_tm is running in this directory")
        first.kill()
        first.wait(PATIENCE_SECONDS)
        self.hmc()
        self.assertEqual(self.trajectories(), list(range(6)))

    def test_a_flipped_byte(self):
        path = self.work / "conf.0000"
        data = bytearray(path.read_bytes())
        data[data.index(b"ildg-binary-data") + 128 + 7] ^= 1  # the last bit of the first number
        path.write_bytes(data)
        self.assert_refused("conf.0000.*checksum")

    def test_a_lost_checkpoint_and_the_way_back(self):
        self.set_input("Measurements = 1")
        self.assertNotIn("Warning", self.hmc().stderr)
        (self.work / "conf.save").unlink()
        self.assert_refused("cannot read conf.save.* let nstore_counter name an earlier configuration")
        self.write("nstore_counter", "1 3 conf.0000\n")
        self.assertIn("output.data ends with trajectory 3, and this job begins with 3", self.hmc().stderr)
        first, again = (row[:4] for row in self.rows("output.data")[3:])
        self.assertEqual(first, again)

    def test_other_couplings_warn(self):
        self.set_input("Measurements = 0")
        self.write("input", self.read("input").replace("beta = 5.6", "beta = 5.60001"))
        warnings = re.findall("Warning: (.*)", self.hmc().stderr)
        self.assertEqual(len(warnings), 1)
        self.assertIn("conf.0000 has beta = 5.6, but the input gives 5.60001", warnings[0])

    def test_a_counter_that_disagrees_with_the_header_of_a_foreign_file_warns(self):
        self.set_input("Measurements = 0")
        last = int(re.search(rb"trajectory nr = (\d+)", (self.work / "start").read_bytes())[1])
        for step in (1, 2):
            self.write("nstore_counter", f"5 {last + step} start\n")
            self.assertEqual(f"header of start is that of trajectory {last}" in self.hmc().stderr, step != 1)

    def test_a_new_chain_that_replaces_nothing_numbered_only_warns(self):
        self.set_input("InitialStoreCounter = 0\nStartCondition = restart\nMeasurements = 1")
        for _ in range(2):
            self.assertIn("Warning: InitialStoreCounter = 0 begins a new chain", self.hmc().stderr)
        self.assertEqual(self.trajectories(), [0, 1, 2, 0, 0])


class Records(ChainTest):
    def test_headers_describe_the_stored_links(self):
        self.begin("Measurements = 13\nNSave = 1\nReversibilityCheckIntervall = 2")
        self.hmc()
        rows = self.rows("output.data")[1:]
        self.assertEqual(len({(row[acceptance_column(row)], int(row[0]) % 2) for row in rows}), 4)
        self.write("measure", "L = 4\nT = 8\nMeasurements = 12\nNSave = 1\n")
        self.write("measure", self.read("measure") + "BeginMeasurement ORIENTEDPLAQUETTES\nEndMeasurement\n")
        (self.work / "oriented_plaquettes.data").unlink()
        self.run_program("offline_measurement", "-f", "measure")
        for n, (row, planes) in enumerate(zip(rows, self.rows("oriented_plaquettes.data"), strict=True)):
            header = re.search(rb"plaquette = (\S+)\n trajectory nr = (\d+)", (self.work / f"conf.{n:04}").read_bytes())
            self.assertEqual((header[1].decode(), int(header[2])), (row[1], int(row[0])))
            self.assertAlmostEqual(float(header[1]), sum(map(float, planes[1:])) / 6, delta=2e-12)

    def test_the_record_repeats_the_run(self):
        self.begin("Seed = 77")
        self.hmc()
        whole, record = self.files(), self.read("output.record")
        self.assertRegex(record, r"^#### hmc_tm of Torsion .*\n# Started: .*\n# Back end: cpu.*\n# Grid: 1 x 1 x 1 x 1")
        self.assertRegex(record, r"# Start: start with plaquette 0\.\d+, trajectory 0, .* seed 77 at 0 and 0\n")
        self.begin()
        self.write("input", record)
        self.hmc()
        self.assert_files(whole)

    def test_one_line_sums_up_each_trajectory(self):
        self.begin()
        pattern = r"# Trajectory (\d+): dH = (\S+), (\w+); acceptance (\d+)% of \d+; plaquette (\S+); took .* left\n"
        accepted = 0
        for line, row in zip(re.findall(pattern, self.hmc().stdout), self.rows("output.data"), strict=True):
            accepted += line[2] == "accepted"
            self.assertEqual((int(line[0]), line[2] == "accepted"), (int(row[0]), row[acceptance_column(row)] == "1"))
            self.assertAlmostEqual(float(line[1]) / float(row[2]), 1, delta=1e-3)
            self.assertEqual(int(line[3]), round(100 * accepted / (int(row[0]) + 1)))
            self.assertAlmostEqual(float(line[4]), float(row[1]), delta=1e-7)


class Correction(ChainTest):
    def test_a_series_that_cannot_converge_stops_the_run(self):
        self.prepare_case("hmc/13-rat-ratcor")
        self.write("input", re.sub(r"StildeMin.*\n.*", "StildeMin = 1e-8\nStildeMax = 0.02", self.read("input")))
        self.assertIn("the correction series does not converge", self.hmc(succeeds=False).stderr)
        self.assertFalse((self.work / "conf.save").exists())


class FailingRanks(ChainTest):
    def test_some_end_all_with_one_message(self):
        for ranks, failing in ((2, "1"), (4, "[123]")):
            self.begin()
            errors = self.hmc(ranks=ranks, env=fault(FILE="memory", STEP=1, RANKS=failing), succeeds=False).stderr
            self.assertRegex("".join(re.findall("^Error.*\n", errors, re.MULTILINE)), "^Error on rank 1: out of .*\n$")


class LostLog(ChainTest):
    def test_the_run_ends_and_then_says_so(self):
        self.begin()
        with Path("/dev/full").open("w") as full:
            self.assertEqual(self.start_job({}, full).wait(PATIENCE_SECONDS), os.EX_IOERR)
        self.assertEqual(self.trajectories(), [0, 1, 2, 3])


class JobArrays(ChainTest):
    def test_a_second_job_overtakes_one_that_is_replacing_a_file(self):
        self.begin()
        (self.work / "start").rename(self.work / "conf.0000")
        self.write("input", "L = 4\nT = 8\nBeginMeasurement ORIENTEDPLAQUETTES\nEndMeasurement\n")
        pause = fault("offline_measurement", FILE=".output.para*", STEP=1, SIGNAL=signal.SIGSTOP)
        command = self.command("offline_measurement", "-f", "input")
        with subprocess.Popen(
            command, cwd=self.work, env=environment(pause), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as first:
            try:
                state = os.waitid(os.P_PID, first.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                self.assertEqual(state.si_code, os.CLD_STOPPED)
                self.run_program("offline_measurement", "-f", "input")
            finally:
                first.send_signal(signal.SIGCONT)
        self.assertEqual((first.returncode, len(self.rows("oriented_plaquettes.data"))), (0, 2))
        self.assertEqual(list(self.work.glob(".*")), [])


class StoppedMeasurements(ChainTest):
    def test_they_end_between_configurations_and_say_what_is_left(self):
        for program in ("invert", "offline_measurement"):
            self.begin()
            self.prepare_case("invert/clover_tm_volume", "BeginMeasurement ORIENTEDPLAQUETTES\nEndMeasurement")
            stop = fault(program, FILE="oriented_plaquettes.data", STEP=0, SIGNAL=signal.SIGTERM)
            command = self.command(program, "-f", "input")
            done = subprocess.run(
                command, cwd=self.work, env=environment(stop), capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, os.EX_TEMPFAIL)
            self.assertIn("SIGTERM: for the rest set InitialStoreCounter = 16 and Measurements = 1", done.stderr)
            self.assertEqual(len(self.rows("oriented_plaquettes.data")), 1)
            results = sorted(path.name for path in self.work.glob("*vol.*"))
            self.assertEqual(results, [f"vol.0012.0000{n}.inverted" for n in range(2 * (program == "invert"))])
