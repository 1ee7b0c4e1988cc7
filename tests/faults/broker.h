/* The broker in GEOWAKE_TEST_KAFKA_DIR. Tests run in parallel, so each that needs it first calls
 * one of the first two, and holds it until the test ends. */
#ifndef TESTS_FAULTS_BROKER_H
#define TESTS_FAULTS_BROKER_H

void share_broker(void);

/* However the test ends, the broker is running again before another gets it. */
void own_broker(void);

/* SIGSTOP, SIGCONT or SIGKILL. Returns once it has taken effect. */
void signal_broker(int signal_number);
void stop_broker(void);
void start_broker(void);

#endif
