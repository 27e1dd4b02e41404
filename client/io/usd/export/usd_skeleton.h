#pragma once

#include <map>

#include "client/io/usd/export/usd_output.h"

namespace tumble::client {

// A rig as UsdSkel has it: with each joint after its parent.
class UsdSkeleton {
 public:
  // `first_body` is the index of the rig's first bone among the bodies of the bake.
  UsdSkeleton(const UsdOutput& out, const Rig& rig, int first_body);

  bool Has(int body) const { return joint_of_.contains(body); }
  int JointOf(int body) const { return joint_of_.at(body); }

  // Sets where a bone is when its skin is not deformed. The default is the first sample. Returns false, and changes
  // nothing, if another skin has bound one of them elsewhere.
  bool Bind(const std::map<int, Affine>& by_body);

  // Writes the prim "Skeleton" with its animation. The current prim must be a SkelRoot.
  void Write() const;

 private:
  struct Joint {
    int body;
    int parent;  // An index into `joints_`, or -1.
    std::string path;
  };

  std::vector<Affine> LocalPose(int sample, const Affine& space) const;
  void WriteAnimation(const Affine& space) const;

  const UsdOutput& out_;
  std::vector<Joint> joints_;
  std::map<int, int> joint_of_;  // By body.
  std::map<int, Affine> bound_;  // By body.
};

}  // namespace tumble::client
