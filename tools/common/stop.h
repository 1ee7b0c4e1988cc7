/* Stopping in good order on SIGINT, SIGTERM and SIGHUP. */
#ifndef TOOLS_COMMON_STOP_H
#define TOOLS_COMMON_STOP_H

#include <stdbool.h>

/* From now on such a signal only asks for a stop, and a closed pipe is a write error. A signal
 * that comes two seconds or more after the first ends the program at once. */
void catch_stop_signals(void);

/* The same for a program that outlives its terminal: SIGHUP does not stop it. */
void catch_server_signals(void);

/* Whether a server has had SIGHUP since the last call. */
bool take_hangup(void);

/* For any thread. */
bool stop_requested(void);

#endif
