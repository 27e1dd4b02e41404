// Cuts a mesh for rendering along the cracks of a fracture.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/io/common/affine.h"
#include "solver/fracture/pieces.h"

namespace tumble::client {

struct VertexAttribute {
  std::string name;  // As glTF names it, such as "TEXCOORD_0". A primvar that only USD has starts with "_".
  int width;         // How many numbers it has.
};

// Triangles of one material.
struct RenderMesh {
  // The numbers of one attribute for all points, or none if there is no such attribute.
  std::vector<float> ValuesOf(const std::string& name) const;

  // Maps the points, and turns the normals and tangents with them. The triangles keep facing outwards.
  RenderMesh Placed(const Affine& placement) const;

  std::vector<Vec3> points;
  std::vector<std::uint32_t> corners;  // Three indices into `points` for each triangle.
  std::vector<VertexAttribute> attributes;
  std::vector<float> values;  // For each point, all of its attributes in order.
};

// The surface of one part of the stock. Only a round one has normals.
RenderMesh RenderMeshOf(const StockPart& part);

// Returns each piece's share of a mesh in the cutting frame, relative to the piece's centre. New points get attributes
// that are interpolated, so that no crack shows in the shading or in a texture.
std::vector<RenderMesh> CutRenderMesh(const CutBody& cut, const RenderMesh& mesh);

// The faces that the cracks have made, relative to the piece's centre. They have normals, and texture coordinates in
// metres that match on both sides of a crack.
RenderMesh InnerFacesOf(const Piece& piece, double tolerance);

}  // namespace tumble::client
