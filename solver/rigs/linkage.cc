#include "solver/rigs/linkage.h"

#include <algorithm>
#include <cmath>

#include "solver/math/lists.h"
#include "solver/rigs/point_state.h"

namespace tumble {
namespace {

constexpr int kMaxNewtonIterations = 32;
constexpr double kConvergedTurn = 1e-6;  // Radians. The error after such a turn is far smaller still.
constexpr double kMaxTurn = 0.4;         // Radians in one iteration. The linearisation holds no further.
constexpr int kFullTurnIterations =
    12;  // After these the limit shrinks, so that an iteration which cycles comes to rest.
constexpr double kMaxTurnShrink = 0.6;

double Trace(const Mat3& m) { return m[0].x + m[1].y + m[2].z; }

// The matrix that maps a small turn to the shift of the point at `arm`.
Mat3 TurnJacobian(Vec3 arm) { return {{Vec3{0, -arm.z, arm.y}, Vec3{arm.z, 0, -arm.x}, Vec3{-arm.y, arm.x, 0}}}; }

// The inverse of the Cholesky factor of a positive definite matrix. Unlike the plain inverse, it keeps the elimination
// accurate when a contact makes one direction far stiffer than the others.
Mat3 InverseCholesky(const Mat3& m) {
  const double least = 1e-14 * Trace(m);  // A smaller pivot is rounding error.
  const double x = 1 / std::sqrt(std::max(m[0].x, least));
  const double yx = m[0].y * x;
  const double zx = m[0].z * x;
  const double y = 1 / std::sqrt(std::max(m[1].y - yx * yx, least));
  const double zy = (m[1].z - zx * yx) * y;
  const double z = 1 / std::sqrt(std::max(m[2].z - zx * zx - zy * zy, least));
  return {{Vec3{x, -yx * x * y, (zy * yx * y - zx) * x * z}, Vec3{0, y, -zy * y * z}, Vec3{0, 0, z}}};
}

double GapOf(const BoneContact& contact, const Link& link) {
  return contact.GapAt(link.offset, link.OffsetAt(link.arm));
}

}  // namespace

void Linkage::Block::AddPoint(Vec3 arm, const Mat3& stiffness, Vec3 point_force) {
  const Mat3 jacobian = TurnJacobian(arm);
  const Mat3 product = stiffness * jacobian;
  linear = linear + stiffness;
  mixed = mixed + product;
  angular = angular + TransposeTimes(jacobian, product);
  force += point_force;
  torque += Cross(arm, point_force);
}

void Linkage::Solve(std::span<BoneContact> contacts, double contact_weight) {
  UpdateOffsets();
  for (BoneContact& contact : contacts) contact.Update(GapOf(contact, links[contact.bone]), 0);
  double max_turn = kMaxTurn;
  for (int iteration = 0; iteration < kMaxNewtonIterations; ++iteration) {
    Assemble(contacts, contact_weight);
    for (int index = static_cast<int>(links.size()) - 1; index >= 0; --index) Eliminate(index);
    const double largest_turn = Substitute();
    const bool contacts_changed = UpdateForces(contacts, contact_weight, iteration);
    if (iteration >= kFullTurnIterations) max_turn *= kMaxTurnShrink;
    const double fraction = largest_turn > max_turn ? max_turn / largest_turn : 1;
    for (std::size_t i = 0; i < links.size(); ++i)
      links[i].rotation = Nudged(links[i].rotation, blocks_[i].turn * fraction);
    UpdateOffsets();
    if (largest_turn < kConvergedTurn && !contacts_changed) break;
  }
  RemoveTwist();
}

void Linkage::UpdateOffsets() {
  for (Link& link : links) link.offset = link.parent == kNone ? Vec3{} : links[link.parent].OffsetAt(link.attachment);
}

Vec3 Linkage::BendOf(const Link& link) const {
  if (link.parent == kNone) return {};
  return link.ChangeOf(link.direction) - links[link.parent].ChangeOf(links[link.parent].direction);
}

void Linkage::Assemble(std::span<const BoneContact> contacts, double contact_weight) {
  blocks_.assign(links.size(), {});
  for (const Pull& pull : pulls) {
    const Link& link = links[pull.link];
    blocks_[pull.link].AddPoint(link.Turned(pull.arm), Diagonal(Replicate(pull.weight)),
                                (pull.goal - link.OffsetAt(pull.arm)) * pull.weight);
  }
  for (const BoneContact& contact : contacts) {
    if (!contact.active) continue;
    const Link& link = links[contact.bone];
    blocks_[contact.bone].AddPoint(link.Turned(link.arm) * contact.along,
                                   Outer(contact.normal, contact.normal * contact_weight),
                                   contact.normal * (-contact_weight * GapOf(contact, link)));
  }
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i];
    if (link.bend_weight == 0) continue;
    TUMBLE_ASSERT(link.parent != kNone);
    Block& own = blocks_[i];
    Block& parent = blocks_[link.parent];
    const Vec3 direction = link.Turned(link.direction);
    const Vec3 parent_direction = links[link.parent].Turned(links[link.parent].direction);
    const auto stiffness = [&](Vec3 a, Vec3 b) {
      return (Diagonal(Replicate(Dot(a, b))) + Outer(b, -a)) * link.bend_weight;
    };
    const Vec3 force = (link.bend_goal - BendOf(link)) * link.bend_weight;
    own.angular = own.angular + stiffness(direction, direction);
    own.coupling = stiffness(direction, parent_direction);
    own.torque += Cross(direction, force);
    parent.angular = parent.angular + stiffness(parent_direction, parent_direction);
    parent.torque -= Cross(parent_direction, force);
  }
}

// Solves for the link's turn, and adds what remains of its equations to its parent's.
void Linkage::Eliminate(int index) {
  const Link& link = links[index];
  Block& own = blocks_[index];
  if (link.turns) {
    // Compression is left out, because it could make the matrix indefinite. That only slows the convergence.
    own.angular = own.angular + Diagonal(Replicate(std::max(link.tension, 0.0)));
    // This keeps the matrix regular where nothing determines the twist. It does not change the solution.
    const Vec3 axis = link.Turned(link.direction);
    const double twist_stiffness = link.is_fork ? 1e-3 * LengthSquared(link.arm) : Trace(own.angular);
    own.angular = own.angular + Outer(axis, axis * twist_stiffness);
    own.inverse_root = InverseCholesky(own.angular);
  }
  if (link.parent == kNone) return;
  TUMBLE_ASSERT(link.parent < index);
  const Mat3 mixed = own.inverse_root * Transposed(own.mixed);
  const Mat3 coupling = own.inverse_root * own.coupling;
  const Vec3 torque = own.inverse_root * own.torque;
  const Vec3 attachment = links[link.parent].Turned(link.attachment);
  const Mat3 carried = TransposeTimes(mixed, coupling);
  const Mat3 cross_term = TransposeTimes(TurnJacobian(attachment), carried);
  Block& parent = blocks_[link.parent];
  parent.AddPoint(attachment, own.linear + TransposeTimes(mixed, mixed) * -1,
                  own.force - TransposeTimes(mixed, torque));
  parent.mixed = parent.mixed + carried;
  parent.angular = parent.angular + cross_term + Transposed(cross_term) + TransposeTimes(coupling, coupling) * -1;
  parent.torque += TransposeTimes(coupling, torque);
}

// Finds each link's shift and turn, from the root to the leaves. Returns the largest turn.
double Linkage::Substitute() {
  double largest = 0;
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i];
    Block& own = blocks_[i];
    Vec3 torque = own.torque;
    if (link.parent != kNone) {
      const Block& parent = blocks_[link.parent];
      own.shift = parent.ShiftAt(links[link.parent].Turned(link.attachment));
      torque += own.coupling * parent.turn - TransposeTimes(own.mixed, own.shift);
    }
    own.turn = TransposeTimes(own.inverse_root, own.inverse_root * torque);
    largest = std::max(largest, LengthSquared(own.turn));
  }
  return std::sqrt(largest);
}

// Sets the tensions and the active contacts from the linear solution. The forces at the new pose would not do, because
// a stiff penalty magnifies the error of the linearisation. Returns whether the active contacts changed.
bool Linkage::UpdateForces(std::span<BoneContact> contacts, double contact_weight, int iteration) {
  for (Link& link : links) link.tension = 0;
  for (const Pull& pull : pulls) {
    Link& link = links[pull.link];
    const Vec3 arm = link.Turned(pull.arm);
    link.tension += pull.weight * Dot(pull.goal - link.OffsetAt(pull.arm) - blocks_[pull.link].ShiftAt(arm), arm);
  }
  for (std::size_t i = 1; i < links.size(); ++i) {
    Link& link = links[i];
    Link& parent = links[link.parent];
    const Block& own = blocks_[i];
    const Vec3 bending = (link.bend_goal - BendOf(link)) * link.bend_weight;
    link.tension += Dot(bending, link.Turned(link.direction));
    parent.tension += Dot(own.force - own.linear * own.shift - own.mixed * own.turn, parent.Turned(link.attachment)) -
                      Dot(bending, parent.Turned(parent.direction));
  }
  bool changed = false;
  for (BoneContact& contact : contacts) {
    Link& link = links[contact.bone];
    const Vec3 arm = link.Turned(link.arm) * contact.along;
    const double gap = GapOf(contact, link) + Dot(contact.normal, blocks_[contact.bone].ShiftAt(arm));
    if (contact.active) link.tension -= contact_weight * gap * Dot(contact.normal, arm);
    changed |= contact.Update(gap, iteration);
  }
  return changed;
}

// Twists each link that is not a fork towards the shortest rotation from its rigid direction. The correction fades out
// near a half turn, where the shortest rotation would spin wildly.
void Linkage::RemoveTwist() {
  for (Link& link : links) {
    Quat& rotation = link.rotation;
    if (!link.is_fork)
      rotation = Nudged(rotation, link.Turned(link.direction) * (-2 * rotation.w * Dot(rotation.v, link.direction)));
    rotation.v = FlushToZero(rotation.v);
  }
}

}  // namespace tumble
