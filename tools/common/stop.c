#include "common/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static _Atomic time_t asked_at;
static atomic_bool has_hangup;

/* Not simply the second signal: `timeout` and some shells send each one twice. */
static void on_signal(int number)
{
    const time_t now = time(NULL);
    if (!asked_at) asked_at = now;
    if (now - asked_at >= 2) _exit(128 + number);
}

void catch_stop_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup, a hang-up stays ignored. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static void on_hangup(int number)
{
    (void)number;
    has_hangup = true;
}

void catch_server_signals(void)
{
    catch_stop_signals();
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART}, NULL);
}

bool take_hangup(void)
{
    return atomic_exchange(&has_hangup, false);
}

bool stop_requested(void)
{
    return asked_at != 0;
}
