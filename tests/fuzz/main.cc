// libFuzzer's hooks. FUZZ_TARGET in the environment names the target.
#include <cstdlib>

#include "tests/fuzz/targets.h"

namespace {

tumble::fuzz::Target ChosenTarget() {
  const char* name = std::getenv("FUZZ_TARGET");
  return tumble::fuzz::Targets().at(name == nullptr ? "" : name);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  ChosenTarget()({data, size}).IgnoreError();
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
  const auto mutate =
      ChosenTarget() == tumble::fuzz::CompileAndStep ? tumble::fuzz::MutateScene : tumble::fuzz::MutateJson;
  const std::string changed = seed % 8 == 0 ? "" : mutate({data, size}, seed);
  return changed.empty() || changed.size() > max_size ? LLVMFuzzerMutate(data, size, max_size)
                                                      : changed.copy(data, max_size);
}
