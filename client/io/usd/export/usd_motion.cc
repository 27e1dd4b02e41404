#include "client/io/usd/export/usd_motion.h"

#include <numbers>
#include <utility>

#include "client/io/usd/export/usd_text.h"

namespace tumble::client {
namespace {

constexpr double kMaxShortestArc = 2.5;  // Radians. It leaves room for the error of a mean spin, below half a turn.

// Writes one array at a time, with all instances in it.
class InstanceWriter {
 public:
  InstanceWriter(const UsdOutput& out, const InstanceMotion& motion)
      : out_(out),
        motion_(motion),
        last_(out.bake.recording.sample_count() - 1),
        rate_(out.bake.input.scene.settings.fps * out.bake.outcome.info.samples) {}

  void Run() {
    FindChanges();
    Write("point3f[] positions", true, true, [this](int sample) { return Vectors(&InstanceWriter::Position, sample); });
    std::vector<Quat> rotations(motion_.count, kNoRotation);
    Write("quatf[] orientationsf", true, true, [&](int sample) {
      for (int i = 0; i < motion_.count; ++i) rotations[i] = NearestSign(Rotation(i, sample), rotations[i]);
      return UsdRotations(rotations);
    });
    Write("float3[] scales", true, scales_change_,
          [this](int sample) { return Vectors(&InstanceWriter::Size, sample); });
    Write("vector3f[] velocities", samples_.empty(), true,
          [this](int sample) { return Vectors(&InstanceWriter::Velocity, sample); });
    Write("vector3f[] angularVelocities", samples_.empty(), true,
          [this](int sample) { return Vectors(&InstanceWriter::AngularVelocity, sample); });
  }

 private:
  // A sample is needed if anything differs in the one before or after.
  void FindChanges() {
    std::vector<Affine> before(motion_.count);
    for (int sample = 0; sample <= last_; ++sample) {
      bool changes = false;
      for (int i = 0; i < motion_.count; ++i) {
        const Affine now = motion_.placement(i, sample);
        const Affine was = std::exchange(before[i], now);
        if (sample == 0) continue;
        changes = changes || MatrixOf(was) != MatrixOf(now) || LengthSquared(motion_.spin(i, sample)) > 0;
        scales_change_ = scales_change_ || !AreClose(Diagonal(ColumnLengths(was.linear)),
                                                     Diagonal(ColumnLengths(now.linear)), kUsdRounding);
      }
      if (changes && (samples_.empty() || samples_.back() != sample - 1)) samples_.push_back(sample - 1);
      if (changes) samples_.push_back(sample);
    }
  }

  void Write(const char* declaration, bool has_default, bool is_sampled,
             const std::function<std::string(int)>& text_at) {
    if (has_default) out_.layer.Line(declaration, " = ", text_at(0));
    if (!is_sampled || samples_.empty()) return;
    out_.layer.OpenSamples(declaration);
    // Velocities count only from the sample before, so the first frame needs one too.
    if (samples_[0] > 0) out_.layer.Sample(out_.TimeCode(0), text_at(0));
    for (const int sample : samples_) {
      if (out_.layer.ok()) out_.layer.Sample(out_.TimeCode(sample), text_at(sample));
    }
    out_.layer.Close();
  }

  std::string Vectors(Vec3 (InstanceWriter::*value)(int, int) const, int sample) const {
    std::vector<Vec3> vectors(motion_.count);
    for (int i = 0; i < motion_.count; ++i) vectors[i] = (this->*value)(i, sample);
    return UsdVectors(vectors);
  }

  Vec3 Position(int instance, int sample) const { return motion_.placement(instance, sample).origin; }
  Quat Rotation(int instance, int sample) const { return ToTrs(motion_.placement(instance, sample)).rotation; }
  Vec3 Size(int instance, int sample) const { return ToTrs(motion_.placement(instance, sample)).scale; }

  // It leads to the next sample, so that an instance never overshoots into what it hits. The last sample keeps that of
  // the one before.
  Vec3 Velocity(int instance, int sample) const {
    const int to = std::min(sample + 1, last_);
    return (Position(instance, to) - Position(instance, std::max(to - 1, 0))) * rate_;
  }

  // In degrees a second, and it also leads to the next sample. Two samples cannot tell how many whole turns a fast body
  // makes between them, so its spin gives that number and the axis.
  Vec3 AngularVelocity(int instance, int sample) const {
    const int to = std::min(sample + 1, last_);
    const int from = std::max(to - 1, 0);
    const std::vector<double>& times = out_.bake.recording.times();
    const Vec3 spin = (motion_.spin(instance, from) + motion_.spin(instance, to)) * ((times[to] - times[from]) / 2);
    const Quat whole = Rotation(instance, to) * Conjugate(Rotation(instance, from));
    Vec3 turn = ToRotationVector(whole);
    if (Length(spin) > kMaxShortestArc) {
      const Vec3 axis = Normalized(spin);
      const Vec3 left = ToRotationVector(
          whole * Conjugate(Rotated(kNoRotation, axis * std::remainder(Length(spin), 2 * std::numbers::pi))));
      turn = spin + axis * Dot(left, axis);
    }
    return Length(turn) < kUsdRounding ? Vec3{} : turn * (rate_ * 180 / std::numbers::pi);
  }

  const UsdOutput& out_;
  const InstanceMotion& motion_;
  int last_;
  double rate_;  // Samples for each second of playback.
  std::vector<int> samples_;
  bool scales_change_ = false;
};

}  // namespace

// It writes separate operations and not one matrix. USD interpolates a matrix number by number, which would shrink a
// spinning body between frames.
void WriteMotion(const UsdOutput& out, Path path, const std::string& suffix, std::vector<std::string> order) {
  const auto write = [&](const std::string& type, const std::string& operation, const Track& track,
                         std::string (*format)(std::span<const double>)) {
    const std::string declaration = type + " " + order.emplace_back("xformOp:" + operation + suffix);
    out.layer.Line(declaration, " = ", format(track.At(0)));
    const std::vector<int> keys = track.NeededKeys();
    if (keys.empty()) return;
    out.layer.OpenSamples(declaration);
    for (const int key : keys) out.layer.Sample(out.TimeCode(path.samples[key]), format(track.At(key)));
    out.layer.Close();
  };
  for (Affine& placement : path.placements) placement = out.InStage(placement);
  const std::vector<Trs> keys = ToTrsPath(path.placements);
  const auto [translation, rotation, scale] = TracksOf(keys, kUsdRounding);
  write("double3", "translate", translation, UsdTuple);
  write("quatd", "orient", rotation, UsdQuaternion);
  if (HasShear(path.placements, kUsdRounding)) {
    Track stretch(16, kUsdRounding * Smallest(Abs(keys[0].scale)));
    for (std::size_t i = 0; i < keys.size(); ++i)
      stretch.Add(MatrixOf({TransposeTimes(ToMatrix(keys[i].rotation), path.placements[i].linear)}));
    write("matrix4d", "transform:stretch", stretch, UsdMatrix);
  } else {
    write("double3", "scale", scale, UsdTuple);
  }
  out.layer.Line("uniform token[] xformOpOrder = ", UsdStrings(order));
}

void WriteInstanceMotion(const UsdOutput& out, const InstanceMotion& motion) { InstanceWriter(out, motion).Run(); }

}  // namespace tumble::client
