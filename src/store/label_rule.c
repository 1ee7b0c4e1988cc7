#include "store/label_rule.h"

#include "base/clock.h"
#include "feature/label.h"
#include "store/label_note.h"
#include "store/writer.h"

/* How long a writer that does not flush goes by what it has read. */
enum { TRUST_MS = 200 };

gw_status gw_label_rule_open(gw_label_rule *rule, gw_writer *writer, gw_type *type, gw_error *err)
{
    *rule = (gw_label_rule){.writer = writer, .type = type, .is_due = true};
    const gw_status status = gw_type_shared(type, &rule->shared, err);
    return status == GW_OK ? gw_roster_hold(type, &rule->roster, err) : status;
}

void gw_label_rule_reset(gw_label_rule *rule)
{
    rule->names_label = false;
    rule->is_due = true;
    gw_buffer_free(&rule->named);
    gw_text_set_free(&rule->ever_named);
}

void gw_label_rule_note_flush(gw_label_rule *rule, const gw_positions *written)
{
    rule->is_due = true;
    rule->written = written;
    if (written && rule->shared != rule->type) gw_type_note_written(rule->shared, written);
}

void gw_label_rule_close(gw_label_rule *rule)
{
    gw_label_rule_reset(rule);
    gw_roster_release(rule->roster);
    gw_standings_free(&rule->own);
    gw_buffer_free(&rule->kept);
    gw_buffer_free(&rule->joined);
}

gw_status gw_store_check_label(const gw_store *store, const char *label, gw_error *err)
{
    const gw_text text = gw_text_of(label ? label : "");
    const gw_status status = gw_label_check(text, err);
    if (status != GW_OK || !store->must_hold_labels || gw_label_allows(text, store->authorizations))
        return status;
    return gw_fail(err, GW_ERR_DENIED,
                   "the label '%.*s' cannot be written without authorizations that satisfy it",
                   GW_QUOTED(text));
}

/* The least authorization that sorts after `last`; empty if there is none. */
static gw_text next_authorization(const char *authorizations, gw_text last)
{
    gw_text next = {0};
    for (const char *at = authorizations; *at; at += *at == ',') {
        const gw_text name = {at, strcspn(at, ",")};
        at += name.size;
        if (gw_bytes_order(gw_text_bytes(last), gw_text_bytes(name)) < 0 &&
            (!next.size || gw_bytes_order(gw_text_bytes(name), gw_text_bytes(next)) < 0))
            next = name;
    }
    return next;
}

gw_status gw_store_derived_label(const gw_store *store, gw_buffer *label, gw_error *err)
{
    gw_text name = gw_text_of("");
    while ((name = next_authorization(store->authorizations, name)).size) {
        gw_buffer_add_string(label, label->size ? "&\"" : "\"");
        for (size_t i = 0; i < name.size; i++) {
            if (name.data[i] == '"' || name.data[i] == '\\') gw_buffer_add_char(label, '\\');
            gw_buffer_add_char(label, name.data[i]);
        }
        gw_buffer_add_char(label, '"');
    }
    return gw_buffer_string(label) ? gw_buffer_status(label, err) : gw_fail_memory(err);
}

gw_status gw_label_rule_name(gw_label_rule *rule, const char *label, gw_error *err)
{
    const gw_store *store = rule->type->store;
    const gw_text text = gw_text_of(label ? label : "");
    const gw_status status = gw_store_check_label(store, label, err);
    if (status != GW_OK) return status;
    if (!gw_buffer_reserve(&rule->named, text.size) ||
        (!gw_label_allows(text, store->authorizations) &&
         gw_text_set_add(&rule->ever_named, text) == GW_NO_NUMBER))
        return gw_fail_memory(err);
    gw_buffer_clear(&rule->named);
    gw_buffer_add(&rule->named, text.data, text.size);
    rule->names_label = label != NULL;
    return GW_OK;
}

/* A program that labels what it writes must be able to write it again. */
static bool sees(gw_text label, void *ctx)
{
    const gw_label_rule *rule = ctx;
    return label.size == 0 || gw_label_allows(label, rule->type->store->authorizations) ||
           gw_text_set_find(&rule->ever_named, label) != GW_NO_NUMBER;
}

/* For a failure that is in `rule->failure`. Nothing is written after it, as after one of the log.
 */
static gw_status give_up(gw_label_rule *rule, gw_status status, const char *doing, gw_error *err)
{
    gw_error *failure = &rule->failure;
    if (status == GW_OK) return failure->status = GW_OK;
    /* These would pass for the refusal of one record. */
    const bool is_mild =
        status == GW_ERR_INVALID || status == GW_ERR_DENIED || status == GW_ERR_EXISTS;
    failure->status = is_mild ? GW_ERR_UNAVAILABLE : status;
    if (status != GW_ERR_NOT_FOUND)
        gw_error_prefix(failure, "a writer of %s must %s", gw_type_schema(rule->type)->name, doing);
    rule->is_due = true;
    return gw_error_copy(err, failure);
}

static gw_status check_reading(gw_label_rule *rule, gw_status status, gw_error *err)
{
    return give_up(rule, status, "read it for its labels", err);
}

/* With Kafka maintenance does it in time, unless it is busy. While the brokers are down, records
 * are queued as ever. */
static gw_status refresh_note(gw_type *type, gw_error *err)
{
    gw_store *store = type->store;
    if (!store->log->is_remote) return gw_type_refresh(type, err);
    if (gw_monotonic_ms() - store->refreshed_at_ms > GW_LABEL_NOTE_AGE_MS)
        gw_store_refresh(store, GW_BACKGROUND_TIMEOUT_MS, NULL);
    return GW_OK;
}

/* A type from before the notes is surveyed once, by its first writer. */
static gw_status may_have_labels(gw_label_rule *rule, bool *may, gw_error *err)
{
    gw_type *type = rule->type;
    *may = true;
    if (gw_dialect_of(gw_type_schema(type)).is_foreign ||
        rule->shared->label_note == GW_LABELS_SOME)
        return GW_OK;
    gw_status status = refresh_note(type, err);
    if (status == GW_OK && gw_type_label_note(type) == GW_LABELS_UNKNOWN) {
        gw_label_note found;
        status = gw_roster_survey(rule->roster, &found, err);
        if (status == GW_OK) gw_type_note_found(type, found);
    }
    *may = rule->shared->label_note != GW_LABELS_NONE;
    return status;
}

/* With `insists`, also of a type that has no labels. */
static gw_status read_state(gw_label_rule *rule, bool insists, gw_error *err)
{
    bool may = true;
    gw_status status = gw_error_copy(err, &rule->failure);
    if (status == GW_OK)
        status = check_reading(rule, may_have_labels(rule, &may, &rule->failure), err);
    rule->reads = may || insists;
    if (status == GW_OK && rule->reads) status = gw_writer_flush(rule->writer, err);
    if (status == GW_OK && rule->reads)
        status = check_reading(
            rule, gw_roster_catch_up(rule->roster, rule->written, &rule->failure), err);
    if (rule->own_count && !gw_writer_is_holding(rule->writer)) {
        gw_standings_free(&rule->own);
        rule->own_count = 0;
    }
    rule->is_due = status != GW_OK;
    rule->due_at_ns = (gw_monotonic_ms() + TRUST_MS) * 1000000;
    return status;
}

static gw_status borrow(gw_label_rule *rule, const gw_text *id, const gw_standings **read,
                        gw_error *err)
{
    return check_reading(rule, gw_roster_borrow(rule->roster, id, read, &rule->failure), err);
}

static gw_status find_standing(gw_label_rule *rule, gw_text id, bool insists, gw_error *err)
{
    const bool must_read = gw_label_rule_is_due(rule) || (insists && !rule->reads);
    gw_status status = must_read ? read_state(rule, insists, err) : GW_OK;
    gw_standing *standing = &rule->standing;
    *standing = (gw_standing){0};
    if (status != GW_OK || !rule->reads) return status;
    const gw_standings *read = NULL;
    if (!gw_standings_find(&rule->own, id, standing) &&
        (status = borrow(rule, &id, &read, err)) != GW_OK)
        return status;
    if (read) gw_standings_find(read, id, standing);
    gw_buffer_clear(&rule->kept);
    gw_buffer_add(&rule->kept, standing->label.data, standing->label.size);
    standing->label = gw_buffer_text(&rule->kept);
    if (read) gw_roster_give_back(rule->roster);
    return check_reading(rule, gw_buffer_status(&rule->kept, &rule->failure), err);
}

static gw_status fail_hidden(const gw_label_rule *rule, gw_text id, gw_error *err)
{
    return gw_fail(err, GW_ERR_DENIED,
                   "'%.*s' of %s has a label that the writer's authorizations do not satisfy",
                   GW_QUOTED(id), gw_type_schema(rule->type)->name);
}

/* Denies the write unless `accepts` each label that the id has had within the span. */
static gw_status check_labels_in(gw_label_rule *rule, gw_text id, int64_t from_ms, int64_t to_ms,
                                 gw_label_fn *accepts, gw_error *err)
{
    if (!rule->reads) return GW_OK;
    const gw_standings *read;
    const gw_status status = borrow(rule, &id, &read, err);
    if (status != GW_OK) return status;
    const bool accepted =
        gw_standings_labels_in(read, &rule->own, id, from_ms, to_ms, accepts, rule);
    gw_roster_give_back(rule->roster);
    return accepted ? GW_OK : fail_hidden(rule, id, err);
}

static gw_status announce(gw_label_rule *rule, gw_error *err)
{
    if (rule->failure.status != GW_OK) return gw_error_copy(err, &rule->failure);
    if (rule->has_announced || rule->named.size == 0) return GW_OK;
    rule->has_announced = true;
    return give_up(rule, gw_type_announce_labels(rule->type, &rule->failure),
                   "note its first label in the catalog", err);
}

static bool is_live(const gw_label_rule *rule)
{
    const int64_t expiry_ms = gw_type_schema(rule->type)->expiry_ms;
    return rule->standing.exists &&
           (expiry_ms == 0 || gw_now_ms() - rule->standing.time_ms <= expiry_ms);
}

static bool join_if_seen(gw_text label, void *ctx)
{
    gw_label_rule *rule = ctx;
    const bool is_seen = sees(label, rule);
    if (is_seen) gw_label_join(&rule->joined, label);
    return is_seen;
}

/* A version of another time than the current one's may correct a hidden version, or be its copy. */
static gw_status join_labels_at(gw_label_rule *rule, gw_text id, int64_t time_ms, gw_error *err)
{
    const gw_standing *standing = &rule->standing;
    gw_buffer_clear(&rule->joined);
    gw_buffer_add(&rule->joined, standing->label.data, standing->label.size);
    if (!sees(standing->label, rule)) return fail_hidden(rule, id, err);
    const gw_status status = time_ms != INT64_MAX && time_ms != standing->time_ms
                                 ? check_labels_in(rule, id, time_ms, time_ms, join_if_seen, err)
                                 : GW_OK;
    return status == GW_OK ? gw_buffer_status(&rule->joined, err) : status;
}

/* With a retention, what Kafka has dropped was due to be forgotten. */
static gw_status check_label_is_known(const gw_label_rule *rule, gw_text id, gw_error *err)
{
    const gw_schema *schema = gw_type_schema(rule->type);
    if (!rule->standing.is_in_doubt || rule->names_label || schema->retention_ms ||
        rule->shared->label_note != GW_LABELS_SOME)
        return GW_OK;
    return gw_fail(err, GW_ERR_GONE,
                   "'%.*s' of %s may have been given a label in a gap of this machine's history: "
                   "adopt the history of a machine that has those records, or name the label, "
                   "which may be empty",
                   GW_QUOTED(id), schema->name);
}

gw_status gw_label_rule_check_put(gw_label_rule *rule, gw_text id, int64_t event_time_ms,
                                  bool must_be_new, gw_text *label, gw_error *err)
{
    gw_status status = announce(rule, err);
    if (status == GW_OK) status = find_standing(rule, id, must_be_new, err);
    if (status == GW_OK) status = join_labels_at(rule, id, event_time_ms, err);
    if (status == GW_OK) status = check_label_is_known(rule, id, err);
    if (status != GW_OK) return status;
    if (must_be_new && is_live(rule))
        return gw_fail(err, GW_ERR_EXISTS, "%s has a feature '%.*s' already",
                       gw_type_schema(rule->type)->name, GW_QUOTED(id));
    *label = gw_buffer_text(rule->names_label ? &rule->named : &rule->joined);
    return GW_OK;
}

gw_status gw_label_rule_check_delete(gw_label_rule *rule, gw_text id, gw_error *err)
{
    gw_status status = announce(rule, err);
    if (status == GW_OK) status = find_standing(rule, id, false, err);
    return status != GW_OK || !rule->standing.exists || sees(rule->standing.label, rule)
               ? status
               : fail_hidden(rule, id, err);
}

gw_status gw_label_rule_check_erasure(gw_label_rule *rule, const gw_erasure *erasure, gw_error *err)
{
    const gw_status status = find_standing(rule, erasure->id, false, err);
    return status == GW_OK
               ? check_labels_in(rule, erasure->id, erasure->from_ms, erasure->to_ms, sees, err)
               : status;
}

gw_status gw_label_rule_check_clear(gw_label_rule *rule, gw_error *err)
{
    const gw_standings *read;
    gw_status status = read_state(rule, false, err);
    rule->is_due = true; /* So that the next write reads the clear back. */
    if (status != GW_OK || !rule->reads || (status = borrow(rule, NULL, &read, err)) != GW_OK)
        return status;
    const bool sees_all = gw_standings_all_labels(read, sees, rule);
    gw_roster_give_back(rule->roster);
    if (sees_all) return GW_OK;
    return gw_fail(err, GW_ERR_DENIED,
                   "%s cannot be cleared: it has features whose labels the writer's authorizations "
                   "do not satisfy",
                   gw_type_schema(rule->type)->name);
}

/* Their places are made up, since their order is all that counts. */
static gw_status note(gw_label_rule *rule, gw_update update, gw_text id, gw_error *err)
{
    update.key = gw_text_bytes(id);
    update.place.offset = rule->own_count++;
    return check_reading(rule, gw_standings_take(&update, 1, &rule->own, &rule->failure), err);
}

static gw_status note_change(gw_label_rule *rule, gw_text id, int64_t time_ms, gw_text label,
                             gw_error *err)
{
    return note(rule, (gw_update){GW_UPDATE_CHANGE, .time_ms = time_ms, .label = label}, id, err);
}

/* What is noted next for the id is then weighed against its current version. */
static gw_status note_current(gw_label_rule *rule, gw_text id, gw_error *err)
{
    return note_change(rule, id, rule->standing.time_ms, rule->standing.label, err);
}

gw_status gw_label_rule_note_put(gw_label_rule *rule, gw_text id, int64_t event_time_ms,
                                 gw_text label, gw_error *err)
{
    if (!rule->reads) return GW_OK;
    const gw_standing *before = &rule->standing;
    if (before->exists && event_time_ms < before->time_ms) {
        if (label.size == 0) return GW_OK;
        const gw_status status = note_current(rule, id, err);
        return status == GW_OK ? note_change(rule, id, event_time_ms, label, err) : status;
    }
    /* The log's clock may be ahead of this one, and never goes back. */
    int64_t time_ms = gw_now_ms();
    if (before->exists && before->time_ms > time_ms) time_ms = before->time_ms;
    if (event_time_ms < time_ms) time_ms = event_time_ms;
    return note_change(rule, id, time_ms, label, err);
}

gw_status gw_label_rule_note_delete(gw_label_rule *rule, gw_text id, gw_error *err)
{
    if (!rule->standing.exists) return GW_OK;
    const gw_status status = note_current(rule, id, err);
    return status == GW_OK ? note(rule, (gw_update){.kind = GW_UPDATE_DELETE}, id, err) : status;
}
