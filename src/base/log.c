#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static bool speaker = true;
static int debug_level = 1;

void log_set_speaker(bool speaks)
{
    speaker = speaks;
}

void log_set_level(int level)
{
    debug_level = level;
}

bool log_shows(int level)
{
    return speaker && level <= debug_level;
}

static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    flockfile(stream);
    fputs(prefix, stream);
    vfprintf(stream, format, arguments);
    fputc('\n', stream);
    fflush(stream);
    funlockfile(stream);
}

void log_line(int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (log_shows(level))
        print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void log_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (log_shows(0))
        print_line(stdout, "# Notice: ", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (speaker)
        print_line(stderr, "Warning: ", format, arguments);
    va_end(arguments);
}
