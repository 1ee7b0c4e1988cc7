#include "base/late_library.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <string.h>

static gw_status load(const gw_late_library *library, gw_error *err)
{
    const char *name = strrchr(library->path, '/') + 1;
    void *handle = dlopen(name, RTLD_LAZY);
    if (!handle) handle = dlopen(library->path, RTLD_LAZY);
    for (size_t i = 0; i < library->count; i++) {
        void *address = handle ? dlsym(handle, library->functions[i].name) : NULL;
        if (!address) return gw_fail(err, GW_ERR_IO, "cannot load %s: %s", name, dlerror());
        memcpy(library->functions[i].pointer, (const void *)&address, sizeof address);
    }
    if (library->start) library->start();
    return GW_OK;
}

gw_status gw_late_library_load(gw_late_library *library, gw_error *err)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (library->is_loaded) return GW_OK;
    GW_LOCK_SCOPE(&mutex);
    const gw_status status = library->is_loaded ? GW_OK : load(library, err);
    library->is_loaded = status == GW_OK;
    return status;
}
