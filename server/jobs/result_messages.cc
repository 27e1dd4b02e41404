#include "server/jobs/result_messages.h"

#include <absl/strings/str_cat.h>

#include "proto/common/samples.h"
#include "proto/common/wire.h"
#include "server/store/recording_log.h"
#include "solver/math/assert.h"

namespace tumble::server {
namespace {

constexpr int kMaxUnsettledIds = 1000;  // They take at most 1 MiB.

void DescribeImpact(const ImpactEvent& event, v1::Impact& impact) {
  impact.set_time(event.time);
  impact.set_a(event.a);
  if (event.b) impact.set_b(*event.b);
  impact.mutable_point()->Add(event.point.begin(), event.point.end());
  impact.mutable_impulse()->Add(event.impulse.begin(), event.impulse.end());
  impact.set_speed(event.speed);
}

void DescribeConflict(const Report::JointConflict& conflict, const v1::Break& names, v1::JointConflict& entry) {
  entry.set_joint(names.joint());
  entry.set_frame(conflict.frame);
  entry.set_gap(conflict.gap);
  entry.set_angle(conflict.angle);
  entry.set_a(names.a());
  if (names.has_b()) entry.set_b(names.b());
}

void DescribeReport(const Report& report, const v1::Header& header, std::span<const v1::Break> joints,
                    v1::Report& message) {
  const auto add = [&header](const auto& finding, auto* entry) {
    entry->set_body(header.ids(finding.body));
    entry->set_frame(finding.frame);
    return entry;
  };
  for (const Report::Mover& mover : report.moving) {
    v1::Mover& entry = *add(mover, message.add_moving());
    entry.set_speed(mover.speed);
    entry.set_spin(mover.spin);
    entry.set_point_speed(mover.point_speed);
    entry.set_rest_speed(mover.rest_speed);
  }
  const auto add_pair = [&header](const auto& finding, auto* entry) {
    entry->set_a(header.ids(finding.a));
    if (finding.b) entry->set_b(header.ids(*finding.b));
    entry->set_frame(finding.frame);
    return entry;
  };
  if (const auto& overlap = report.deepest_overlap) {
    add_pair(*overlap, message.mutable_deepest_overlap())->set_depth(overlap->depth);
  }
  for (const Report::PassThrough& pass : report.pass_throughs) add_pair(pass, message.add_pass_throughs());
  for (const Report::Fall& fall : report.fallen) add(fall, message.add_fallen());
  for (const Report::EnergyGain& gain : report.energy_gains) {
    add(gain, message.add_energy_gains())->set_energy(gain.energy);
  }
  for (const Report::JointConflict& conflict : report.joint_conflicts) {
    TUMBLE_ASSERT(conflict.joint >= 0 && conflict.joint < std::ssize(joints));
    DescribeConflict(conflict, joints[conflict.joint], *message.add_joint_conflicts());
  }
  for (const Report::Mark& mark : report.marks) {
    v1::Mark& entry = *add(mark, message.add_marks());
    entry.set_miss(mark.miss);
    entry.set_angle(mark.angle);
    entry.set_push(mark.push);
    entry.set_twist(mark.twist);
  }
  message.mutable_kinetic_energy()->Add(report.kinetic_energy.begin(), report.kinetic_energy.end());
  message.set_frames_per_energy(report.frames_per_energy);
}

}  // namespace

v1::Header MakeHeader(const Scene& scene, const Simulation& simulation, const BakeRecord& bake) {
  const Settings& settings = scene.settings;
  v1::Header header;
  for (const std::string& id : simulation.Ids()) header.add_ids(id);
  header.set_body_count(header.ids_size());
  header.set_frame_count(FrameCount(settings));
  header.set_fps(settings.fps);
  header.set_first_frame(settings.first_frame);
  header.set_from_time(settings.from_time);
  header.set_solver_revision(SolverRevision());
  header.mutable_warnings()->Add(simulation.Warnings().begin(), simulation.Warnings().end());
  if (bake.earlier_revision != 0) {
    header.add_warnings(absl::StrCat("this bake was started under solver revision ", bake.earlier_revision,
                                     " and restarted under ", SolverRevision(), "; fetch any earlier frames again"));
  }
  header.set_samples(settings.samples);
  header.set_substeps(settings.substeps);
  for (const auto& [frame, time] : settings.retime) {
    v1::Retime& entry = *header.add_retime();
    entry.set_frame(frame);
    entry.set_time(time);
  }
  header.set_until_settled(settings.until_settled);
  if (settings.record.velocities) header.mutable_record()->set_velocities(true);
  if (settings.record.impacts) {
    header.mutable_record()->set_impacts(true);
    header.mutable_record()->set_min_impact_speed(settings.record.min_impact_speed);
  }
  return header;
}

std::vector<v1::Break> MakeBreakTemplates(const Scene& scene) {
  std::vector<v1::Break> breaks(scene.joints.size());
  for (std::size_t i = 0; i < breaks.size(); ++i) {
    const Joint& joint = scene.joints[i];
    breaks[i].set_joint(joint.id);
    breaks[i].set_a(joint.a);
    if (joint.b) breaks[i].set_b(*joint.b);
  }
  return breaks;
}

v1::Break MakeBreak(const Break& event, const v1::Header& header, std::span<const v1::Break> joints) {
  v1::Break message;
  if (event.joint != Break::kBond) message.set_joint(joints[event.joint].joint());
  message.set_time(event.time);
  message.set_frame(event.frame);
  message.set_a(header.ids(event.a));
  if (event.b) message.set_b(header.ids(*event.b));
  message.mutable_position()->Add(event.position.begin(), event.position.end());
  message.mutable_normal()->Add(event.normal.begin(), event.normal.end());
  message.set_area(event.area);
  message.set_force(event.force);
  return message;
}

Settings ClockOf(const v1::Header& header) {
  Settings clock = {.fps = header.fps(),
                    .from_time = header.from_time(),
                    .first_frame = header.first_frame(),
                    .substeps = std::max(1, static_cast<int>(header.substeps())),
                    .samples = SamplesPerFrame(header)};
  for (const v1::Retime& entry : header.retime()) clock.retime.push_back({entry.frame(), entry.time()});
  return clock;
}

// The last sample too looks ahead to the next, so that a longer bake can reuse it.
std::vector<v1::Spins> MakeSpins(const Settings& clock, int sample, std::span<const BodyVelocity> velocities) {
  const double time = SampleTime(clock, sample);
  const double gap = std::max(time - SampleTime(clock, std::max(sample - 1, 0)), SampleTime(clock, sample + 1) - time);
  const LogLayout layout = {.body_count = static_cast<int>(velocities.size())};
  std::vector<v1::Spins> blocks(layout.BlockCount());
  for (int body = 0; body < layout.body_count; ++body) {
    const Vector& spin = velocities[body].angular;
    const double squared = spin[0] * spin[0] + spin[1] * spin[1] + spin[2] * spin[2];
    if (squared * gap * gap <= kMaxPlainTurn * kMaxPlainTurn) continue;
    v1::Spins& spins = blocks[body / kBlockBodies];
    spins.add_bodies(body);
    spins.mutable_angular_velocities()->Add(spin.begin(), spin.end());
  }
  return blocks;
}

std::vector<v1::FrameChunk> MakeRecordingParts(const v1::Record& record, std::span<const BodyVelocity> velocities,
                                               std::span<const ImpactEvent> impacts) {
  // The first block's part holds the impacts. If there are too many, the earlier ones get parts of their own before it.
  std::vector<v1::FrameChunk> parts(1);
  for (const ImpactEvent& event : impacts) {
    if (parts.back().impacts_size() == kMaxImpactsPerPart) parts.emplace_back();
    DescribeImpact(event, *parts.back().add_impacts());
  }
  const LogLayout layout = {.body_count = static_cast<int>(velocities.size())};
  for (int block = 0; block < layout.BlockCount(); ++block) {
    v1::FrameChunk& part = block == 0 ? parts.back() : parts.emplace_back();
    part.set_first_body(block * kBlockBodies);
    part.set_body_count(layout.BodiesIn(block));
    if (!record.velocities() || velocities.empty()) continue;
    part.set_velocity_bytes(&velocities[part.first_body()], part.body_count() * sizeof(BodyVelocity));
  }
  return parts;
}

void MarkSucceeded(const v1::Summary& summary, BakeRecord& bake) {
  bake.state = BakeState::kSucceeded;
  bake.solve_seconds = summary.solve_seconds();
  bake.checksum = summary.checksum();
  if (summary.settled()) bake.settled_frame = summary.settled_frame();
}

v1::Summary MakeSummary(const BakeMetadata& metadata, std::span<const v1::Break> joints, const Simulation& simulation) {
  const v1::Header& header = *metadata.header;
  const Rest rest = simulation.CheckRest();
  v1::Summary summary;
  summary.set_settled(rest.settled);
  if (rest.settled_frame) summary.set_settled_frame(*rest.settled_frame);
  summary.set_unsettled_count(rest.unsettled.size());
  std::string& mask = *summary.mutable_unsettled_mask();
  if (!rest.settled) mask.resize((header.body_count() + 7) / 8);
  for (const int body : rest.unsettled) {
    mask[body / 8] = static_cast<char>(mask[body / 8] | 1 << body % 8);
    if (summary.unsettled_size() < kMaxUnsettledIds) summary.add_unsettled(header.ids(body));
  }
  summary.set_frame_count(FramesIn(header, simulation.FrameIndex() + 1));
  summary.set_steps(simulation.Steps());
  DescribeReport(simulation.MakeReport(), header, joints, *summary.mutable_report());
  summary.mutable_report()->mutable_breaks()->Add(metadata.breaks.begin(), metadata.breaks.end());
  return summary;
}

}  // namespace tumble::server
