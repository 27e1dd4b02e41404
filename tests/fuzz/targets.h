// The fuzz targets. A target takes arbitrary bytes, and must not crash, throw or violate a property that it checks with
// Insist(). scripts/fuzz searches for such bytes, and replay_test.cc runs the saved cases in cases/TARGET/.
#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace tumble::fuzz {

// Each target returns whether Tumble accepted the input.
using Target = absl::Status (*)(std::string_view bytes);

absl::Status LoadJson(std::string_view bytes);
absl::Status LoadText(std::string_view bytes);
absl::Status LoadGltf(std::string_view bytes);
absl::Status CompileAndStep(std::string_view bytes);  // Takes a binary Scene.
absl::Status ReadFrameFiles(std::string_view bytes);

inline std::map<std::string, Target> Targets() {
  return {{"json", LoadJson},
          {"txtpb", LoadText},
          {"gltf", LoadGltf},
          {"scene", CompileAndStep},
          {"frames", ReadFrameFiles}};
}

// These make one random change. MutateScene() takes a binary Scene. MutateJson() returns an empty string if its input
// is not JSON.
std::string MutateScene(std::string_view bytes, unsigned seed);
std::string MutateJson(std::string_view text, unsigned seed);

// Writes a file in a temporary folder that is removed when the process ends.
std::filesystem::path WriteScratchFile(const char* name, std::string_view bytes);

// Aborts unless the property holds.
void Insist(bool holds, const char* property);

}  // namespace tumble::fuzz
