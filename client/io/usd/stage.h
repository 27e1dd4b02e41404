#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/io/common/fractured_body.h"
#include "tumble/scene.h"

namespace tumble::client {

// What a layer that moves a scene's bodies must know of their stage. Placements are in metres, at the first frame.
struct UsdStage {
  struct Prim {
    std::string path;
    std::string stem;  // With "_pieces" or "_sheared" after it, it is the path of no prim.
    Affine parent;
    bool parent_moves;
    bool is_xformable;                         // A Scope is not.
    std::vector<std::string> instances_above;  // Nothing inside an instance can be overridden.
    std::vector<std::string> hints_above;      // The ancestors that have an extentsHint, which its motion outdates.
  };

  struct Instancer {
    struct Prototype {
      std::string path;
      Affine placement;  // Its own transform, which each instance includes.
    };

    Prim prim;
    bool moves;  // Whether any instance does.
    std::vector<Prototype> prototypes;
    std::vector<int> prototype_indices;  // This and the next two have an entry for each instance.
    std::vector<std::int64_t> ids;
    std::vector<Affine> placements;  // In world space.
  };

  struct Surface {
    Look look;
    RenderMesh mesh;  // In the body's space. It is empty for a primitive.
    Primvars primvars;
  };

  // A prim, or else an instance of a PointInstancer. Only a fractured body has meshes, and its prim is the one that its
  // pieces go beside.
  struct Body {
    std::unique_ptr<const Prim> prim;
    int instancer = 0;
    int instance = 0;
    std::vector<Affine> path;  // Of a passive body: where the stage has it in each frame, or once if it stands still.
    std::vector<Surface> meshes;
    std::vector<Prim> replaced;  // The geometry that its pieces stand in for.
    std::optional<int> shown;    // An index into UsdStage::shown.
  };

  const Body* Find(const std::string& id) const {
    const auto found = bodies.find(id);
    return found == bodies.end() ? nullptr : &found->second;
  }

  std::filesystem::path path;
  std::vector<std::string> files;  // Those of all its layers.
  double metres_per_unit;
  UpAxis up_axis;
  double time_codes_per_second;
  std::string metadata;      // As text, the rest of what a stage takes from its root layer alone.
  std::string default_prim;  // It may be empty.
  std::unordered_map<std::string, Body> bodies;
  std::vector<Instancer> instancers;
  std::vector<RenderMesh> shown;  // What a preview draws for whole bodies, each in its body's space.
};

// Finds the scene's bodies, whose ids are the paths of their prims. An error does not repeat the path.
absl::StatusOr<UsdStage> DescribeStage(const std::string& path, const Scene& scene, bool for_preview);

}  // namespace tumble::client
