/* LIKE and ILIKE. The pieces between `%` are each matched as early as they can be, which is always
 * safe, so nothing is tried twice. */
#include "filter/step.h"
#include "filter/unicode.h"

/* UTF-8 never has these bytes, so in a prepared pattern they can stand for `%` and `_`. */
#define ANY_RUN '\xfe'
#define ANY_CHARACTER '\xff'

/* Text in the form that it is matched in. */
static bool fold(const gw_step *step, gw_evaluation *run, gw_text *text)
{
    return !step->variant || gw_evaluation_map(run, GW_FOLD_LETTERS, text);
}

static bool prepare(const gw_step *step, gw_evaluation *run, gw_text *pattern)
{
    char *out = fold(step, run, pattern) ? gw_evaluation_alloc(run, pattern->size) : NULL;
    if (!out) return false;
    size_t size = 0;
    for (const char *c = pattern->data, *end = c + pattern->size; c < end; c++) {
        if (*c == '\\' && c + 1 < end && (c[1] == '%' || c[1] == '_' || c[1] == '\\'))
            out[size++] = *++c;
        else if (*c == '_')
            out[size++] = ANY_CHARACTER;
        else if (*c != '%')
            out[size++] = *c;
        else if (!size || out[size - 1] != ANY_RUN)
            out[size++] = ANY_RUN;
    }
    *pattern = (gw_text){out, size};
    return true;
}

/* Where `piece` ends if it starts at `at`; NULL if it does not match there. */
static const char *match_at(gw_text piece, const char *at, const char *end)
{
    for (size_t i = 0; i < piece.size; i++) {
        if (at == end || (piece.data[i] != *at && piece.data[i] != ANY_CHARACTER)) return NULL;
        at++;
        if (piece.data[i] == ANY_CHARACTER)
            while (at < end && gw_utf8_continues(*at))
                at++;
    }
    return at;
}

/* Where the first match of `piece` ends, or NULL. */
static const char *match_after(gw_text piece, const char *at, const char *end)
{
    if (!memchr(piece.data, ANY_CHARACTER, piece.size)) {
        const char *found = memmem(at, (size_t)(end - at), piece.data, piece.size);
        return found ? found + piece.size : NULL;
    }
    for (; (size_t)(end - at) >= piece.size; at++) {
        const char *after = gw_utf8_continues(*at) ? NULL : match_at(piece, at, end);
        if (after) return after;
    }
    return NULL;
}

static bool match_end(gw_text piece, const char *at, const char *end)
{
    const char *start = end;
    for (size_t i = 0; i < piece.size; i++) {
        if (gw_utf8_continues(piece.data[i])) continue;
        do {
            if (start == at) return false;
        } while (gw_utf8_continues(*--start));
    }
    return match_at(piece, start, end) == end;
}

static bool matches(gw_text pattern, gw_text text)
{
    const char *at = text.size ? text.data : "", *end = at + text.size;
    for (bool is_first = true;; is_first = false) {
        const char *run = memchr(pattern.data, ANY_RUN, pattern.size);
        if (!run) return is_first ? match_at(pattern, at, end) == end : match_end(pattern, at, end);
        const gw_text piece = {pattern.data, (size_t)(run - pattern.data)};
        at = is_first ? match_at(piece, at, end) : match_after(piece, at, end);
        if (!at) return false;
        pattern = (gw_text){run + 1, pattern.size - piece.size - 1};
    }
}

/* `result` holds the pattern if it is constant. */
static const gw_value *run_like(gw_step *step, gw_evaluation *run)
{
    const gw_value *subject = gw_step_run(step->operands[0], run);
    const bool is_prepared = step->result.kind == GW_STRING;
    const gw_value *given = is_prepared ? &step->result : gw_step_run(step->operands[1], run);
    if (subject->kind == GW_NULL || given->kind == GW_NULL) return &gw_unknown;
    gw_text text = subject->text, pattern = given->text;
    if (!fold(step, run, &text) || (!is_prepared && !prepare(step, run, &pattern)))
        return &gw_unknown;
    return gw_truth(matches(pattern, text));
}

gw_step *gw_compile_like(gw_compiler *compiler, const gw_node *node)
{
    gw_step *step = gw_step_test(compiler, node, run_like);
    if (!step) return NULL;
    gw_step *subject = step->operands[0], *pattern = step->operands[1];
    if (subject->kind == GW_INTEGER || subject->kind == GW_LONG || subject->kind == GW_UUID)
        step->operands[0] = subject = gw_step_to_text(compiler, subject);
    if (!gw_step_as(compiler, subject, GW_STRING) || !gw_step_as(compiler, pattern, GW_STRING))
        return NULL;
    if (gw_step_is_constant(pattern) && pattern->result.kind == GW_STRING) {
        step->result = pattern->result;
        if (!prepare(step, &compiler->folding, &step->result.text))
            return gw_report_cause(&compiler->report, pattern->node->at, &compiler->folding.error);
    }
    return gw_step_fold(compiler, step);
}
