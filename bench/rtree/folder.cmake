find_package(Boost REQUIRED CONFIG)
target_link_libraries(bench-rtree Boost::headers)
target_sources(bench-rtree PRIVATE ${PROJECT_SOURCE_DIR}/tests/geo/rtree_inspect.c)
target_include_directories(bench-rtree PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(bench-rtree PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS)
# GCC finds these in Boost's own code, once it is inlined.
target_compile_options(bench-rtree PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
