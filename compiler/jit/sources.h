/* Giving a program to a C compiler of the user's. */
#ifndef JIT_SOURCES_H
#define JIT_SOURCES_H

#include "jit/process.h"
#include "program/program.h"

/* Returns the path. */
const char *write_text(Context *context, const char *folder, const char *name, const char *text);
/* Writes the header, the source, and uniform_entry as entry.c. Returns the C files: entry.c
 * first, and those that --link names last. */
Command write_sources(Context *context, const Program *program, Timing timing, const char *folder);
/* `given` is a compiler and any flags, with spaces between. Its flags follow ours, so they win. */
Command compiler_command(const Program *program, Timing timing, const char *given,
                         const char *our_flags, const char *folder);

#endif
