# Writes OUTPUT, the source of common/scene_descriptors.h's function, from the bytes of INPUT.
cmake_minimum_required(VERSION 3.25)

file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
file(WRITE ${OUTPUT} "#include \"proto/common/scene_descriptors.h\"

namespace tumble {

using std::string_view_literals::operator\"\"sv;

std::string_view SceneDescriptors() { return \"${escaped}\"sv; }

}  // namespace tumble
")
