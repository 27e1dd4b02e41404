#include "server/compile/compile_rig.h"

#include "server/compile/compile_placement.h"

namespace tumble::server {
namespace {

template <class Message, class RigOrBone>
void ReadSpringAndDamper(const Message& message, RigOrBone& owner) {
  if (message.has_spring()) owner.spring = message.spring();
  if (message.has_damper()) owner.damper = message.damper();
}

Bone CompileBone(const v1::Bone& message, FieldReader& read) {
  read.About(message.id(), "bone");
  Bone bone = {.id = message.id(),
               .matrix = CompilePlacement(PlacementOf(message), read),
               .tip = read.Optional<Vector>("tip", message.tip()),
               .rigid = message.rigid()};
  if (message.has_parent()) bone.parent = message.parent();
  bone.keys = CompileKeys(message.keys(), PlacementOf(message), bone.matrix, read);
  ReadSpringAndDamper(message, bone);
  return bone;
}

}  // namespace

Rig CompileRig(const v1::Rig& message, FieldReader& read) {
  read.About(message.id(), "rig");
  Rig rig = {.id = message.id(),
             .gravity_scale = message.gravity_scale(),
             .spring_range = read.Optional<Range>("spring_range", message.spring_range()),
             .damper_range = read.Optional<Range>("damper_range", message.damper_range())};
  if (message.has_internal_strength()) rig.internal_strength = message.internal_strength();
  ReadSpringAndDamper(message, rig);
  read.InEach("bones", message.bones(), [&](const v1::Bone& bone) { rig.bones.push_back(CompileBone(bone, read)); });
  return rig;
}

}  // namespace tumble::server
