// Measures the area that two solids share, for a bond between them.
#pragma once

#include <cstdint>
#include <vector>

#include "solver/fracture/polygon_mesh.h"
#include "solver/fracture/section.h"

namespace tumble {

// A solid's surface, prepared for SharedArea.
struct ContactSurface {
  enum class Form : std::uint8_t { kConvex, kRound, kConcave, kOpen };

  // The faces from `flat_faces` on are the facets of something round.
  ContactSurface(PolygonMesh polygons, Form its_form, int flat_faces);

  // The faces that may be within `margin` of a box, in ascending order.
  std::vector<int> FacesNear(const Extents& box, double margin) const;

  PolygonMesh mesh;
  Form form;
  int flat;
  Extents extents;
  std::vector<FacePlane> planes;
  BoxTree tree;  // Built only if there are many faces.
};

class SharedArea {
 public:
  // Adds what two solids share. That is where their faces meet within `gap`, or else a section through their overlap.
  void Add(const ContactSurface& a, const ContactSurface& b, double gap);

  double area() const { return moments_.measure; }

  // These need an area. The first axis is the normal, which points from a to b.
  Vec3 Centre() const { return origin_ + moments_.ToDistribution().centre; }
  Mat3 Axes() const;
  Section SectionAlong(const Mat3& axes) const;

 private:
  struct Patch {
    std::vector<std::vector<Vec3>> polygons;  // They face from a to b.
    bool is_projected = false;                // Whether only their shadow along their mean normal counts.

    Vec3 VectorArea() const;
  };

  static Patch FindMeetingFaces(const ContactSurface& a, const ContactSurface& b, double gap, bool& parallel);
  static Patch FindOverlap(const ContactSurface& a, const ContactSurface& b, double gap);
  void Add(const Patch& patch);

  Vec3 origin_{};
  RegionMoments moments_;  // About `origin_`.
  Vec3 vector_area_{};
  Vec3 largest_{};  // The vector area of the largest polygon.
  std::vector<Vec3> points_;
};

}  // namespace tumble
