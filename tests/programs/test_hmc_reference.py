"""hmc_tm follows the reference chains on each back end, with halos, and on two ranks."""

from harness import ProgramTest, split_along, with_reference_cases

every_case = with_reference_cases("hmc/")


@every_case
class OnCpu(ProgramTest):
    pass


@every_case
class WithHalos(ProgramTest):
    options = ("--partition=xyzt",)


@every_case
class SplitInT(ProgramTest):
    ranks = 2
    added_input = split_along("t")


@every_case
class SplitInX(ProgramTest):
    ranks = 2
    added_input = split_along("x")


@every_case
class OnGpu(ProgramTest):
    backend = "cuda"


@with_reference_cases("hmc/03", "hmc/08", "hmc/09", "hmc/14", "hmc/19")
class OnGpuWithHalos(ProgramTest):
    backend = "cuda"
    options = WithHalos.options


# Ranks that share a GPU take turns on it, which makes each halo exchange slow.
@with_reference_cases("hmc/03", "hmc/11")
class OnGpuSplitInX(ProgramTest):
    backend = "cuda"
    ranks = 2
    added_input = split_along("x")
