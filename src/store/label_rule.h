/* What a writer may write, and under which label. Every record that enters the store has passed
 * through here, as every feature that leaves it has through the visibility filter. docs/labels.md
 * states the rule. */
#ifndef GW_STORE_LABEL_RULE_H
#define GW_STORE_LABEL_RULE_H

#include "store/roster.h"

#include <time.h>

/* One writer's. Others may read `standing` and `failure`. */
typedef struct {
    gw_writer *writer;
    gw_type *type, *shared;
    gw_roster *roster;
    const gw_positions *written; /* As of the last flush. May be NULL. */
    gw_error failure;            /* Why it can check no more. */

    bool names_label; /* Otherwise it keeps each feature's. */
    gw_buffer named;
    gw_text_set ever_named; /* Those that its store does not satisfy. */
    bool has_announced;

    bool is_due; /* What it has read is too old for the next write. */
    int64_t due_at_ns;
    bool reads;           /* False while the type has no labels. */
    gw_standings own;     /* What it has written since it read. */
    int64_t own_count;    /* Of those records. */
    gw_standing standing; /* Of the id that was checked last. */
    gw_buffer kept;       /* Its label. */
    gw_buffer joined;     /* That, and the labels of the time that was checked last. */
} gw_label_rule;

/* Whether the writers of `store` may name that label, which may be NULL. */
gw_status gw_store_check_label(const gw_store *store, const char *label, gw_error *err);

/* Close it after a failure too. */
gw_status gw_label_rule_open(gw_label_rule *rule, gw_writer *writer, gw_type *type, gw_error *err);
void gw_label_rule_close(gw_label_rule *rule);

/* As gw_writer_set_label. */
gw_status gw_label_rule_name(gw_label_rule *rule, const char *label, gw_error *err);

/* Call it after each flush, with what the producer lent. */
void gw_label_rule_note_flush(gw_label_rule *rule, const gw_positions *written);

/* As if it had never been given a label, and had read nothing. */
void gw_label_rule_reset(gw_label_rule *rule);

/* The exact clock would slow each write down. */
static inline bool gw_label_rule_is_due(const gw_label_rule *rule)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return rule->is_due || now.tv_sec * INT64_C(1000000000) + now.tv_nsec >= rule->due_at_ns ||
           (!rule->reads && rule->shared->label_note == GW_LABELS_SOME);
}

/* True while neither the type nor the writer has a label: a put then needs no check or note. */
static inline bool gw_label_rule_is_idle(const gw_label_rule *rule)
{
    return !rule->reads && rule->named.size == 0 && !gw_label_rule_is_due(rule);
}

/* Each gives GW_ERR_DENIED if the record must not be written. `label` is the new version's, and
 * lasts until the next call. With `must_be_new`, a feature that exists gives GW_ERR_EXISTS. */
gw_status gw_label_rule_check_put(gw_label_rule *rule, gw_text id, int64_t event_time_ms,
                                  bool must_be_new, gw_text *label, gw_error *err);
gw_status gw_label_rule_check_delete(gw_label_rule *rule, gw_text id, gw_error *err);
gw_status gw_label_rule_check_erasure(gw_label_rule *rule, const gw_erasure *erasure,
                                      gw_error *err);
gw_status gw_label_rule_check_clear(gw_label_rule *rule, gw_error *err);

/* Call each once the record that was checked last has been taken. */
gw_status gw_label_rule_note_put(gw_label_rule *rule, gw_text id, int64_t event_time_ms,
                                 gw_text label, gw_error *err);
gw_status gw_label_rule_note_delete(gw_label_rule *rule, gw_text id, gw_error *err);

#endif
