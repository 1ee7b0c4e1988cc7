#include "ingest/names.h"

#include "base/text.h"

enum { KEY_SIZE = 128 };

/* Each list has a space before and after every entry. */
typedef struct {
    int rank;
    const char *names; /* Whole names, in lower case, with only their letters and digits. */
    const char *words; /* Words anywhere in a name. */
} claim;

static const claim claims[GW_ROLE_COUNT][5] = {
    [GW_ROLE_ID] = {{GW_RANK_MOVING_THING,
                     " mmsi icao24 icao hex vehicleid deviceid trackerid assetid unitid vesselid "
                     "shipid aircraftid busid carid truckid taxiid trainid bikeid droneid robotid "
                     "animalid individualid individuallocalidentifier collarid collarcode stormid "
                     "sid imei entityid ",
                     ""},
                    {GW_RANK_CALL_SIGN,
                     " trackid trajectoryid trajid flightid tagid taglocalidentifier sensorid imo "
                     "callsign vin vehicle device ",
                     ""},
                    {GW_RANK_ROW_ID, " id fid uid uuid featureid identifier ", ""},
                    {GW_RANK_ENDS_IN_ID, "", " id "},
                    {GW_RANK_LABEL, " name ", ""}},
    [GW_ROLE_TIME] = {{GW_RANK_TIME,
                       " time timestamp datetime dtg ts basedatetime isotime eventtime fixtime "
                       "gpstime ",
                       ""},
                      {GW_RANK_UTC_WORD, " epoch unixtime recordedat observedat ", " utc gmt "},
                      {GW_RANK_DATE, " date t ", ""},
                      {GW_RANK_TIME_WORD, "", " time timestamp datetime date "}},
    [GW_ROLE_LON] = {{GW_RANK_DEGREES, " lon lng long longitude locationlong ", ""},
                     {GW_RANK_DEGREES_WORD, " longdd ", " lon lng longitude "},
                     {GW_RANK_X, " x pointx xcoord posx ", ""},
                     {GW_RANK_EASTING, "", " easting "}},
    [GW_ROLE_LAT] = {{GW_RANK_DEGREES, " lat latitude locationlat ", ""},
                     {GW_RANK_DEGREES_WORD, "", " lat latitude "},
                     {GW_RANK_X, " y pointy ycoord posy ", ""},
                     {GW_RANK_EASTING, "", " northing "}},
    [GW_ROLE_GEOMETRY] = {{2, " geom ", ""},
                          {1, " geometry wkt thegeom wkbgeometry shape wkb geog ", ""}},
};

/* dBase exports put the type after the name: `LATITUDE,N,12,7`. */
static gw_text without_dbase_type(gw_text name)
{
    const char *comma = memchr(name.data, ',', name.size), *end = name.data + name.size;
    if (!comma || comma == name.data || end - comma < 2 || !comma[1] || !strchr("CDFLMN", comma[1]))
        return name;
    for (const char *c = comma + 2; c < end; c++)
        if (*c != ',' && !gw_is_digit(*c)) return name;
    return (gw_text){name.data, (size_t)(comma - name.data)};
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_word_part(char c)
{
    return gw_is_letter(c) || gw_is_digit(c) || (uint8_t)c >= 0x80;
}

/* True if `list` has the letters and digits of `text`, run together, in any case. */
static bool is_listed(const char *list, gw_text text)
{
    char key[KEY_SIZE + 3] = " ";
    size_t size = 1;
    for (size_t i = 0; i < text.size && size <= KEY_SIZE; i++)
        if (is_word_part(text.data[i]))
            key[size++] = (char)(is_upper(text.data[i]) ? text.data[i] | 0x20 : text.data[i]);
    key[size] = ' ';
    return strstr(list, key) != NULL;
}

/* Words end at punctuation, and before a capital that follows a small letter. */
static bool has_listed_word(const char *list, gw_text name)
{
    for (size_t start = 0, i = 1; i <= name.size; i++) {
        const bool goes_on = i < name.size && is_word_part(name.data[i]) &&
                             (!is_upper(name.data[i]) || is_upper(name.data[i - 1]));
        if (goes_on) continue;
        if (is_listed(list, (gw_text){name.data + start, i - start})) return true;
        start = i;
    }
    return false;
}

/* What follows the last dot of `path` that lies before `limit`. */
static gw_text after_dot(gw_text path, const char *limit)
{
    const char *dot = memrchr(path.data, '.', (size_t)(limit - path.data));
    return dot ? (gw_text){dot + 1, (size_t)(path.data + path.size - dot - 1)} : path;
}

int gw_name_rank(gw_text name, gw_role role)
{
    name = without_dbase_type(name);
    gw_text bare = name; /* Without a unit in brackets. */
    for (size_t i = name.size; i > 1; i--)
        if (name.data[i - 1] == '(' || name.data[i - 1] == '[') bare.size = i - 1;
    const gw_text leaf = after_dot(bare, bare.data + bare.size);
    const gw_text last_two = leaf.size < bare.size ? after_dot(bare, leaf.data - 1) : leaf;
    for (const claim *c = claims[role]; c < claims[role] + GW_COUNT_OF(*claims) && c->rank; c++)
        if (is_listed(c->names, leaf) || is_listed(c->names, last_two) ||
            has_listed_word(c->words, name))
            return c->rank;
    return 0;
}

bool gw_name_is_forecast(gw_text name)
{
    return has_listed_word(" eta etd expires expiry due until ", name);
}

int gw_name_match(gw_text name, const char *typed)
{
    if (gw_text_equals(name, gw_text_of(typed))) return 3;
    if (gw_text_is(name, typed)) return 2;
    gw_buffer attribute = {0};
    gw_buffer_add_attribute_name(&attribute, name);
    const bool same = gw_text_is(gw_buffer_text(&attribute), typed);
    gw_buffer_free(&attribute);
    return same;
}

void gw_buffer_add_attribute_name(gw_buffer *buffer, gw_text name)
{
    name = without_dbase_type(name);
    if (name.size > 2 && memcmp(name.data, "# ", 2) == 0) name.data++, name.size--;
    const size_t start = buffer->size;
    bool gap = false;
    for (size_t i = 0; i < name.size; i++) {
        const size_t control = gw_control_size(name, i);
        const char c = name.data[i];
        /* A semicolon that comes first would end the list of attributes. */
        if (control || strchr("*:, ", c) || (c == ';' && buffer->size == start)) {
            i += control == 2;
            gap = buffer->size > start;
            continue;
        }
        if (gap) gw_buffer_add_char(buffer, '_');
        gw_buffer_add_char(buffer, c);
        gap = false;
    }
    if (buffer->size == start) gw_buffer_add_string(buffer, "column");
}
