"""The comparison with the reference notices a result that is just outside its bound."""

from comparison import compare, lime_records
from harness import REFERENCE, ProgramTest


class Comparison(ProgramTest):
    def test_each_reference_file_agrees_with_itself(self):
        for path in REFERENCE.glob("*/*/expected/*"):
            compare(path, path)

    def assert_noticed(self, name, change):
        original = REFERENCE / name
        (self.work / original.name).write_bytes(change(original.read_bytes()))
        self.assertRaises(AssertionError, compare, self.work / original.name, original)

    def test_trajectories(self):
        changes = {
            b"0.318488125303": b"0.318488125503",
            b"0.318979348650": b"0.318979368650",
            b"7.268906e-01": b"nan",
            b" 0 1 5.45": b" 0 0 5.45",
            b"1.059205e-01": b"1.059209e-01",
            b" 2075 ": b" ",
        }
        for pair in changes.items():
            self.assert_noticed("hmc/18-nf211/expected/output.data", lambda data, pair=pair: data.replace(*pair))

    def test_a_missing_line(self):
        self.assert_noticed("hmc/18-nf211/expected/onlinemeas.000000", lambda data: data.partition(b"\n")[2])

    def test_one_bit_of_a_propagator(self):
        name = "invert/tmwilson_point/expected/point.0012.03.04.inverted"
        field = dict(lime_records(REFERENCE / name))["scidac-binary-data"]
        self.assert_noticed(name, lambda data: data.replace(field, field[:-1] + bytes([field[-1] ^ 1])))
