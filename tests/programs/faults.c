/* For LD_PRELOAD: a fault at an exact step of a program under test. The steps are its writes, renames and removals of
 * files in the working directory, and its allocations of fields, which count as the file "memory".
 *
 *   FAULT_PROGRAM  the name of the program
 *   FAULT_FILE     a pattern for the files whose steps count; by default all but "memory"
 *   FAULT_STEP     the fault comes before this one, counted from 0
 *   FAULT          a signal's number, or 0 for a resource that is used up from then on, after one short write
 *   FAULT_RANKS    a pattern for the ranks that have it; by default 0
 *   FAULT_ROOM     if set, there is no fallocate, and after trying it a rank cannot write beyond this byte of a file
 *   FAULT_ROOT     if set, a directory that stands for / in the files that describe control groups
 *
 * Each step that counts is noted on stderr. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define NEXT(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

/* Returns for how many steps the resource has been used up. */
static long step(const char *name)
{
    static long steps;
    bool counts = getenv("FAULT_FILE") ? fnmatch(setting("FAULT_FILE", ""), name, 0) == 0 : strcmp(name, "memory") != 0;
    if (!counts || strchr(name, '/') || strcmp(program_invocation_short_name, setting("FAULT_PROGRAM", "")) != 0 ||
        fnmatch(setting("FAULT_RANKS", "0"), setting("OMPI_COMM_WORLD_RANK", "0"), 0) != 0)
        return 0;
    fprintf(stderr, "step: %s\n", name);
    long late = ++steps - strtol(setting("FAULT_STEP", "1000000000"), NULL, 10);
    int number = (int)strtol(setting("FAULT", "0"), NULL, 10);
    if (number != 0 && late == 1)
        raise(number);
    return number == 0 && late > 0 ? late : 0;
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    char link[64], path[PATH_MAX] = "", here[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool is_here = readlink(link, path, sizeof path - 1) > 0 && getcwd(here, sizeof here) && strstr(path, here) == path;
    long full = is_here ? step(path + strlen(here) + 1) : 0;
    if (full == 0 || (full == 1 && size > 1))
        return NEXT(pwrite)(fd, data, full ? size / 2 : size, offset);
    errno = ENOSPC;
    return -1;
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    if (!getenv("FAULT_ROOM"))
        return NEXT(fallocate)(fd, mode, offset, size);
    rlim_t room = strtoul(setting("FAULT_ROOM", ""), NULL, 10);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room});
    errno = EOPNOTSUPP;
    return -1;
}

FILE *fopen(const char *path, const char *mode)
{
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", strstr(path, "/cgroup") ? setting("FAULT_ROOT", "") : "", path);
    return NEXT(fopen)(moved, mode);
}

int rename(const char *from, const char *to)
{
    if (!step(from))
        return NEXT(rename)(from, to);
    errno = ENOSPC;
    return -1;
}

int unlink(const char *path)
{
    step(path);
    return NEXT(unlink)(path);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    enum { SMALLEST_FIELD = 16384 };
    return size >= SMALLEST_FIELD && step("memory") ? ENOMEM : NEXT(posix_memalign)(memory, alignment, size);
}
