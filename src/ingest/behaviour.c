/* What a column's values say of its role, whatever its name. */
#include "ingest/loader.h"

#include "base/hash.h"

#include <stdlib.h>

bool gw_holds_times(const gw_loader *loader, const gw_column_survey *column)
{
    if (gw_name_is_forecast(column->name)) return false;
    if (loader->is_frame) return column->declared.kind == GW_DATE && column->filled;
    return 2 * column->time.count > loader->survey.counted && (column->seen & GW_IS_TIME);
}

bool gw_may_hold_epoch_times(const gw_column_survey *column)
{
    /* Ships' numbers and the like have nine digits, as seconds had until 2001. */
    static const int64_t EARLIEST_MS = 1000000000000;
    gw_stamp stamp;
    int64_t time_ms;
    return !(column->seen & ~(GW_IS_ANY_NUMBER | GW_IS_MISSING)) && !column->ranks[GW_ROLE_ID] &&
           !gw_name_is_forecast(column->name) &&
           gw_stamp_read(gw_text_of(column->first.text), &(gw_time_spelling){0}, &stamp) &&
           gw_stamp_time(&stamp, GW_NUMBER_READINGS & ~GW_COMPACT, 0, &time_ms) == GW_STAMP_OK &&
           time_ms >= EARLIEST_MS && time_ms <= gw_now_ms();
}

bool gw_may_be_serial(const char *text)
{
    double days;
    return gw_coordinate_parse(gw_text_of(text), &days) && days >= 20000 && days < 60000;
}

static uint32_t sample_at(const gw_loader *loader, int column, uint32_t row)
{
    return column >= 0 && column < GW_SAMPLE_COLUMNS ? loader->samples[column][row] : 0;
}

static bool differs(const gw_loader *loader, int column, uint32_t row, uint32_t other)
{
    return sample_at(loader, column, row) != sample_at(loader, column, other);
}

bool gw_stands_still(const gw_loader *loader, const gw_column_survey *column)
{
    const int *roles = loader->roles, index = (int)(column - loader->survey.columns);
    const int clock = index == roles[GW_ROLE_TIME] ? roles[GW_ROLE_CLOCK] : GW_NO_COLUMN;
    uint64_t keys[GW_SAMPLE_ROWS]; /* Sorted, they give each feature's rows in turn. */
    size_t count = 0, moves = 0, stalls = 0;
    for (uint32_t row = 0; row < GW_SAMPLE_ROWS; row++) {
        const uint64_t id =
            loader->options->fixed_id ? 1 : sample_at(loader, roles[GW_ROLE_ID], row);
        if (id && sample_at(loader, index, row)) keys[count++] = id << 32 | row;
    }
    qsort(keys, count, sizeof *keys, gw_hash_order);
    for (size_t i = 1; i < count; i++) {
        const uint32_t row = (uint32_t)keys[i], before = (uint32_t)keys[i - 1];
        bool moved = false;
        for (gw_role role = GW_ROLE_LON; role <= GW_ROLE_GEOMETRY; role++)
            moved |= differs(loader, roles[role], row, before);
        if (!moved || keys[i] >> 32 != keys[i - 1] >> 32) continue;
        moves++;
        stalls += !differs(loader, index, row, before) && !differs(loader, clock, row, before);
    }
    return 2 * stalls > moves;
}
