# Inlines styles, shared markup, main.js with its imports, and THREE_FILES into FOLDER/page.html. Writes the result to
# OUTPUT, as the C++ source of the functions in FOLDER/page.h, whose names start with NAME.
cmake_minimum_required(VERSION 3.25)

# Inline modules cannot import each other, so they are concatenated, each after the modules that it imports.
function(append_module path)
  cmake_path(SET name NORMALIZE ${path})
  cmake_path(GET name PARENT_PATH folder)
  get_property(seen GLOBAL PROPERTY seen_modules)
  if(name IN_LIST seen)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY seen_modules ${name})
  file(READ ${name} text)
  set(import "\nimport {[^}]*} from \"([./a-z_]+\\.js)\"")
  string(REGEX MATCHALL "${import}" imports "\n${text}")
  foreach(statement IN LISTS imports)
    string(REGEX REPLACE "${import}" "\\1" imported "${statement}")
    append_module(${folder}/${imported})
  endforeach()
  string(REGEX REPLACE "${import};" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  set(SCRIPT "${SCRIPT}${text}" PARENT_SCOPE)
endfunction()

append_module(${FOLDER}/main.js)
foreach(file IN LISTS THREE_FILES)
  file(READ ${file} text)
  string(APPEND THREE "${text}\n")
endforeach()
if("${THREE}${SCRIPT}" MATCHES "</script|<!--")
  message(FATAL_ERROR "A script of the ${NAME} page contains ${CMAKE_MATCH_0}, which would break its element.")
endif()

file(READ ${FOLDER}/page.html page)
string(REGEX MATCHALL "/\\* [./a-z_]+\\.css \\*/|<!-- [./a-z_]+\\.html -->" comments "${page}")
foreach(comment IN LISTS comments)
  string(REGEX REPLACE "^.+ (.+) .+$" "\\1" name "${comment}")
  file(READ ${FOLDER}/${name} text)
  string(REPLACE "${comment}" "${text}" page "${page}")
endforeach()
string(REPLACE "/* main.js */" "${SCRIPT}" page "${page}")
string(REPLACE "/* three.js */" "${THREE}" page "${page}")
string(FIND "${page}" "@BAKE@" split)
string(SUBSTRING "${page}" 0 ${split} opening)
string(REPLACE "${opening}@BAKE@" "" closing "${page}")

file(WRITE ${OUTPUT} "#include \"page.h\"

namespace tumble::client {

using std::string_view_literals::operator\"\"sv;

std::string_view ${NAME}Opening() { return R\"tumble_page(${opening})tumble_page\"sv; }
std::string_view ${NAME}Closing() { return R\"tumble_page(${closing})tumble_page\"sv; }

}  // namespace tumble::client
")
