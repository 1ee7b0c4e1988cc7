# Writes the libraries' version script to OUTPUT. What a program calls through HEADERS is in the
# version GEOWAKE_1. All else is in a version that is named for the release, so the loader refuses
# to mix the libraries of two releases.
set(public "")
foreach(header ${HEADERS})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nGW_API [^(]*\\(" declarations "${text}")
    list(TRANSFORM declarations REPLACE "[^(]*[ *\n](gw_[a-z0-9_]+)\\(" "\\1")
    foreach(name ${declarations})
        if(NOT "${text}" MATCHES "#define ${name}\\(")
            string(APPEND public "    ${name};\n")
        endif()
    endforeach()
endforeach()
file(WRITE ${OUTPUT}
    "GEOWAKE_1 {\n${public}};\nGEOWAKE_PRIVATE_${VERSION} { global: gw_*; local: *; };\n")
