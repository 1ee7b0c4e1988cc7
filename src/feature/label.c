#include "feature/label.h"

#include "base/text.h"

typedef struct {
    const char *at, *end;
    const char *authorizations;
    const char *fault; /* What was wrong at `at`. */
} parser;

static bool fail(parser *p, const char *fault)
{
    if (!p->fault) p->fault = fault;
    return false;
}

static bool accept(parser *p, char mark)
{
    if (p->fault || p->at == p->end || *p->at != mark) return false;
    p->at++;
    return true;
}

/* `name` still has its escapes. */
static bool is_held(gw_text name, const char *authorizations)
{
    for (const char *held = authorizations; held; held = strchr(held, ',')) {
        held += *held == ',';
        size_t i = 0;
        for (; i < name.size && *held && *held != ','; i++, held++) {
            i += name.data[i] == '\\';
            if (name.data[i] != *held) break;
        }
        if (i == name.size && (!*held || *held == ',')) return true;
    }
    return false;
}

static bool is_bare(char c)
{
    return gw_is_letter(c) || gw_is_digit(c) || (c && strchr("_-.:/", c));
}

static bool read_name(parser *p)
{
    const bool quoted = accept(p, '"');
    const char *start = p->at;
    for (; p->at != p->end && (quoted ? *p->at != '"' : is_bare(*p->at)); p->at++)
        if (accept(p, '\\') && (p->at == p->end || (*p->at != '"' && *p->at != '\\')))
            return fail(p, "expected \" or \\ after a backslash");
    const gw_text name = {start, (size_t)(p->at - start)};
    if (!name.size) return fail(p, "expected an authorization");
    if (quoted && !gw_utf8_valid(name)) return fail(p, "the text in quotes is not UTF-8");
    if (quoted && !accept(p, '"')) return fail(p, "expected a closing quote");
    return is_held(name, p->authorizations);
}

static bool read_expression(parser *p, int depth);

static bool read_term(parser *p, int depth)
{
    if (!accept(p, '(')) return read_name(p);
    if (depth == GW_LABEL_MAX_DEPTH) return fail(p, "the parentheses are nested too deep");
    const bool allowed = read_expression(p, depth + 1);
    return accept(p, ')') ? allowed : fail(p, "expected &, | or )");
}

/* Reads every term, even once the answer is known, since a later one may be malformed. */
static bool read_expression(parser *p, int depth)
{
    bool allowed = read_term(p, depth);
    const char sign = p->at != p->end && *p->at == '|' ? '|' : '&';
    while (accept(p, sign)) {
        const bool next = read_term(p, depth);
        allowed = sign == '|' ? allowed || next : allowed && next;
    }
    if (p->at != p->end && (*p->at == '&' || *p->at == '|'))
        return fail(p, "& and | need parentheses to be mixed");
    return allowed;
}

static bool read_label(parser *p, gw_text label)
{
    if (!label.size) return true;
    p->at = label.data;
    p->end = label.data + label.size;
    const bool allowed = read_expression(p, 0);
    if (p->at != p->end) fail(p, "expected & or |; a name with other signs or spaces needs quotes");
    return allowed && !p->fault;
}

bool gw_label_allows(gw_text label, const char *authorizations)
{
    return read_label(&(parser){.authorizations = authorizations}, label);
}

gw_status gw_label_check(gw_text label, gw_error *err)
{
    parser p = {0};
    read_label(&p, label);
    if (!p.fault) return GW_OK;
    const size_t place = gw_character_count((gw_text){label.data, (size_t)(p.at - label.data)});
    return gw_fail(err, GW_ERR_INVALID, "the visibility label '%.*s', character %zu: %s",
                   GW_QUOTED(label), place + 1, p.fault);
}

/* Takes the first of the terms that `rest` joins by &; or all of it, if it joins them by |. */
static gw_text take_term(gw_text *rest)
{
    parser p = {.at = rest->data, .end = rest->data + rest->size};
    read_term(&p, 0);
    const char *end = p.at;
    if (!accept(&p, '&')) end = p.at = p.end;
    const gw_text term = {rest->data, (size_t)(end - rest->data)};
    *rest = (gw_text){p.at, (size_t)(p.end - p.at)};
    return term;
}

static bool is_one_term(gw_text label)
{
    parser p = {.at = label.data, .end = label.data + label.size};
    read_term(&p, 0);
    return p.at == p.end;
}

static gw_text without_parentheses(gw_text term)
{
    return term.data[0] == '(' && is_one_term(term) ? (gw_text){term.data + 1, term.size - 2}
                                                    : term;
}

static bool has_term(gw_text label, gw_text term)
{
    while (label.size)
        if (gw_text_equals(without_parentheses(take_term(&label)), without_parentheses(term)))
            return true;
    return false;
}

/* Puts the end of `label`, from `start` on, in parentheses if it joins terms by |. */
static void enclose(gw_buffer *label, size_t start)
{
    gw_text rest = {(const char *)label->data + start, label->size - start};
    if (label->failed || is_one_term(take_term(&rest))) return;
    const size_t size = label->size - start;
    gw_buffer_add_string(label, "))");
    if (label->failed) return;
    memmove(label->data + start + 1, label->data + start, size);
    label->data[start] = '(';
}

void gw_label_join(gw_buffer *joined, gw_text label)
{
    if (joined->size == 0) gw_buffer_add(joined, label.data, label.size);
    while (label.size && !joined->failed) {
        const gw_text term = take_term(&label);
        if (has_term(gw_buffer_text(joined), term)) continue;
        enclose(joined, 0);
        gw_buffer_add_char(joined, '&');
        const size_t start = joined->size;
        gw_buffer_add(joined, term.data, term.size);
        enclose(joined, start);
    }
}
