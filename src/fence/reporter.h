#ifndef GW_FENCE_REPORTER_H
#define GW_FENCE_REPORTER_H

/* Hears that a fence cannot be used; and with `message` NULL, that it is mended or gone. */
typedef struct {
    void (*report)(const char *type, const char *fence, const char *message, void *ctx);
    void *ctx;
} gw_fence_reporter;

#endif
