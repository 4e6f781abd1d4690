"""Compares a result with a reference file, within the bounds of its kind. A difference is an AssertionError."""

import math
import re
import struct
import zlib
from array import array
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple


class Bound(NamedTuple):
    absolute: float = 0
    relative: float = 0
    of_largest: float = 0  # a fraction of the largest number in the file


SEVEN_DIGITS = Bound(relative=2e-6)
TABLES = {
    "forces.txt": Bound(relative=1e-7),
    "gradflow.*": Bound(absolute=1e-9),
    "monomial-*.data": Bound(relative=2e-5),
    "onlinemeas.*": Bound(absolute=1e-10, relative=2e-6),
    "oriented_plaquettes.data": Bound(absolute=2e-12),
    "pion_norm.data": Bound(relative=1e-6),
    "pionnormcorrelator*": Bound(relative=2e-6, of_largest=1e-7),
    "polyakovloop_dir*": Bound(absolute=1e-13),
}
REAL = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
LIME_HEADER = struct.Struct(">IHHQ128s")
LIME_MAGIC = 0x456789AB


def expect(condition: bool, path: Path, complaint: str) -> None:
    if not condition:
        raise AssertionError(f"{path.name}: {complaint}")


def rows_of(path: Path) -> list[list[str]]:
    return [words for words in map(str.split, path.read_text().splitlines()) if words]


def acceptance_column(row: list[str]) -> int:
    """In output.data the flag is the last integer. The time follows, and then the rectangle if the action has one."""
    return len(row) - (2 if row[-2].isdigit() else 3)


def word_pairs(got: Path, want: Path) -> list[list[tuple[str, str]]]:
    ours, theirs = rows_of(got), rows_of(want)
    shapes = [[len(row) for row in rows] for rows in (ours, theirs)]
    expect(shapes[0] == shapes[1], got, f"the lines have {shapes[0]} words, not {shapes[1]}")
    return [list(zip(a, b, strict=True)) for a, b in zip(ours, theirs, strict=True)]


def compare_word(path: Path, pair: tuple[str, str], bound: Bound, largest: float = 0) -> None:
    """Integers and text must be equal."""
    ours, theirs = pair
    agree = ours == theirs
    if REAL.fullmatch(ours) and REAL.fullmatch(theirs):
        room = bound.absolute + bound.relative * abs(float(theirs)) + bound.of_largest * largest
        agree = abs(float(ours) - float(theirs)) <= room
    expect(agree, path, f"{ours} in place of {theirs}")


def compare_table(got: Path, want: Path, bound: Bound) -> None:
    pairs = [pair for row in word_pairs(got, want) for pair in row]
    largest = max(abs(float(theirs)) for _, theirs in pairs if REAL.fullmatch(theirs))
    for pair in pairs:
        compare_word(got, pair, bound, largest)


def compare_trajectories(got: Path, want: Path) -> None:
    """Iteration counts and times are not compared."""
    for row in word_pairs(got, want):
        flag = acceptance_column([theirs for _, theirs in row])
        bounds = {0: Bound(), 1: Bound(1e-10), 2: Bound(1e-8), 3: SEVEN_DIGITS, flag: Bound(), flag + 2: SEVEN_DIGITS}
        for column, pair in enumerate(row):
            if column in bounds:
                compare_word(got, pair, bounds[column])


def compare_reversibility(got: Path, want: Path) -> None:
    """The violations are rounding noise, and only have to be small."""
    for row in word_pairs(got, want):
        compare_word(got, row[0], Bound())
        energy, links = float(row[3][0]), float(row[-1][0])
        expect(abs(energy) < 1e-8 and links < 1e-11, got, f"the way back misses by ddh = {energy}, ddU = {links}")


def lime_records(path: Path) -> list[tuple[str, bytes]]:
    """The type and the payload of each record."""
    data, records, start = path.read_bytes(), [], 0
    while start < len(data):
        magic, _, _, length, name = LIME_HEADER.unpack_from(data, start)
        start += LIME_HEADER.size
        expect(magic == LIME_MAGIC and start + length <= len(data), path, "a damaged LIME record")
        records.append((name.split(b"\0")[0].decode(), data[start : start + length]))
        start += (length + 7) // 8 * 8
    return records


def reals_of(payload: bytes, bits: int) -> array:
    values = array("d" if bits == 64 else "f", payload)
    values.byteswap()
    return values


def scidac_checksum(payload: bytes, site_bytes: int) -> list[str]:
    def rotated_sum(period: int) -> int:
        total = 0
        for site, start in enumerate(range(0, len(payload), site_bytes)):
            wide = zlib.crc32(payload[start : start + site_bytes]) << (site % period)
            total ^= (wide & 0xFFFFFFFF) | (wide >> 32)
        return total

    return [f"{rotated_sum(period):08x}" for period in (29, 31)]


def compare_propagators(got: Path, want: Path) -> None:
    ours, theirs = lime_records(got), lime_records(want)
    names = [[name for name, _ in records] for records in (ours, theirs)]
    expect(names[0] == names[1], got, f"the records are {names[0]}, not {names[1]}")
    bits, checksum = 64, []
    for (name, payload), (_, expected) in zip(ours, theirs, strict=True):
        if name in {"xlf-info", "gauge-scidac-checksum-copy", "propagator-type"}:
            expect(payload == expected, got, f"the record {name} differs")
        if name == "etmc-propagator-format":
            bits = int(re.findall(rb"<precision>(\d+)", expected)[0])
        if name == "scidac-binary-data":
            expect(len(payload) == len(expected), got, f"a field has {len(payload)} bytes, not {len(expected)}")
            field = reals_of(expected, bits)
            deviation = math.dist(reals_of(payload, bits), field) / math.hypot(*field)
            expect(deviation <= {64: 1e-10, 32: 2e-7}[bits], got, f"a field deviates by {deviation:.1e}")
            checksum = scidac_checksum(payload, 24 * bits // 8)
        if name == "scidac-checksum":
            expect(re.findall(r"<sum[ab]>(\w+)", payload.decode()) == checksum, got, "a checksum is not its field's")


def compare(got: Path, want: Path) -> None:
    expect(got.is_file(), got, "it was not written")
    if want.name == "output.data":
        compare_trajectories(got, want)
    elif want.name == "return_check.data":
        compare_reversibility(got, want)
    elif want.name.endswith("inverted"):
        compare_propagators(got, want)
    else:
        (bound,) = (bound for pattern, bound in TABLES.items() if fnmatch(want.name, pattern))
        compare_table(got, want, bound)
