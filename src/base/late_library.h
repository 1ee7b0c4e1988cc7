/* Shared libraries that are loaded when they are first needed. PROJ, libcurl and the like
 * bring dozens of others, which would double the time that every program takes to start. */
#ifndef GW_BASE_LATE_LIBRARY_H
#define GW_BASE_LATE_LIBRARY_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* To the variable that gets the function's address. */
} gw_late_function;

typedef struct {
    /* Where the build found it. The loader's own search for that name comes first. */
    const char *path;
    const gw_late_function *functions;
    size_t count;
    void (*start)(void); /* May be NULL. Runs once, before any caller goes on. */
    _Atomic bool is_loaded;
} gw_late_library;

/* Sets the pointers to its functions. From any thread; quick once it has succeeded. */
gw_status gw_late_library_load(gw_late_library *library, gw_error *err);

#endif
