"""invert writes the reference propagators on each back end, with halos, on two ranks, and in batches of any size."""

from harness import ProgramTest, split_along, with_reference_cases

every_case = with_reference_cases("invert/")
own_coordinates = with_reference_cases("invert/dbclover_volume", "invert/tmwilson_point")


@every_case
class OnCpu(ProgramTest):
    pass


@every_case
class WithHalosOneByOne(ProgramTest):
    options = ("--partition=xyzt",)
    added_input = "MaxBatchSize = 1"


@every_case
class SplitInT(ProgramTest):
    ranks = 2
    added_input = split_along("t") + "MaxBatchSize = 5"


@every_case
class SplitInX(ProgramTest):
    ranks = 2
    added_input = split_along("x")


@own_coordinates
class SplitInY(ProgramTest):
    ranks = 2
    added_input = split_along("y")


@own_coordinates
class SplitInZ(ProgramTest):
    ranks = 2
    added_input = split_along("z")


@every_case
class OnGpu(ProgramTest):
    backend = "cuda"
