#include "http/streams/stream_table.h"

#include <stdlib.h>

typedef struct entry {
    gw_share *share;
    gw_streams *streams;
    _Atomic size_t openers;
    struct entry *next;
} entry;

struct gw_stream_table {
    pthread_mutex_t mutex; /* Guards the rest. */
    entry *first;
    gw_stream_counts ended; /* Of the entries that have gone. */
};

gw_stream_table *gw_stream_table_new(void)
{
    gw_stream_table *table = calloc(1, sizeof *table);
    if (table) pthread_mutex_init(&table->mutex, NULL);
    return table;
}

static void free_entries(entry *first)
{
    for (entry *next; first; first = next) {
        next = first->next;
        gw_streams_free(first->streams);
        free(first);
    }
}

void gw_stream_table_free(gw_stream_table *table)
{
    free_entries(table->first);
    free(table);
}

/* With the mutex. */
static gw_status entry_for(gw_stream_table *table, gw_share *share, entry **found, gw_error *err)
{
    for (*found = table->first; *found; *found = (*found)->next)
        if ((*found)->share == share) return GW_OK;
    entry *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (entry){.share = share, .next = table->first};
    const gw_status status = gw_streams_new(&gw_default_stream_limits, share, &made->streams, err);
    if (status == GW_OK)
        *found = table->first = made;
    else
        free(made);
    return status;
}

gw_status gw_stream_table_open(gw_stream_table *table, gw_share *share,
                               const gw_stream_order *order, gw_stream **stream, gw_error *err)
{
    entry *own = NULL;
    pthread_mutex_lock(&table->mutex);
    gw_status status = entry_for(table, share, &own, err);
    if (own) own->openers++;
    pthread_mutex_unlock(&table->mutex);
    if (!own) return status;
    status = gw_stream_open(own->streams, order, stream, err);
    own->openers--;
    return status;
}

void gw_stream_table_tend(gw_stream_table *table)
{
    entry *unused = NULL;
    pthread_mutex_lock(&table->mutex);
    for (entry **link = &table->first, *each; (each = *link);) {
        const bool is_opening = each->openers > 0;
        const gw_stream_counts counts = gw_streams_count(each->streams);
        if (is_opening || counts.filters) {
            link = &each->next;
            continue;
        }
        table->ended.events += counts.events;
        table->ended.resyncs += counts.resyncs;
        *link = each->next;
        each->next = unused;
        unused = each;
    }
    pthread_mutex_unlock(&table->mutex);
    free_entries(unused);
}

gw_stream_counts gw_stream_table_count(gw_stream_table *table)
{
    pthread_mutex_lock(&table->mutex);
    gw_stream_counts sum = table->ended;
    for (const entry *each = table->first; each; each = each->next) {
        const gw_stream_counts counts = gw_streams_count(each->streams);
        sum.streams += counts.streams;
        sum.filters += counts.filters;
        sum.journal_bytes += counts.journal_bytes;
        sum.events += counts.events;
        sum.resyncs += counts.resyncs;
    }
    pthread_mutex_unlock(&table->mutex);
    return sum;
}
