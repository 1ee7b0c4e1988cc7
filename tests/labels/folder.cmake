# The random test's way through the C library.
add_executable(label-client labels/client/main.c)
target_link_libraries(label-client geowake)
