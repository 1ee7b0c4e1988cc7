#include "ingest/names.h"

#include "base/digits.h"
#include "base/text.h"
#include "feature/stamp.h"
#include "format/columns.h"

#include <stdio.h>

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
                    {GW_RANK_ENDS_IN_ID, " tid ", " id "},
                    {GW_RANK_LABEL, " name ", ""}},
    [GW_ROLE_TIME] = {{GW_RANK_TIME,
                       " time timestamp datetime dtg ts basedatetime isotime eventtime fixtime "
                       "gpstime ",
                       ""},
                      {GW_RANK_UTC_WORD, " epoch unixtime tst recordedat observedat ", " utc gmt "},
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
    [GW_ROLE_ZONE] = {{GW_RANK_TIME_ZONE, " timezone utcoffset utcofst gmtoffset tzoffset tzname ",
                       " tz timezone "},
                      {GW_RANK_ZONE_WORD, "", " zone offset ofst "}},
};

/* dBase exports put the type after the name: `LATITUDE,N,12,7`. */
static gw_text without_dbase_type(gw_text name)
{
    const char *comma = memchr(name.data, ',', name.size), *end = name.data + name.size;
    if (!comma || comma == name.data || end - comma < 2 || !comma[1] ||
        !strchr("CDFLMNcdflmn", comma[1]))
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
static bool take_word(gw_text *rest, gw_text *word)
{
    const char *c = rest->data, *end = c + rest->size;
    while (c < end && !is_word_part(*c))
        c++;
    if (c == end) return false;
    const char *start = c++;
    while (c < end && is_word_part(*c) && (!is_upper(*c) || is_upper(c[-1])))
        c++;
    *word = (gw_text){start, (size_t)(c - start)};
    *rest = (gw_text){c, (size_t)(end - c)};
    return true;
}

static bool has_listed_word(const char *list, gw_text name)
{
    for (gw_text word; take_word(&name, &word);)
        if (is_listed(list, word)) return true;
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

bool gw_name_is_date(gw_text name)
{
    return has_listed_word(" date day ", name);
}

bool gw_name_is_plan(gw_text name)
{
    return has_listed_word(" scheduled schedule sched planned aimed expected ", name);
}

static bool names_vague_zone(gw_text name)
{
    static const char names[] =
        " local lcl localtime localdate localdatetime localtimestamp locale lokal ortszeit lmt lst "
        "ldt "
        "est edt cst cdt mst mdt pst pdt akst akdt hst ast adt nst ndt brt clt bst cet cest mez "
        "mesz eet eest msk trt sast gst pkt ist npt ict wib wita sgt myt pht hkt jst kst aest aedt "
        "aet acst acdt awst nzst nzdt nzt eastern central mountain pacific atlantic america europe "
        "asia africa australia antarctica ";
    static const char also_words[] = " et ct mt pt lt wet west wat cat eat art cot pet idt ";
    for (gw_text word; take_word(&name, &word);)
        if (is_listed(names, word) ||
            (is_listed(also_words, word) && is_upper(word.data[word.size - 1])))
            return true;
    return false;
}

/* The size of the sign at `at`, if a digit follows it. */
static size_t sign_size(const char *at)
{
    const size_t size = *at == '+' || *at == '-' ? 1 : strncmp(at, "\u2212", 3) == 0 ? 3 : 0;
    return size && gw_is_digit(at[size + (at[size] == ' ')]) ? size : 0;
}

/* True if the sign at `sign` starts an offset, unlike that of `time-1`. */
static bool starts_offset(const char *name, const char *sign)
{
    const char *digits = sign + sign_size(sign), *end = sign;
    while (end > name && end[-1] == ' ')
        end--;
    if (end - name >= 3 && is_listed(" utc gmt ", (gw_text){end - 3, 3})) return true;
    const size_t count = strspn(digits, "0123456789");
    return count && (digits[count] == ':' || (*sign == '+' && count == 4) ||
                     (sign > name && strchr(" ([_", sign[-1])));
}

static gw_stated_zone read_offset(const char *sign)
{
    const char *digits = sign + sign_size(sign);
    digits += *digits == ' ';
    const char *end = digits + strspn(digits, "0123456789:");
    char text[16];
    snprintf(text, sizeof text, "%c%.*s", *sign == '+' ? '+' : '-', (int)(end - digits), digits);
    gw_stated_zone zone = {.kind = GW_STATED_ZONE_FIXED};
    /* Neither `UTC+5.5` nor `UTC+1/+2` is what it starts with. */
    const bool goes_on = *end && (gw_is_digit(end[1]) || strchr(end, *sign));
    return !goes_on && gw_zone_parse(gw_text_of(text), &zone.local.offset_ms)
               ? zone
               : (gw_stated_zone){.kind = GW_STATED_ZONE_VAGUE};
}

/* As in `UTC_2` or `utc_minus_5`, which programs make of a name with a sign. */
static bool has_garbled_offset(gw_text name)
{
    bool after_utc = false;
    for (gw_text word; take_word(&name, &word); after_utc = is_listed(" utc gmt ", word)) {
        if (after_utc && ((gw_is_digit(*word.data) && word.size <= 2) || *word.data == '0' ||
                          is_listed(" plus minus ", word)))
            return true;
        if (word.size > 3 && gw_is_digit(word.data[3]) &&
            is_listed(" utc gmt ", (gw_text){word.data, 3}))
            return true;
    }
    return false;
}

gw_stated_zone gw_name_zone(gw_text name)
{
    name = without_dbase_type(name);
    char copy[GW_MAX_NAME_SIZE + 1];
    snprintf(copy, sizeof copy, "%.*s", (int)name.size, name.data);
    /* The signs of Etc/GMT+5 and its like run the other way. */
    if (strcasestr(copy, "etc/gmt")) return (gw_stated_zone){.kind = GW_STATED_ZONE_VAGUE};
    for (const char *c = copy; *c; c++)
        if (sign_size(c) && starts_offset(copy, c)) return read_offset(c);
    if (names_vague_zone(name) || has_garbled_offset(name))
        return (gw_stated_zone){.kind = GW_STATED_ZONE_VAGUE};
    return (gw_stated_zone){.kind = has_listed_word(" utc gmt zulu ", name)
                                        ? GW_STATED_ZONE_FIXED
                                        : GW_STATED_ZONE_UNSTATED};
}

bool gw_name_is_utc_time(gw_text name)
{
    gw_text rest = without_dbase_type(name);
    for (gw_text word; take_word(&rest, &word);)
        if (!is_listed(" utc gmt zulu time timestamp datetime date ts iso gps fix event ", word))
            return false;
    return gw_name_zone(name).kind == GW_STATED_ZONE_FIXED;
}

/* The character beside one of the `words` that gives it a sign, as in `+W` or `(-W)`; or 0. */
static int sign_of_word(const char *words, gw_text name)
{
    gw_text rest = name;
    for (gw_text word; take_word(&rest, &word);) {
        if (!is_listed(words, word)) continue;
        const size_t start = (size_t)(word.data - name.data);
        if ((start && word.data[-1] == '+') || (rest.size && *rest.data == '+')) return '+';
        if (start > 1 && word.data[-1] == '-' && !is_word_part(word.data[-2])) return '-';
    }
    return 0;
}

bool gw_name_is_reversed(gw_text name, gw_role axis, gw_text other)
{
    const bool is_lon = axis == GW_ROLE_LON;
    const char *reversed = is_lon ? " w west degw \u00b0w " : " s south degs \u00b0s ";
    const char *usual = is_lon ? " e east " : " n north ";
    name = without_dbase_type(name);
    /* What both names have is no direction: `s_lat` and `s_lon` are where a trip starts. */
    if (!has_listed_word(reversed, name) || has_listed_word(reversed, without_dbase_type(other)))
        return false;
    const int sign = sign_of_word(reversed, name);
    if (sign) return sign == '+';
    return !has_listed_word(usual, name) && !has_listed_word(" negative neg minus ", name);
}

gw_axis_order gw_name_axis_order(gw_text name)
{
    gw_axis_order order = GW_ORDER_UNKNOWN;
    for (gw_text word; take_word(&name, &word);) {
        if (is_listed(" latlon latlng latlong ", word)) return GW_LAT_LON;
        if (is_listed(" lonlat lnglat longlat ", word)) return GW_LON_LAT;
        const gw_axis_order own = is_listed(" lat latitude ", word)             ? GW_LAT_LON
                                  : is_listed(" lon lng long longitude ", word) ? GW_LON_LAT
                                                                                : GW_ORDER_UNKNOWN;
        if (order && own && own != order) return order;
        if (own) order = own;
    }
    return GW_ORDER_UNKNOWN;
}

bool gw_name_is_pair(gw_text name)
{
    return has_listed_word(
               " position pos location loc coordinates coords point gps geolocation geopoint ",
               name) ||
           gw_name_axis_order(name);
}

int gw_name_divisor(gw_text name)
{
    for (gw_text word; take_word(&name, &word);)
        if (is_listed(" e5 e6 e7 e8 e9 ", word)) return (int)GW_POWERS_OF_TEN[word.data[1] - '0'];
    return 0;
}

int gw_name_match(gw_text name, const char *typed)
{
    if (gw_text_equals(name, gw_text_of(typed))) return 3;
    if (gw_text_is(name, typed)) return 2;
    GW_SCOPED(gw_buffer_free) gw_buffer attribute = {0};
    gw_buffer_add_attribute_name(&attribute, name);
    return gw_text_is(gw_buffer_text(&attribute), typed);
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
