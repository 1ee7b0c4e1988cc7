#include "format/encoding.h"

#include "base/text.h"
#include "format/parser.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

enum { NAME_SIZE = 48 };

struct gw_recoder {
    iconv_t iconv;
    char name[NAME_SIZE];
    uint64_t line;
    gw_buffer in, out; /* The first keeps a character that the end of a chunk has cut. */
};

static gw_text marked_encoding(gw_text head)
{
    if (gw_text_starts(head, GW_BYTES_OF("\xef\xbb\xbf"))) return gw_text_of("UTF-8");
    if (gw_text_starts(head, GW_BYTES_OF("\xff\xfe\0\0"))) return gw_text_of("UTF-32LE");
    if (gw_text_starts(head, GW_BYTES_OF("\0\0\xfe\xff"))) return gw_text_of("UTF-32BE");
    if (gw_text_starts(head, GW_BYTES_OF("\xff\xfe"))) return gw_text_of("UTF-16LE");
    return gw_text_of(gw_text_starts(head, GW_BYTES_OF("\xfe\xff")) ? "UTF-16BE" : "");
}

static gw_text declared_encoding(gw_text head)
{
    const char *end =
        gw_text_starts(head, GW_BYTES_OF("<?xml")) ? memchr(head.data, '>', head.size) : NULL;
    const char *at = end ? memmem(head.data, (size_t)(end - head.data), "encoding", 8) : NULL;
    while (at && at < end && *at != '"' && *at != '\'')
        at++;
    const char *quote = at && at < end ? memchr(at + 1, *at, (size_t)(end - at)) : NULL;
    const gw_text name = quote ? (gw_text){at + 1, (size_t)(quote - at - 1)} : gw_text_of("");
    /* It could be read byte by byte, so this is untrue. .NET writes it to files of UTF-8. */
    return gw_text_is(name, "UTF-16") ? gw_text_of("") : name;
}

/* No slash, after which iconv takes options that lose text. */
static bool is_name(gw_text name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!gw_is_letter(name.data[i]) && !gw_is_digit(name.data[i]) &&
            (!name.data[i] || !strchr("-_.:", name.data[i])))
            return false;
    return name.size < NAME_SIZE;
}

gw_status gw_recoder_open(gw_text head, const char *given, gw_recoder **opened, gw_error *err)
{
    gw_text name = marked_encoding(head);
    if (!name.size) name = given ? gw_text_of(given) : declared_encoding(head);
    *opened = NULL;
    if (!name.size || gw_text_is(name, "UTF-8") || gw_text_is(name, "UTF8")) return GW_OK;
    gw_recoder *recoder = calloc(1, sizeof *recoder);
    if (!recoder) return gw_fail_memory(err);
    recoder->line = 1;
    errno = 0;
    if (is_name(name)) {
        memcpy(recoder->name, name.data, name.size);
        recoder->iconv = iconv_open("UTF-8", recoder->name);
        if ((intptr_t)recoder->iconv != -1) return *opened = recoder, GW_OK;
    }
    const bool lacks_memory = errno == ENOMEM;
    free(recoder);
    return lacks_memory ? gw_fail_memory(err)
                        : gw_fail(err, GW_ERR_INVALID,
                                  "'%.*s' is no known encoding: give `encoding` a name that iconv "
                                  "lists, such as windows-1252",
                                  GW_QUOTED(name));
}

void gw_recoder_free(gw_recoder *recoder)
{
    if (!recoder) return;
    iconv_close(recoder->iconv);
    gw_buffer_free(&recoder->in);
    gw_buffer_free(&recoder->out);
    free(recoder);
}

/* With no `from`, it writes a letter that it has held back for an accent. Returns 0, or errno. */
static int convert(gw_recoder *recoder, char **from, size_t *left)
{
    gw_buffer *out = &recoder->out;
    int fault = E2BIG;
    while (fault == E2BIG) {
        size_t room = 2 * *left + 64;
        char *to = (char *)gw_buffer_reserve(out, room);
        if (!to) return ENOMEM;
        fault = iconv(recoder->iconv, from, left, &to, &room) == (size_t)-1 ? errno : 0;
        out->size = (size_t)(to - (char *)out->data);
    }
    return fault;
}

gw_status gw_recode(gw_recoder *recoder, gw_text chunk, bool is_last, gw_text *text, gw_error *err)
{
    gw_buffer *in = &recoder->in;
    gw_buffer_add(in, chunk.data, chunk.size);
    if (in->failed) return gw_fail_memory(err);
    gw_buffer_clear(&recoder->out);
    char *from = (char *)in->data;
    int fault = in->size ? convert(recoder, &from, &in->size) : 0;
    if (in->size) memmove(in->data, from, in->size);
    if (!fault && is_last) fault = convert(recoder, NULL, &in->size);
    if (fault == ENOMEM) return gw_fail_memory(err);
    *text = gw_buffer_text(&recoder->out);
    for (size_t i = 0; i < text->size; i++)
        recoder->line += text->data[i] == '\n';
    if (!fault || (fault == EINVAL && !is_last)) return GW_OK;
    return gw_fail_line(recoder->line, err, "this is not %s text", recoder->name);
}
