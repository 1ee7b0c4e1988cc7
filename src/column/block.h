/* A block: runs of versions, a column at a time. Only the columns that are asked for are read. */
#ifndef GW_COLUMN_BLOCK_H
#define GW_COLUMN_BLOCK_H

#include "column/ids.h"
#include "wire/update.h"

/* These numbers are stored. */
enum {
    GW_COLUMN_RUNS, /* Their lengths and handovers. */
    GW_COLUMN_IDS,
    GW_COLUMN_TIME,
    GW_COLUMN_LOG_TIME,
    GW_COLUMN_PARTITION,
    GW_COLUMN_OFFSET,
    GW_COLUMN_CORRECTED, /* 0; or 1 more than the log time from it to its correction in the slab. */
    GW_COLUMN_HEAD,      /* The value's bytes before its first attribute, with any label. */
    GW_FIRST_ATTRIBUTE_COLUMN
};

/* From its handover on, a later run of the slab has the feature's newest version. */
#define GW_NO_HANDOVER INT64_MAX

/* A block ends long before this, unless it has a run that cannot be split. */
enum { GW_MOST_BLOCK_ROWS = 1 << 26 };

/* Set the first four, and leave the rest zero. For one thread at a time. */
typedef struct gw_block {
    /* Lends a column's bytes, and GW_NUMBER_SLACK more, until the block is next begun. */
    gw_status (*fetch)(struct gw_block *block, size_t column, gw_bytes *bytes, gw_error *err);
    /* Lends the column's dictionary, as gw_column_read_dictionary gives it. */
    gw_status (*fetch_dictionary)(struct gw_block *block, size_t column,
                                  const gw_column **dictionary, gw_error *err);
    /* Slow work that has changed nothing but `chosen` calls this in place of gw_task_check. */
    gw_status (*check)(struct gw_block *block, gw_error *err);
    gw_column_context context; /* Set its codec. */
    size_t rows;
    size_t column_count; /* Later ones read as empty cells. */
    uint8_t *chosen;     /* By row: 1 or 0. */
    const uint32_t *listed;
    size_t listed_count;
    gw_column *columns;
    size_t capacity;
    gw_buffer chosen_memory, values, id_numbers, lists;
} gw_block;

/* Reads the runs, and chooses every row. Columns below `most_columns` may then be read. */
gw_status gw_block_begin(gw_block *block, size_t column_count, size_t most_columns, gw_error *err);
void gw_block_free(gw_block *block);

gw_status gw_block_read(gw_block *block, size_t index, gw_error *err);

/* If the ids are not numbered, it reads their column instead. */
gw_status gw_block_read_numbered_ids(gw_block *block, gw_numbered_ids *ids, gw_error *err);

/* Reads what gw_block_place needs. */
gw_status gw_block_read_places(gw_block *block, gw_error *err);

/* Leaves chosen only the rows whose `numbers` lie in the range. */
void gw_block_choose_between(gw_block *block, const int64_t *numbers, int64_t least, int64_t most);

/* The same for numbers that are the bits of doubles. */
void gw_block_choose_bits_between(gw_block *block, const int64_t *bits, double least, double most);

size_t gw_block_count_chosen(const gw_block *block);

static inline bool gw_block_any_chosen(const gw_block *block, size_t first, size_t end)
{
    return memchr(block->chosen + first, 1, end - first) != NULL;
}

/* Its place in `chosen`, or NULL. */
static inline uint8_t *gw_block_first_chosen(const gw_block *block, size_t run)
{
    const uint32_t *starts = block->context.runs.starts;
    uint8_t *first = block->chosen + starts[run];
    const size_t rows = starts[run + 1] - starts[run];
    return *first ? first : rows > 1 ? memchr(first, 1, rows) : NULL;
}

static inline void gw_block_leave_run(gw_block *block, size_t run)
{
    const uint32_t *starts = block->context.runs.starts;
    if (starts[run + 1] - starts[run] == 1)
        block->chosen[starts[run]] = 0;
    else
        memset(block->chosen + starts[run], 0, starts[run + 1] - starts[run]);
}

/* Puts the chosen rows in `listed`. Columns that are read afterwards may lack the other rows. */
gw_status gw_block_list_chosen(gw_block *block, gw_error *err);

/* Lists the chosen versions, hands them to the batch as they were written, and flushes it. */
gw_status gw_block_emit(gw_block *block, gw_decoder *decoder, gw_batch *batch, gw_error *err);

/* The rest need their columns to have been read. */

static inline const int64_t *gw_block_numbers(const gw_block *block, size_t column)
{
    return block->columns[column].numbers;
}

static inline gw_text gw_block_id(const gw_block *block, size_t run)
{
    return gw_bytes_text(block->columns[GW_COLUMN_IDS].items[run]);
}

static inline gw_place gw_block_place(const gw_block *block, size_t row)
{
    const uint64_t partition = (uint64_t)gw_block_numbers(block, GW_COLUMN_PARTITION)[row];
    return (gw_place){gw_block_numbers(block, GW_COLUMN_OFFSET)[row],
                      gw_block_numbers(block, GW_COLUMN_LOG_TIME)[row],
                      (int32_t)(partition % GW_MAX_PARTITIONS)};
}

static inline int64_t gw_block_handover(const gw_block *block, size_t run)
{
    const uint64_t wait = (uint64_t)gw_block_numbers(block, GW_COLUMN_RUNS)[run];
    const int64_t last_ms =
        gw_block_numbers(block, GW_COLUMN_TIME)[block->context.runs.starts[run + 1] - 1];
    return wait ? (int64_t)((uint64_t)last_ms + wait - 1) : GW_NO_HANDOVER;
}

/* The bounds of a version's geometry. `*has_bounds` is false if it is null or empty. */
gw_status gw_block_bounds(const gw_block *block, const gw_schema *schema, size_t row,
                          gw_box *bounds, bool *has_bounds, gw_error *err);

#endif
