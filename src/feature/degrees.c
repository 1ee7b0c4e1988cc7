#include "feature/degrees.h"

#include "base/text.h"
#include "feature/numbers.h"

enum { PARTS = 3 }; /* Degrees, minutes and seconds. */

static bool take(gw_text *text, const char *start)
{
    const size_t size = strlen(start);
    if (text->size < size || memcmp(text->data, start, size) != 0) return false;
    *text = gw_text_trim((gw_text){text->data + size, text->size - size});
    return true;
}

static bool take_mark(gw_text *text, int part)
{
    static const char *const MARKS[PARTS][4] = {{"\u00b0", "\u00ba", "\u02da"},
                                                {"'", "\u2032", "\u2019"},
                                                {"\"", "''", "\u2033", "\u201d"}};
    for (size_t i = 0; i < GW_COUNT_OF(*MARKS) && MARKS[part][i]; i++)
        if (take(text, MARKS[part][i])) return true;
    return false;
}

static bool is_hemisphere(char c)
{
    return c == 'N' || c == 'S' || c == 'E' || c == 'W';
}

/* From either end. 0 if it has none. */
static char take_hemisphere(gw_text *text)
{
    if (text->size == 0) return 0;
    const bool leads = is_hemisphere(text->data[0]);
    const char letter = text->data[leads ? 0 : text->size - 1];
    if (!is_hemisphere(letter)) return 0;
    *text = gw_text_trim((gw_text){text->data + leads, text->size - 1});
    return letter;
}

static bool take_number(gw_text *text, double *number, bool *is_whole)
{
    size_t size = 0;
    for (*is_whole = true; size < text->size; size++) {
        const char c = text->data[size];
        if (!gw_is_digit(c) && c != '.' && c != ',') break;
        *is_whole &= gw_is_digit(c);
    }
    const gw_text digits = {text->data, size};
    *text = gw_text_trim((gw_text){text->data + size, text->size - size});
    return size && gw_coordinate_parse(digits, number);
}

bool gw_degrees_parse(gw_text text, bool is_longitude, double *degrees)
{
    text = gw_text_trim(text);
    const char letter = take_hemisphere(&text);
    if (letter && (letter == 'E' || letter == 'W') != is_longitude) return false;
    const bool is_negative =
        letter ? letter == 'W' || letter == 'S' : take(&text, "-") || take(&text, "\u2212");
    if (!letter && !is_negative) take(&text, "+");
    bool is_marked = letter, is_whole = true;
    double sum = 0, per_degree = 0; /* In the last part's unit, so that it is rounded once. */
    for (int part = 0; part < PARTS && text.size && is_whole; part++) {
        double number;
        if (!take_number(&text, &number, &is_whole) || (part && number >= 60)) return false;
        sum = sum * 60 + number;
        per_degree = part ? per_degree * 60 : 1;
        if (take_mark(&text, part))
            is_marked = true;
        else if (text.size > 1 && !take(&text, ":"))
            take(&text, "-");
    }
    if (text.size || !is_marked || per_degree == 0) return false;
    *degrees = (is_negative && sum > 0 ? -sum : sum) / per_degree;
    return true;
}

const char *gw_axis_order_name(gw_axis_order order)
{
    return order == GW_LON_LAT ? "lon-lat" : order == GW_LAT_LON ? "lat-lon" : NULL;
}

/* Where the first coordinate ends: at a separator, beside a letter, or else at a space. */
static size_t first_size(gw_text text)
{
    const char *end = memchr(text.data, ';', text.size);
    if (!end) end = memchr(text.data, ',', text.size);
    for (size_t i = 1; !end && i < text.size; i++)
        if (is_hemisphere(text.data[i])) end = text.data + i + !is_hemisphere(text.data[0]);
    if (!end) end = memchr(text.data, ' ', text.size);
    return end ? (size_t)(end - text.data) : 0;
}

static bool read_pair(const gw_text halves[2], gw_axis_order order, double pair[2])
{
    for (int i = 0; i < 2; i++)
        if (!gw_cell_real_parse(halves[i], &pair[i]) &&
            !gw_degrees_parse(halves[i], (order == GW_LON_LAT) == (i == 0), &pair[i]))
            return false;
    return true;
}

bool gw_pair_parse(gw_text text, double pair[2], gw_axis_order *order)
{
    text = gw_text_trim(text);
    if (text.size > 2 && text.data[0] == '(' && text.data[text.size - 1] == ')')
        text = gw_text_trim((gw_text){text.data + 1, text.size - 2});
    const size_t size = text.size ? first_size(text) : 0;
    if (!size) return false;
    gw_text halves[2] = {gw_text_trim((gw_text){text.data, size}),
                         gw_text_trim((gw_text){text.data + size, text.size - size})};
    if (!take(&halves[1], ";")) take(&halves[1], ",");
    double other[2];
    const bool lon_first = read_pair(halves, GW_LON_LAT, pair);
    const bool lat_first = read_pair(halves, GW_LAT_LON, lon_first ? other : pair);
    *order = lon_first == lat_first ? GW_ORDER_UNKNOWN : lon_first ? GW_LON_LAT : GW_LAT_LON;
    return lon_first || lat_first;
}
