#include <string>
#include <unordered_set>
#include <vector>

#include "solver/rigs/skeleton.h"
#include "solver/scene/output_ids.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

void CheckTree(const Rig& rig, Checker& check) {
  const std::vector<int> parents = ParentsOf(rig);
  std::vector<bool> rooted(parents.size());
  for (const int bone : RootsFirst(parents)) rooted[bone] = true;
  check.InEach("bones", rig.bones, [&](const Bone& bone) {
    const std::ptrdiff_t index = &bone - rig.bones.data();
    check.About(bone.id, "bone");
    if (bone.parent && parents[index] == kNone) {
      check.Fail("parent", "no bone of this rig has the id " + Quote(*bone.parent) + "; for a root, leave it out");
    }
    if (!rooted[index]) check.Fail("parent", "leads round in a loop; a chain of parents must end at a root");
  });
}

}  // namespace

void CheckRigs(const Scene& scene, const Indices& bodies, Checker& check) {
  Indices rigs;
  std::unordered_set<std::string> outputs;
  check.InEach("rigs", scene.rigs, [&](const Rig& rig) {
    check.About(rig.id, "rig");
    CheckId(rig.id, "rigs", "rig", rigs, check);
    if (rig.spring && rig.spring_range) check.FailConflict("spring_range", "spring");
    if (rig.damper && rig.damper_range) check.FailConflict("damper_range", "damper");
    if (rig.bones.empty()) check.FailMissing("bones", "give the rig at least one bone");
    Indices bones;
    check.InEach("bones", rig.bones, [&](const Bone& bone) {
      check.About(bone.id, "bone");
      CheckId(bone.id, "bones", "bone", bones, check);
      const std::string output = OutputId(rig, bone);
      if (output.size() > kLongestId) {
        check.Fail("id", "is longer than " + std::to_string(kLongestId) + " bytes with its rig's id; shorten it");
      }
      if (bodies.contains(output) || !outputs.insert(output).second) {
        check.Fail("id", "gives the output id " + Quote(output) + ", which a body or another bone has; rename one");
      }
      CheckMatrix(bone.matrix, check);
      CheckKeys(bone.keys, check);
    });
    CheckTree(rig, check);
  });
}

}  // namespace tumble
