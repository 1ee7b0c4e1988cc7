# These tests make our own allocations fail.
foreach(call malloc calloc realloc reallocarray aligned_alloc posix_memalign strdup strndup)
    target_link_options(test-allocation PRIVATE LINKER:--wrap=${call})
endforeach()
find_package(CURL REQUIRED)
target_link_libraries(test-allocation CURL::libcurl)
