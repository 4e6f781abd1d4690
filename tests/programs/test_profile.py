"""The profile and the trace that a run leaves."""

import json
import re

from harness import SOURCE, ProgramTest

FILE = '<b>"κ"\\&.input'
INPUT = (SOURCE / "sample-inputs/nf2.input").read_text().replace("Measurements = 40", "Measurements = 2")


def flattened(timers, parent=""):
    for timer in timers:
        path = f"{parent}/{':'.join(filter(None, [timer['group'], timer['name']]))}"
        yield path, timer
        yield from flattened(timer["children"], path)


class Profile(ProgramTest):
    def profile(self, *arguments, **how):
        self.write(FILE, INPUT)
        log = self.run_program("hmc_tm", "-f", FILE, *arguments, **how).stdout
        (path,) = self.work.glob("*.hmc_tm.profile.json")
        profile = json.loads(path.read_text())
        self.assertEqual(profile["input"], FILE)
        return log, dict(flattened(profile["timers"]))

    def test_it_sums_the_lines_of_the_log(self):
        log, timers = self.profile("-o", "a")
        self.assertEqual([path.name for path in self.work.glob("*.json")], ["a.hmc_tm.profile.json"])
        self.assertIn("/HMC/light:det_derivative", timers)
        for path, timer in timers.items():
            times = [float(time) for time in re.findall(rf"Time for \S+ (\S+) s .* {re.escape(path)}\n", log)]
            self.assertEqual(timer["calls"], len(times), path)
            self.assertAlmostEqual(timer["seconds"], sum(times), delta=1e-6 * sum(times) + 1e-9)
            self.assertGreaterEqual(timer["bytes"], sum(child["bytes"] for child in timer["children"]))

    def test_two_ranks_have_a_spread_and_a_trace(self):
        _, alone = self.profile()
        self.work = self.new_directory()
        _, timers = self.profile(ranks=2, env={"TORSION_TRACE": "1"})
        path = "/HMC/light:det_derivative"
        self.assertAlmostEqual(timers[path]["bytes"] / alone[path]["bytes"], 1, delta=0.4)
        events = json.loads(self.read("output.hmc_tm.trace.json"))["traceEvents"]
        self.assertEqual([event["args"]["name"] for event in events if event["ph"] == "M"], ["rank 0", "rank 1"])
        seconds = []
        for process in (1, 2):
            calls = [event for event in events if event["ph"] == "X" and event["pid"] == process]
            self.assertEqual(len(calls), sum(timer["calls"] for timer in timers.values()))
            seconds.append(1e-6 * sum(call["dur"] for call in calls if call["name"] == "light:det_derivative"))
            running = [float("inf")]
            for call in calls:
                start, end = round(1000 * call["ts"]), round(1000 * (call["ts"] + call["dur"]))
                running = [stop for stop in running if stop > start]
                self.assertLessEqual(end, running[-1])
                running.append(end)
        for key, value in {"min": min(seconds), "mean": sum(seconds) / 2, "max": max(seconds)}.items():
            self.assertAlmostEqual(timers[path]["seconds_over_ranks"][key], value, delta=1e-6)

    def test_a_profile_that_cannot_be_written_does_not_fail_the_run(self):
        (self.work / "output.hmc_tm.profile.json").mkdir()
        self.write("input", INPUT)
        self.assertIn("Warning: the profile is lost", self.run_program("hmc_tm", "-f", "input").stderr)
