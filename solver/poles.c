/* The shifts of a rational function, shared out between CG and multigrid by their counted work.
 *
 * Multi-shift CG takes as long as its smallest shift needs. Multigrid takes the same for any shift, but for each. */
#include "base/log.h"
#include "solver/multigrid/multigrid.h"

#include <math.h>

/* Of so many shifts by multigrid, in a unit that is also what each batch costs by itself. */
static int units_for(int shifts)
{
    enum { AT_ONCE = MULTIGRID_BATCH / 2 };
    return shifts + (shifts + AT_ONCE - 1) / AT_ONCE;
}

/* Until it has been measured, multigrid is tried if it was asked for, or is there and should win by round figures. */
static int shifts_for_multigrid(const Dirac *d, const double *shifts, int count, Goal goal)
{
    const PoleRecord *record = &goal.record->poles;
    if (d->flavours == 1 || !(record->cg_work > 0) || (goal.method != BY_MULTIGRID && !multigrid_levels(d->gauge)))
        return 0;
    if (record->multigrid_work == 0 && goal.method == BY_MULTIGRID)
        return (int)fmin(count, MULTIGRID_BATCH / 2.0);
    double unit = record->multigrid_work > 0 ? record->multigrid_work : 5e4 * d->gauge->lattice->layout.sites + 8e9;
    double least = INFINITY;
    int best = 0;
    for (int taken = 0; taken <= count; taken++) {
        double work = unit * units_for(taken);
        if (taken < count)
            work += record->cg_work / sqrt(record->lowest + shifts[count - 1 - taken]);
        best = work < least ? taken : best;
        least = fmin(least, work);
    }
    return best > 0 && (goal.method == BY_MULTIGRID || multigrid_has_room(d->gauge)) ? best : 0;
}

static Outcome by_multigrid(const Dirac *d, Fermion x, Fermion b, const double *shifts, bool from_guess, Goal goal)
{
    Dirac shifted = dirac_shifted(*d, x.members, shifts);
    goal.method = BY_MULTIGRID;
    return solve_by_factors(&shifted, x, fermion_repeated(b, x.members), from_guess, goal, NULL);
}

Outcome solve_poles(const Dirac *d, Fermion x, Fermion b, const double *shifts, PoleStart start, Goal goal,
                    Spectrum *seen)
{
    PoleRecord *record = &goal.record->poles;
    int taken = start == BY_CG_ALONE ? 0 : shifts_for_multigrid(d, shifts, x.members, goal), left = x.members - taken;
    double norm = start == FROM_GUESS ? 0 : fermion_norm(b), gain = log(norm / goal_target(goal, norm));
    double before = work_of_solves(d->gauge);
    *seen = (Spectrum){NAN, NAN};
    Outcome by_cg = {.converged = true};
    if (left > 0 && start == FROM_GUESS)
        by_cg = solve_normal(d, fermion_members(x, 0, left), fermion_repeated(b, left), shifts, true, goal);
    else if (left > 0)
        by_cg = solve_shifted(d, fermion_members(x, 0, left), b, shifts, goal, seen);
    if (taken == 0 && gain > 1) {
        record->lowest = fmax(seen->lowest, 0);
        record->cg_work = (work_of_solves(d->gauge) - before) / gain * sqrt(record->lowest + shifts[left - 1]);
    }
    if (start == BY_CG_ALONE)
        record->multigrid_work *= 0.98; /* so that one bad solve does not keep it out for ever */
    if (taken == 0)
        return by_cg;

    log_line(2, "# Multigrid takes the smallest %d of %d shifts.", taken, x.members);
    before = work_of_solves(d->gauge);
    Outcome both[] = {by_cg,
                      by_multigrid(d, fermion_members(x, left, taken), b, shifts + left, start == FROM_GUESS, goal)};
    if (gain > 1)
        record->multigrid_work = (work_of_solves(d->gauge) - before) / gain / units_for(taken);
    Outcome outcome = worst_outcome(both, left > 0 ? 3 : 2);
    outcome.iterations = both[0].iterations + both[1].iterations;
    return outcome;
}
