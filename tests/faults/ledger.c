#include "faults/ledger.h"

#include "history/upkeep.h"
#include "store/catch_up.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { SLAB_SIZE = 300, ONE_DELETE_IN = 25, ONE_LATE_IN = 8, LATEST_MS = 150, ID_SIZE = 24 };

ledger_lane *ledger;

void start_fleet(bool kafka, int64_t retention_ms)
{
    if (ledger) munmap(ledger, LANES * sizeof *ledger);
    ledger = shared_memory(LANES * sizeof *ledger);
    use_new_store(kafka);
    gw_store *store = open_store(NULL);
    gw_type *fleet = NULL;
    const gw_type_options options = {.name = FLEET,
                                     .spec = "n:Integer,dtg:Date,*geom:Point",
                                     .time_attribute = "dtg",
                                     .retention_ms = retention_ms,
                                     .partitions = PARTITIONS};
    ASSERT_OK(gw_store_create_type(store, &options, &fleet, &failure));
    set_slab_size(fleet, SLAB_SIZE);
    gw_store_close(store);
}

gw_type *open_fleet(const char *machine)
{
    gw_store *store = NULL;
    gw_type *fleet = NULL;
    const gw_store_options options = {.data = machine ? scratch_path(machine) : NULL,
                                      .notice = remember_notice};
    CHILD_OK(gw_store_open(&options, &store, &failure));
    CHILD_OK(gw_store_open_type(store, FLEET, &fleet, &failure));
    return fleet;
}

void close_fleet(gw_type *fleet)
{
    gw_store_close(fleet->store);
}

int enter_line(int lane)
{
    const int number = ledger[lane].taken;
    if (number == LANE_CAPACITY) child_passes("the ledger is full");
    uint64_t seed = (uint64_t)number * LANES + (uint64_t)lane;
    ledger_line *line = &ledger[lane].lines[number];
    line->time_ms = line->written_ms = gw_now_ms();
    line->is_delete = random_below(&seed, ONE_DELETE_IN) == 0;
    if (!line->is_delete && random_below(&seed, ONE_LATE_IN) == 0)
        line->time_ms -= (int64_t)random_below(&seed, LATEST_MS);
    ledger[lane].taken++;
    return number;
}

static gw_value position_of(int number)
{
    return gw_point_value(number % IDS + number * 1e-6, number * 1e-5);
}

gw_status write_line(gw_writer *writer, int lane, int number)
{
    const ledger_line *line = &ledger[lane].lines[number];
    char id[ID_SIZE];
    snprintf(id, sizeof id, "%d", lane * IDS + number % IDS);
    const gw_value values[] = {gw_integer_value(number), gw_time_value(line->time_ms),
                               position_of(number)};
    return line->is_delete ? gw_writer_delete(writer, id, &failure)
                           : gw_writer_put(writer, id, values, 3, &failure);
}

gw_status write_round(gw_type *fleet, gw_writer *writer, int lane)
{
    const int first = ledger[lane].taken;
    const uint64_t acknowledged = gw_writer_count(writer).acknowledged;
    for (int i = 0; i < ROUND && write_line(writer, lane, enter_line(lane)) == GW_OK;)
        i++;
    const gw_status status = gw_writer_flush(writer, &failure);
    const gw_writer_counts counts = gw_writer_count(writer);
    /* Kafka's counts do not tell which records they mean; the embedded log keeps to their order. */
    const bool is_known = status == GW_OK || !fleet->store->log->is_remote;
    const int stored_until = first + (int)(counts.acknowledged - acknowledged);
    for (int i = first; is_known && i < ledger[lane].taken; i++)
        ledger[lane].lines[i].fate = i < stored_until                           ? STORED
                                     : i < stored_until + (int)counts.uncertain ? UNKNOWN
                                                                                : REFUSED;
    ledger[lane].settled = ledger[lane].taken;
    return status;
}

gw_status write_rounds(gw_type *fleet, int lane, int rounds)
{
    gw_writer *writer = NULL;
    gw_status status = gw_writer_open(fleet, &writer, &failure);
    for (int i = 0; status == GW_OK && i < rounds; i++)
        status = write_round(fleet, writer, lane);
    gw_writer_close(writer, NULL);
    return status;
}

int64_t records_written(void)
{
    int64_t count = 0;
    for (int lane = 0; lane < LANES; lane++)
        count += ledger[lane].taken;
    return count;
}

int64_t offsets_held(gw_type *type)
{
    gw_positions ends;
    CHILD_OK(gw_history_ends(type, &ends, &failure));
    int64_t count = 0;
    for (int i = 0; i < ends.count; i++)
        count += ends.of[i].offset;
    return count;
}

gw_view *open_live(gw_type *type, const gw_live_options *options)
{
    gw_view *view = NULL;
    CHILD_OK(gw_view_open_live(type, options, &view, &failure));
    return view;
}

gw_status tidy(gw_type *fleet)
{
    gw_decoder decoder = gw_type_decoder(fleet, false);
    gw_upkeep upkeep = {.finishing = true, .waits = true, .all_segments = true};
    return gw_history_upkeep(&fleet->history, &decoder, &upkeep, &failure);
}

bool parse_id(const char *id, int *lane, int *index)
{
    char *end;
    const long number = strtol(id, &end, 10);
    *lane = (int)(number / IDS);
    *index = (int)(number % IDS);
    return end > id && !*end && number >= 0 && number < LANES * IDS;
}

bool identify(const gw_feature *feature, int *lane, int *number)
{
    gw_value values[3];
    gw_feature_get_all(feature, values, 3);
    int index;
    *number = (int)values[0].integer;
    if (!parse_id(gw_feature_id(feature), lane, &index) || *number < 0 ||
        *number >= ledger[*lane].taken || *number % IDS != index)
        return false;
    const ledger_line *line = &ledger[*lane].lines[*number];
    const gw_point point = values[2].geometry.point, expected = position_of(*number).geometry.point;
    return !line->is_delete && values[1].time_ms == line->time_ms &&
           gw_feature_time(feature) == line->time_ms && point.x == expected.x &&
           point.y == expected.y;
}
