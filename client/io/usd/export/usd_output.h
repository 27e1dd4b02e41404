#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/io/common/formats.h"
#include "client/io/usd/export/usd_layer.h"

namespace tumble::client {

// A layer that is being written, and how the bake's lengths, axes and times become its own.
struct UsdOutput {
  Affine Scaled(const Affine& local) const { return {local.linear, local.origin * scale}; }
  Affine InStage(const Affine& world) const { return Affine{turn} * Scaled(world); }

  // Of a sample of the recording, or of a place between two.
  double TimeCode(double sample) const { return first_time_code + sample / bake.outcome.info.samples * frame_length; }

  // The metadata of the layer's units and its time range.
  std::vector<std::string> Metadata(double metres_per_unit, UpAxis up_axis, double time_codes_per_second) const;

  const FinishedBake& bake;
  UsdLayer& layer;
  std::filesystem::path path;
  double scale = 1;  // Units for each metre.
  Mat3 turn = kUnitMatrix;
  double first_time_code = 0;
  double frame_length = 1;  // In time codes.
};

// Each sets the conversions of `out`, and writes the whole layer.
void WriteOwnStage(UsdOutput& out);
void WriteOverlay(UsdOutput& out);

}  // namespace tumble::client
