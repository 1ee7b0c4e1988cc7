/** Queries whose options come by name and as text, as from a command line or a URL. The commands,
 *  the server and Python ask through this, so an option means the same in each. */
#ifndef GEOWAKE_QUESTION_H
#define GEOWAKE_QUESTION_H

#include <geowake/history.h>
#include <geowake/output.h>

/** Opaque. Once its options are set, threads may share it. */
typedef struct gw_question gw_question;

/** As the commands of these names. */
typedef enum {
    GW_ASK_QUERY,
    GW_ASK_HISTORY,
    GW_ASK_TRACK,
    GW_ASK_TRIPS,
    GW_ASK_STOPS,
    GW_ASK_DISTANCE,
    GW_ASK_VISITS,
    GW_ASK_ENCOUNTERS
} gw_question_kind;

typedef struct {
    const char *name;        /**< `group-by` */
    const char *placeholder; /**< For its value, such as `TIME`. NULL for `true` or `false`. */
    const char *help;
} gw_question_option;

/** The options of a kind, from 0 until it gives NULL. They last for ever. */
GW_API const gw_question_option *gw_question_option_at(gw_question_kind kind, size_t index);

GW_API gw_status gw_question_new(gw_question_kind kind, gw_question **question, gw_error *err);
GW_API void gw_question_free(gw_question *question);

/** Copies the text. Each `id` adds one. The message of a failure does not repeat the name. */
GW_API gw_status gw_question_set(gw_question *question, const char *name, const char *text,
                                 gw_error *err);

/** Fails if the options do not go together. Asking checks that too. */
GW_API gw_status gw_question_check(const gw_question *question, gw_error *err);

/** Takes an answer's rows. `begin` comes first, and what it gets lasts until `end` has returned. */
typedef struct {
    gw_status (*begin)(const gw_schema *schema, const gw_output_options *options, void *ctx,
                       gw_error *err);
    gw_feature_fn row;
    gw_status (*end)(void *ctx, gw_error *err);
    void *ctx;
    /** May be NULL. If `row` only adds to a table that `begin` opens, this is where that is kept.
     *  Rows may then be put in it a column at a time, without `row`. */
    struct gw_table *const *table;
    /** May be NULL. A question about movement calls it now and then with the share that is done. */
    void (*progress)(double done, void *ctx);
} gw_receiver;

/** What an answer about movement has left out, or is unsure of. */
typedef struct {
    uint64_t spikes, silences;
    uint64_t late;         /**< Fixes that a live run got too late. */
    uint64_t sparse_stops; /**< Those that rest on two fixes. */
    uint64_t reserved[4];
} gw_left_out;

/** Gives `notice` one sentence for each count that is not zero. Options are in backticks. */
GW_API void gw_left_out_explain(const gw_left_out *left_out, gw_notice_fn notice, void *ctx);

typedef struct {
    uint64_t count; /**< Of the rows; or with the option `count`, of the matches. */
    bool is_count;  /**< The receiver was not called. */
    gw_basis basis;
    gw_left_out left_out;
} gw_answer;

GW_API gw_status gw_type_ask(gw_type *type, const gw_question *question,
                             const gw_receiver *receiver, gw_answer *answer, gw_error *err);

/** For a GW_ASK_QUERY that names no moment: the view has its own. */
GW_API gw_status gw_view_ask(gw_view *view, const gw_question *question,
                             const gw_receiver *receiver, gw_answer *answer, gw_error *err);

/** Writes how a GW_ASK_QUERY would run. */
GW_API gw_status gw_type_explain(gw_type *type, const gw_question *question, FILE *out,
                                 gw_error *err);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_type_ask_sized(size_t receiver_size, size_t answer_size, gw_type *type,
                                   const gw_question *question, const gw_receiver *receiver,
                                   gw_answer *answer, gw_error *err);
GW_API gw_status gw_view_ask_sized(size_t receiver_size, size_t answer_size, gw_view *view,
                                   const gw_question *question, const gw_receiver *receiver,
                                   gw_answer *answer, gw_error *err);
#ifndef GW_LIBRARY
#define gw_type_ask(...) gw_type_ask_sized(sizeof(gw_receiver), sizeof(gw_answer), __VA_ARGS__)
#define gw_view_ask(...) gw_view_ask_sized(sizeof(gw_receiver), sizeof(gw_answer), __VA_ARGS__)
#endif

#endif
