find_path(TUMBLE_THREE_DIR build/three.min.js PATHS /usr/share/javascript/three NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  DOC "The folder of three.js r111, which the preview page embeds")
set(three ${TUMBLE_THREE_DIR}/build/three.min.js ${TUMBLE_THREE_DIR}/examples/js/controls/OrbitControls.js)
foreach(file IN LISTS three)
  if(NOT EXISTS ${file})
    message(FATAL_ERROR "The preview page needs three.js r111. Install Debian's libjs-three, or set TUMBLE_THREE_DIR "
      "to a folder with build/three.min.js and examples/js/controls/OrbitControls.js.")
  endif()
endforeach()

file(GLOB page_files CONFIGURE_DEPENDS *.css *.html *.js)
add_custom_command(OUTPUT page.cc
  COMMAND ${CMAKE_COMMAND} "-DTHREE_FILES=${three}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/page.cc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page_files} ${three}
  COMMENT "Embedding the preview page"
  VERBATIM)

add_library(tumble_preview_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/page.cc)
target_include_directories(tumble_preview_page PRIVATE ${PROJECT_SOURCE_DIR})
