/* Pages and frames are checked as they are read, whatever they hold. */
#include "faults/files.h"

#include "segments/checked_file.h"
#include "segments/database.h"
#include "segments/frames.h"

#include <signal.h>

enum { ROWS = 8, FRAME = GW_FRAME_HEADER_SIZE + PAGE };

static const char *path, *log_path;

static void name_files(void)
{
    path = scratch_path("file");
    log_path = scratch_path("file-wal");
}

TestSuite(checksums, .init = name_files);

static gw_status open_file(gw_db **db)
{
    return gw_db_open(&(gw_db_options){path, true, .timeout_ms = 60000}, db, &failure);
}

/* A commit for each row, which takes a few pages. */
static gw_db *write_rows(void)
{
    gw_db *db = NULL;
    CHILD_OK(open_file(&db));
    for (int i = 0; i < ROWS; i++) {
        gw_db_begin_write(db);
        gw_db_run(db, "INSERT INTO facts VALUES (?1, printf('%.9000c', 'x'))", i);
        CHILD_OK(gw_db_end(db, GW_OK, &failure));
    }
    return db;
}

/* Reads every page that is in use. */
static gw_status read_rows(void)
{
    gw_db *db = NULL;
    gw_status status = open_file(&db);
    if (status != GW_OK) return status;
    gw_db_begin_read(db);
    gw_db_run_plain(db, "PRAGMA integrity_check");
    const int64_t whole =
        gw_db_run_plain(db, "SELECT count(*) FROM facts WHERE value = printf('%.9000c', 'x')");
    status = gw_db_end(db, GW_OK, &failure);
    gw_db_close(db);
    cr_assert(status != GW_OK || whole == ROWS);
    return status;
}

static void assert_damaged(size_t page)
{
    ASSERT_FAILS(read_rows(), GW_ERR_CORRUPT,
                 formatted("%s is damaged: page %zu fails its checksum", path, page));
}

Test(checksums, a_flipped_bit_names_its_page)
{
    gw_db_close(write_rows());
    const size_t pages = read_file(path).size / PAGE;
    uint64_t seed = 1;
    for (size_t page = 0; page < pages; page++) {
        const size_t bits[] = {0, random_below(&seed, (uint64_t)PAGE * 8), PAGE * 8 - 1};
        for (size_t i = 0; i < GW_COUNT_OF(bits); i++) {
            flip_bit(path, page * PAGE * 8 + bits[i]);
            assert_damaged(page + 1);
            flip_bit(path, page * PAGE * 8 + bits[i]);
        }
    }
    ASSERT_OK(read_rows());
}

Test(checksums, no_bit_of_the_header_turns_them_off)
{
    gw_db_close(write_rows());
    for (size_t bit = 0; bit < (size_t)100 * 8; bit++) {
        flip_bit(path, bit);
        assert_damaged(1);
        flip_bit(path, bit);
    }
    ASSERT_OK(read_rows());
}

Test(checksums, a_page_may_be_misplaced_blank_or_cut_short)
{
    gw_db_close(write_rows());
    const gw_text sound = read_file(path);
    const size_t last = sound.size - PAGE;
    overwrite(path, last, (gw_text){sound.data + last - PAGE, PAGE});
    assert_damaged(sound.size / PAGE);
    overwrite(path, last, (gw_text){(char[PAGE]){0}, PAGE});
    assert_damaged(sound.size / PAGE);
    overwrite(path, last, (gw_text){sound.data + last, PAGE / 2});
    assert_damaged(sound.size / PAGE);
    lay_file(path, (gw_text){sound.data, sound.size - 1});
    assert_damaged(sound.size / PAGE);
}

Test(checksums, a_part_of_a_page_is_checked_as_the_whole)
{
    gw_db_close(write_rows());
    const gw_text sound = read_file(path);
    flip_bit(path, (size_t)3 * PAGE * 8 - 100);
    sqlite3 *connection = NULL;
    sqlite3_file *file = NULL;
    cr_assert_eq(gw_checked_open(path, SQLITE_OPEN_READONLY, &connection, &(gw_page_damage *){0}),
                 SQLITE_OK);
    sqlite3_file_control(connection, NULL, SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    char part[512];
    cr_assert_eq(file->pMethods->xRead(file, part, sizeof part, PAGE + 4), SQLITE_OK);
    cr_assert_arr_eq(part, sound.data + PAGE + 4, sizeof part);
    cr_assert_eq(file->pMethods->xRead(file, part, sizeof part, (int64_t)2 * PAGE), SQLITE_CORRUPT);
    sqlite3_close(connection);
}

Test(checksums, a_copy_has_them_and_takes_over_no_damage)
{
    gw_db *db = write_rows();
    ASSERT_OK(gw_db_copy(db, scratch_path("copy"), &failure));
    gw_db_close(db);
    path = scratch_path("copy");
    ASSERT_OK(read_rows());
    const size_t size = read_file(path).size;
    flip_bit(path, size * 8 - 100);
    assert_damaged(size / PAGE);
    ASSERT_OK(open_file(&db));
    ASSERT_FAILS(gw_db_copy(db, scratch_path("second"), &failure), GW_ERR_CORRUPT,
                 "fails its checksum");
    gw_db_close(db);
}

/* A checkpoint would otherwise give the damaged page a good checksum. */
Test(checksums, a_damaged_frame_is_neither_read_nor_checkpointed)
{
    gw_db *db = write_rows();
    const size_t size = read_file(log_path).size;
    const char *words = formatted("frame %zu of its write-ahead log fails", size / FRAME);
    flip_bit(log_path, size * 8 - 800);
    ASSERT_FAILS(read_rows(), GW_ERR_CORRUPT, words);
    ASSERT_FAILS(gw_db_shrink(db, &failure), GW_ERR_CORRUPT, words);
    flip_bit(log_path, size * 8 - 800);
    gw_db_close(db);
    ASSERT_OK(read_rows());
}

/* Its root takes the place of a page that is not yet on the disk. */
Test(checksums, a_table_may_be_made_after_a_large_row)
{
    gw_db *db = NULL;
    ASSERT_OK(open_file(&db));
    gw_db_begin_write(db);
    gw_db_run_plain(db, "INSERT INTO facts VALUES ('large', zeroblob(20000))");
    gw_db_run_plain(db, "CREATE TABLE more (value)");
    ASSERT_OK(gw_db_end(db, GW_OK, &failure));
    ASSERT_OK(gw_db_copy(db, scratch_path("copy"), &failure));
    gw_db_close(db);
}

static void write_and_die(int unused)
{
    (void)unused;
    write_rows();
    raise(SIGKILL);
}

Test(checksums, recovery_does_not_take_a_damaged_frame_for_the_end)
{
    cr_assert_eq(finish_child(start_child(write_and_die, 0)), 128 + SIGKILL);
    const size_t early = read_file(log_path).size / 2;
    uint64_t seed = 1;
    for (size_t i = 0; i < 200; i++) {
        const size_t headers = GW_LOG_HEADER_SIZE + GW_FRAME_HEADER_SIZE;
        const size_t byte = i < headers ? i : random_below(&seed, early);
        const size_t bit = byte * 8 + random_below(&seed, 8);
        flip_bit(log_path, bit);
        ASSERT_FAILS(read_rows(), GW_ERR_CORRUPT,
                     formatted("frame %zu of its write-ahead log fails",
                               (byte + FRAME - GW_LOG_HEADER_SIZE) / FRAME));
        flip_bit(log_path, bit);
    }
    ASSERT_OK(read_rows());
}

/* SQLite then writes frames over again, and sums them only as it commits. */
static void outgrow_the_cache_and_die(int unused)
{
    (void)unused;
    gw_db *db = write_rows();
    gw_db_run_plain(db, "PRAGMA cache_size = 2");
    for (const char *letters = "ab\0cdx\0"; *letters; letters++) {
        gw_db_begin_write(db);
        for (; *letters; letters++)
            gw_db_run(db, "UPDATE facts SET value = printf('%.9000c', char(?1))", *letters);
        CHILD_OK(gw_db_end(db, GW_OK, &failure));
    }
    raise(SIGKILL);
}

/* As an earlier release does before it refuses the file. */
Test(checksums, plain_sqlite_may_recover_and_checkpoint)
{
    cr_assert_eq(finish_child(start_child(outgrow_the_cache_and_die, 0)), 128 + SIGKILL);
    sqlite3 *plain = NULL;
    cr_assert_eq(sqlite3_open(path, &plain), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(plain, "PRAGMA user_version", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(plain);
    cr_assert_gt(read_file(path).size, ROWS * 9000);
    ASSERT_OK(read_rows());
}
