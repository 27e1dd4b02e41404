// Converts between the frames of a stream and its samples. Every frame has the same number of samples, except that the
// last has only its first.
#pragma once

#include <algorithm>

#include "tumble/v1/bake_service.pb.h"

namespace tumble {

// Bakes and servers from before solver revision 5 do not set the field.
inline int SamplesPerFrame(const v1::Header& header) { return std::max(1, static_cast<int>(header.samples())); }

inline int SamplesIn(const v1::Header& header, int frames) {
  return frames == 0 ? 0 : (frames - 1) * SamplesPerFrame(header) + 1;
}

// A frame counts as soon as its first sample does.
inline int FramesIn(const v1::Header& header, int samples) {
  return samples == 0 ? 0 : (samples - 1) / SamplesPerFrame(header) + 1;
}

}  // namespace tumble
