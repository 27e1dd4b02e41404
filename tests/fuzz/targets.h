// What the fuzzer aims at. A target takes any bytes, and must neither crash, throw nor break a promise: for that it
// aborts. scripts/fuzz searches for such bytes, and replay_test.cc runs those in cases/TARGET/.
#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace tumble::fuzz {

// Each returns how the product took the bytes.
using Target = absl::Status (*)(std::string_view bytes);

absl::Status LoadJson(std::string_view bytes);
absl::Status LoadText(std::string_view bytes);
absl::Status LoadGltf(std::string_view bytes);
absl::Status CompileAndStep(std::string_view bytes);  // A binary Scene.
absl::Status ReadFrameFiles(std::string_view bytes);

inline std::map<std::string, Target> Targets() {
  return {{"json", LoadJson},
          {"txtpb", LoadText},
          {"gltf", LoadGltf},
          {"scene", CompileAndStep},
          {"frames", ReadFrameFiles}};
}

// These make one change. The first takes a binary Scene, and the second gives nothing for what is not JSON.
std::string MutateScene(std::string_view bytes, unsigned seed);
std::string MutateJson(std::string_view text, unsigned seed);

// Into a folder that goes when the process ends.
std::filesystem::path WriteScratchFile(const char* name, std::string_view bytes);

void Insist(bool kept, const char* promise);

}  // namespace tumble::fuzz
