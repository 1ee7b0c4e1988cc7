#include "log/kafka/properties.h"

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 1 << 20 };

#define BLANKS " \t\f"

static char unescaped(char c)
{
    static const char letters[] = "tnrf", meanings[] = "\t\n\r\f";
    const char *letter = strchr(letters, c);
    if (letter) c = meanings[letter - letters];
    return c;
}

/* Copies up to the first of `stops` that is not escaped, and returns that place. NULL if a `\u`
 * stands for no character. */
static const char *unescape(const char *c, const char *stops, bool is_latin1, gw_buffer *text)
{
    gw_buffer_clear(text);
    for (const char *end = c + strlen(c); !strchr(stops, *c);) {
        if (c[0] == '\\' && c[1] == 'u') {
            const int32_t code_point = gw_take_unicode_escape(&c, end);
            if (code_point <= 0 || gw_is_surrogate(code_point)) return NULL;
            gw_buffer_add_utf8(text, (uint32_t)code_point);
            continue;
        }
        char byte = *c++;
        if (byte == '\\' && *c) byte = unescaped(*c++);
        if (is_latin1)
            gw_buffer_add_utf8(text, (uint8_t)byte);
        else
            gw_buffer_add_char(text, byte);
    }
    return c;
}

/* Joins the lines that end in a backslash, and returns what follows them. A comment is empty. */
static const char *join_lines(const char *at, int *line_number, gw_buffer *line)
{
    gw_buffer_clear(line);
    for (bool continues = true; continues && *at; ++*line_number) {
        at += strspn(at, BLANKS);
        const size_t size = strcspn(at, "\r\n");
        const bool is_comment = line->size == 0 && (*at == '#' || *at == '!');
        size_t backslashes = 0;
        while (backslashes < size && at[size - 1 - backslashes] == '\\')
            backslashes++;
        continues = !is_comment && backslashes % 2;
        if (!is_comment) gw_buffer_add(line, at, size - continues);
        at += size;
        at += *at == '\r';
        at += *at == '\n';
    }
    return at;
}

typedef struct {
    gw_property_fn visit;
    void *ctx;
    gw_buffer name, value;
} visitor;

static gw_status visit_property(visitor *self, gw_error *err)
{
    const char *name = gw_buffer_string(&self->name), *value = gw_buffer_string(&self->value);
    return name && value ? self->visit(name, value, self->ctx, err) : gw_fail_memory(err);
}

static void free_visitor(visitor *self)
{
    gw_buffer_free(&self->name);
    gw_buffer_free(&self->value);
}

static gw_status read_property(visitor *self, const char *line, bool is_latin1, gw_error *err)
{
    const char *c = unescape(line, BLANKS "=:", is_latin1, &self->name);
    if (c) {
        c += strspn(c, BLANKS);
        c += *c == '=' || *c == ':';
        c = unescape(c + strspn(c, BLANKS), "", is_latin1, &self->value);
    }
    if (!c) return gw_fail(err, GW_ERR_INVALID, "a \\u names no character; write \\\\ for a \\");
    /* Kafka trims what Java's reader leaves. */
    while (self->value.size && gw_is_space((char)self->value.data[self->value.size - 1]))
        self->value.size--;
    return visit_property(self, err);
}

gw_status gw_properties_read(const char *path, gw_property_fn visit, void *ctx, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer file = {0}, line = {0};
    GW_SCOPED(free_visitor) visitor self = {.visit = visit, .ctx = ctx};
    gw_status status = gw_file_read(path, MAX_FILE_SIZE, &file, err);
    if (status == GW_ERR_NOT_FOUND)
        status = gw_fail(err, GW_ERR_INVALID, "there is no file %s", path);
    if (status == GW_OK && !gw_buffer_string(&file)) status = gw_fail_memory(err);
    const gw_text text = gw_without_bom(gw_buffer_text(&file));
    if (status == GW_OK && strlen(text.data) != text.size)
        status = gw_fail(err, GW_ERR_INVALID, "%s is not text in UTF-8 or Latin-1", path);
    const bool is_latin1 = !gw_utf8_valid(text);
    int line_number = 1;
    for (const char *at = text.data; status == GW_OK && *at;) {
        const int first_line = line_number;
        at = join_lines(at, &line_number, &line);
        const char *joined = gw_buffer_string(&line);
        if (!joined)
            status = gw_fail_memory(err);
        else if (*joined)
            status = read_property(&self, joined, is_latin1, err);
        if (status != GW_OK) gw_error_prefix(err, "%s, line %d", path, first_line);
    }
    return status;
}

static const char *skip_space_and_comments(const char *c)
{
    for (;;) {
        const char *end = strncmp(c, "/*", 2) == 0 ? strstr(c + 2, "*/") : NULL;
        if (end)
            c = end + 2;
        else if (strncmp(c, "//", 2) == 0)
            c += strcspn(c, "\n");
        else if (gw_is_space(*c))
            c++;
        else
            return c;
    }
}

/* Reads a word or a quoted string, and moves on to the next. False if neither is at `at`. */
static bool read_word(const char **at, gw_buffer *word)
{
    gw_buffer_clear(word);
    const char *c = *at, quote = *c;
    if (quote == '"' || quote == '\'') {
        for (c++; *c != quote; c++) {
            char byte = *c;
            if (!byte) return false;
            if (byte == '\\' && c[1]) byte = unescaped(*++c);
            gw_buffer_add_char(word, byte);
        }
        c++;
    } else {
        c += strcspn(c, BLANKS "\r\n=;");
        if (c == *at) return false;
        gw_buffer_add(word, *at, (size_t)(c - *at));
    }
    *at = skip_space_and_comments(c);
    return true;
}

gw_status gw_jaas_read(const char *entry, gw_property_fn visit, void *ctx, gw_error *err)
{
    GW_SCOPED(free_visitor) visitor self = {.visit = visit, .ctx = ctx};
    gw_status status = GW_OK;
    for (const char *c = skip_space_and_comments(entry); status == GW_OK && *c && *c != ';';) {
        bool is_read = read_word(&c, &self.name);
        if (is_read && *c != '=') continue; /* The module, or its flag. */
        if (is_read) {
            c = skip_space_and_comments(c + 1);
            is_read = read_word(&c, &self.value);
        }
        status = is_read ? visit_property(&self, err)
                         : gw_fail(err, GW_ERR_INVALID,
                                   "sasl.jaas.config lacks a closing quote, a name or a value");
    }
    return status;
}
