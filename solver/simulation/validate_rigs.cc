#include <string>
#include <unordered_set>
#include <vector>

#include "solver/simulation/rigs.h"
#include "solver/simulation/validate.h"

namespace tumble {
namespace {

void CheckSetting(const std::string& field, const std::optional<double>& value, const std::optional<Range>& range,
                  Checker& check) {
  check.NotNegative(field, value.value_or(0), kStrongest);
  check.Ordered(field + "_range", range, 0, kStrongest);
  if (value && range) check.Fail(field + "_range", "is given along with " + field + "; use one or the other");
}

void CheckBone(const Bone& bone, Checker& check) {
  CheckMatrix(bone.matrix, check);
  CheckKeys(bone.keys, check);
  check.AllWithin("tip", bone.tip, kLongestLength);
  check.NotNegative("spring", bone.spring.value_or(0), kStrongest);
  check.NotNegative("damper", bone.damper.value_or(0), kStrongest);
}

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
    check.Within("internal_strength", rig.internal_strength, 0, 1);
    check.Within("gravity_scale", rig.gravity_scale, -kStrongest, kStrongest);
    CheckSetting("spring", rig.spring, rig.spring_range, check);
    CheckSetting("damper", rig.damper, rig.damper_range, check);
    if (rig.bones.empty()) check.Fail("bones", "is missing or empty; give the rig at least one bone");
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
      CheckBone(bone, check);
    });
    CheckTree(rig, check);
  });
}

}  // namespace tumble
