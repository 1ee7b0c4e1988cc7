/* Stopping in good order on SIGINT, SIGTERM and SIGHUP. */
#ifndef TOOLS_COMMON_STOP_H
#define TOOLS_COMMON_STOP_H

#include <stdbool.h>

/* From now on such a signal only asks for a stop, and a closed pipe is a write error. A signal
 * that comes two seconds or more after the first ends the program at once. */
void catch_stop_signals(void);

/* For any thread. */
bool stop_requested(void);

#endif
