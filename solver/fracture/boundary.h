// Cuts solids with planes.
//
// Each point is put on one side of a plane just once, and each edge is cut just once. Whatever rounding does to the
// geometry, the surface therefore stays closed.
#pragma once

#include <span>
#include <vector>

#include "solver/fracture/polygon_mesh.h"

namespace tumble {

struct DirectedEdge {
  int from;
  int to;
};

// The surface of a solid. A face is a plane and a set of edges in no order, each with the face on its left as seen from
// outside. It may be concave, have holes or be in several parts.
struct Boundary {
  struct Face {
    FacePlane plane;
    bool is_cut;  // Whether Clip() made it.
    int end;      // Where its edges end.
  };

  static Boundary Of(const PolygonMesh& mesh);
  static Boundary OfBox(const Extents& box);

  std::span<const DirectedEdge> EdgesOf(int face) const {
    const int start = face == 0 ? 0 : faces[face - 1].end;
    return std::span(edges).subspan(start, faces[face].end - start);
  }

  // Keeps the part of the solid that is behind the plane, and closes it with a new face. A point within `tolerance` of
  // the plane lies on it.
  void Clip(const FacePlane& plane, double tolerance);

  std::vector<Vec3> points;  // Empty if nothing is left.
  std::vector<Face> faces;
  std::vector<DirectedEdge> edges;
};

}  // namespace tumble
