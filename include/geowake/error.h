/** How every call reports failure: a status, and a message in a gw_error that the caller holds. */
#ifndef GEOWAKE_ERROR_H
#define GEOWAKE_ERROR_H

/* Structs grow at their ends, and a program need not be built again for that. A call that takes
 * options or gives a result is a macro, which passes the sizes that the program was built with to
 * the call's `_sized` twin. Options that the program lacks are zero, and it gets the fields of a
 * result that it has. An option that the library lacks is refused with GW_ERR_INVALID if it is set.
 * A struct that lies inside another, or that the library keeps, has `reserved` room instead. */
#ifdef __cplusplus
#define GW_API extern "C" __attribute__((visibility("default")))
#else
#define GW_API __attribute__((visibility("default")))
#endif

typedef enum {
    GW_OK = 0,
    GW_ERR_INVALID,     /**< Bad input. Nothing was changed. */
    GW_ERR_NOT_FOUND,   /**< No such type, or it was dropped. */
    GW_ERR_EXISTS,      /**< A type of that name exists. */
    GW_ERR_GONE,        /**< The records for that time are no longer held. */
    GW_ERR_UNAVAILABLE, /**< The log refused, or did not answer in time. */
    GW_ERR_UNCERTAIN,   /**< A write timed out or was not synced: it may be in the log. */
    GW_ERR_CORRUPT,     /**< Stored data is damaged, or comes from a later release. */
    GW_ERR_IO,
    GW_ERR_NOMEM,
    GW_ERR_DENIED /**< A visibility label forbids that write. Nothing was changed. */
} gw_status;

/** Filled in on failure only. Needs no freeing; pass NULL if the status is enough. */
typedef struct {
    gw_status status;
    char message[768];
} gw_error;

/** Receives one line that a person should see, but that fails nothing. */
typedef void (*gw_notice_fn)(const char *message, void *ctx);

#endif
