#include "http/features/links.h"

void gw_add_url(gw_buffer *text, const gw_http_request *request, const gw_link *link)
{
    gw_buffer_add_string(text, gw_http_base_url(request));
    if (link->collection) {
        gw_buffer_add_string(text, "/collections/");
        gw_buffer_add_url_part(text, link->collection);
    }
    gw_buffer_add_string(text, link->path);
    if (!link->id) return;
    gw_buffer_add_char(text, '/');
    gw_buffer_add_url_part(text, link->id);
}

void gw_begin_link(gw_buffer *text, const gw_http_request *request, const gw_link *link)
{
    gw_json_separate(text);
    gw_buffer_add_string(text, "{\"rel\":\"");
    gw_buffer_add_string(text, link->rel);
    gw_buffer_add_string(text, "\",\"type\":\"");
    gw_buffer_add_string(text, link->type);
    gw_buffer_add_string(text, "\",\"href\":\"");
    gw_add_url(text, request, link);
}

void gw_add_moment(gw_buffer *text, gw_http_request *request)
{
    char separator = '?';
    for (const gw_option_row *row = gw_option_rows; row < gw_option_rows + GW_OPTIONS; row++) {
        const char *value =
            row->topic == GW_TOPIC_MOMENT ? gw_http_parameter(request, row->parameter) : NULL;
        if (!value) continue;
        gw_buffer_printf(text, "%c%s=", separator, row->parameter);
        gw_buffer_add_url_part(text, value);
        separator = '&';
    }
}

void gw_add_links(gw_http_request *request, const char *collection, const gw_link *links,
                  size_t count)
{
    gw_buffer *text = &request->body;
    gw_buffer_add_string(text, "\"links\":[");
    for (size_t i = 0; i < count; i++) {
        gw_link link = links[i];
        link.collection = collection;
        gw_begin_link(text, request, &link);
        gw_add_moment(text, request);
        gw_buffer_add_string(text, "\"}");
    }
    gw_buffer_add_char(text, ']');
}

void gw_move_to_header(gw_http_request *request, const char *name)
{
    gw_buffer *text = &request->body;
    const char *string = gw_buffer_string(text);
    if (string) gw_http_add_header(request, name, string);
    text->size = 0;
}
