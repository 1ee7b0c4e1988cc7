# Fails if a file of the folder LAYER includes a header of another folder that USES does not name.
cmake_minimum_required(VERSION 3.22)
set(root ${CMAKE_CURRENT_LIST_DIR})
list(APPEND USES ${LAYER})
file(GLOB_RECURSE files RELATIVE ${root} ${root}/${LAYER}/*.[ch] ${root}/${LAYER}/*.cc)
foreach(file ${files})
    file(STRINGS ${root}/${file} lines REGEX "^ *# *include *[\"<][^\">]*/")
    foreach(line IN LISTS lines)
        string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
        string(REGEX REPLACE "/.*" "" folder ${header})
        if(header MATCHES "\\.\\./" OR
           (EXISTS ${root}/${header} AND NOT folder IN_LIST USES AND NOT header IN_LIST USES))
            message(SEND_ERROR "src/${file}: error: ${LAYER} may not include ${header}. "
                "See src/layers.cmake.")
        endif()
    endforeach()
endforeach()
