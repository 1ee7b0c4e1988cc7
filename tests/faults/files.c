#include "faults/files.h"

#include "segments/database.h"

#include <fcntl.h>
#include <unistd.h>

void overwrite(const char *path, size_t offset, gw_text bytes)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    cr_assert(file >= 0 &&
              pwrite(file, bytes.data, bytes.size, (off_t)offset) == (ssize_t)bytes.size);
    close(file);
}

void flip_bit(const char *path, size_t bit)
{
    uint8_t byte = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    cr_assert(file >= 0 && pread(file, &byte, 1, (off_t)(bit / 8)) == 1);
    close(file);
    byte ^= (uint8_t)(1 << bit % 8);
    overwrite(path, bit / 8, (gw_text){(const char *)&byte, 1});
}

void lay_file(const char *path, gw_text contents)
{
    ASSERT_OK(gw_db_remove(path, &failure));
    overwrite(path, 0, contents);
}
