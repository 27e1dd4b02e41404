find_path(TUMBLE_THREE_DIR build/three.min.js PATHS /usr/share/javascript/three NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  DOC "The folder of three.js r111, which the preview page embeds")
set(three ${TUMBLE_THREE_DIR}/build/three.min.js ${TUMBLE_THREE_DIR}/examples/js/controls/OrbitControls.js)
foreach(file IN LISTS three)
  if(NOT EXISTS ${file})
    message(FATAL_ERROR "The preview page needs three.js r111. Install Debian's libjs-three, or set TUMBLE_THREE_DIR "
      "to a folder with build/three.min.js and examples/js/controls/OrbitControls.js.")
  endif()
endforeach()
set(TUMBLE_THREE_FILES ${three})
set(TUMBLE_THREE_FILES ${three} PARENT_SCOPE)

# tumble_page(TARGET NAME): a library with the current folder's page, which may use the files of this one. It defines
# the functions NAMEOpening() and NAMEClosing() of that folder's page.h.
function(tumble_page target name)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB page_files CONFIGURE_DEPENDS *.css *.html *.js ${here}/*.css ${here}/*.html ${here}/*.js)
  add_custom_command(OUTPUT page.cc
    COMMAND ${CMAKE_COMMAND} "-DTHREE_FILES=${TUMBLE_THREE_FILES}" -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DNAME=${name}
      -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/page.cc -P ${here}/embed.cmake
    DEPENDS ${here}/embed.cmake ${page_files} ${TUMBLE_THREE_FILES}
    COMMENT "Embedding the ${name} page"
    VERBATIM)
  add_library(${target} STATIC ${CMAKE_CURRENT_BINARY_DIR}/page.cc)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

tumble_page(tumble_preview_page Preview)
