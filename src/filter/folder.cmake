pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
target_link_libraries(layer_filter PUBLIC PkgConfig::UTF8PROC)
