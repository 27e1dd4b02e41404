#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "solver/dynamics/joint/joint_constraint.h"
#include "solver/dynamics/step_context.h"
#include "solver/math/block_tridiagonal.h"
#include "solver/math/elimination_order.h"
#include "solver/math/table.h"

namespace tumble {

// What a step does to the energy of a mechanism's bodies, in joules, and the momentum that it leaves them with.
struct EnergyChange {
  double gain = 0;  // From the rigid parts of the joints.
  double kinetic = 0;
  Vec3 momentum{};
};

// The step of a Mechanism that is a single line of plain ball joints, such as a rope. It solves the same equations, but
// for the joints' impulses. Their matrix is tridiagonal in blocks of 3 × 3, and all other work runs in SIMD lanes along
// the chain. Whatever is unusual, such as a joint that is far open or a whip's crack, it leaves to the Mechanism.
//
// The *links* are numbered from 1. Link 0 and the one after the last stand for what the ends hang from, and have no
// inverse mass. Joint j holds link j, with its *lower* anchor, to the *upper* anchor of link j + 1.
class Chain {
 public:
  struct Workspace;

  // Null unless the joints form such a line. `nodes` has the index in `body_ids` of each joint's a and b, or kNone.
  static std::unique_ptr<Chain> From(const StepContext& context, Bodies& bodies, std::span<const int> body_ids,
                                     std::span<const JointConstraint> constraints, std::span<const Edge> nodes);
  Chain(const StepContext& context, Bodies& bodies, int links)
      : data_{context, bodies, links}, links_of_nodes_(links) {}

  // These are as in Mechanism, and `impulses` has one for each node, or none. The first two return false if the
  // Mechanism must take the step instead, and then leave the bodies as they were at its start. A `borrowed` workspace
  // must stay unused until the step ends. With none, the chain uses its own.
  bool BeginStep(int multiplier, std::unique_ptr<Workspace>* borrowed);
  bool SolveStep(std::span<const Vec6> impulses, bool& differs) { return kernel_.solve(data_, impulses, differs); }
  EnergyChange EndStep();
  // An impact ends with its solve, since no joint can give way. It sets each node's entry of `changes`.
  void BeginImpact();
  void SolveImpact(std::span<const Vec6> impulses, std::span<Vec6> changes);

  // As Mechanism::ForEachResponse(). A slot is a node, or two consecutive joints.
  int slots() const { return data_.links + BlockTridiagonal::SlotsFor(data_.last_joint - data_.first_joint + 1); }
  template <class Visit>
  void ForEachResponse(std::array<int, 2> nodes, const std::array<Vec6, 2>& jacobians, const Visit& visit) const;

  // The records below are public only so that the kernel can be compiled for each SIMD target.
  template <class T>
  struct EndsOf {
    Vec3Of<T> upper;
    Vec3Of<T> lower;
  };
  // A symmetric top with both anchors on its axis, as the links of a rope are. The last two multiply d dᵀ, where d is
  // the vector between the anchors.
  template <class T>
  struct TopOf {
    T across;  // Its inertia across the axis.
    T inverse_across;
    T inverse_along;  // What the inverse inertia along the axis adds to that across.
    T oblateness;     // The same for the ratio of its inertia to that across the axis.
  };
  template <class T>
  struct LinkOf {
    T mass;
    T inverse_mass;
    Vec3Of<T> inertia;  // This and the rest are along its principal axes.
    Vec3Of<T> inverse_inertia;
    EndsOf<T> anchors;
    EndsOf<T> levers;      // How far each anchor is from each axis.
    Vec3Of<T> gyroscopic;  // The coefficients of Euler's equations: (Iy - Iz) / Ix, and so on.
    T tolerance;           // The least JointOf::gap of its joints.
    T reach;               // To its further anchor.
    TopOf<T> top;          // Set only if it is one.
  };
  template <class T>
  struct PlaceOf {
    Vec3Of<T> position;
    EndsOf<T> arms;
  };
  // A link at the start of the step.
  template <class T>
  struct StartOf {
    Vec3Of<T> position;
    QuatOf<T> orientation;
    VelocityOf<T> velocity;
    VelocityOf<T> free_change;     // See Bodies::FreeChange().
    EndsOf<T> arms;                // To its anchors, in world space.
    Vec3Of<T> last_added_inertia;  // This and the next are as in JointedState.
    VelocityOf<T> last_change;
  };
  // How a link responds to impulses. The last three give the velocity of one anchor for an impulse at one.
  template <class T>
  struct ResponseOf {
    Symmetric3Of<T> inverse_inertia;
    Symmetric3Of<T> upper;
    Symmetric3Of<T> lower;
    Mat3Of<T> lower_per_upper;
  };
  template <class T>
  struct ScalarOf {
    T value;
  };
  struct Joint {
    const JointConstraint* constraint = nullptr;  // Null at a free end.
    double impact_compliance = 0;                 // As JointOf::compliance.
  };
  template <class T>
  struct JointOf {
    T compliance;  // The inverse of JointConstraint::Row::drag. 0 at a free end.
    T gap;         // See tuning::kJointTolerance. In metres.
    T sign;        // -1 if link j is its body b, and else 1.
  };
  struct Support {
    Vec3 position;
    Vec3 velocity;  // The mean over the step.
    bool is_fixed = false;
  };
  template <template <class> class RecordOf>
  using Blocks = Table<RecordOf, Layout::kBlocks>;
  // What a step or an impact works in. Chains that take turns with one Workspace keep it in the cache.
  struct Workspace {
    int links;                          // The most that it has room for.
    Blocks<StartOf> starts{links + 2};  // From here on, each has an entry for each link.
    // Both bodies of a joint are pushed at one point, which conserves angular momentum. These are the arms to it.
    Blocks<EndsOf> push_arms{links + 2};
    Blocks<Vec3Of> added_inertias{links + 2};
    Blocks<ResponseOf> responses{links + 2};
    Blocks<VelocityOf> loads{links + 2};    // The impulse from everything but the joints.
    Blocks<VelocityOf> changes{links + 2};  // Of the velocities.
    Blocks<Vec3Of> measured{links + 2};     // The rotations that `speeds` are for.
    Blocks<Vec3Of> drifts{links + 2};       // What the gyroscopic torque adds to those, times 2.
    Table<PlaceOf> places{links + 2};
    Table<EndsOf> anchor_speeds{links + 2};
    BlockTridiagonal factors;              // From here on, each has an entry for each joint.
    Table<Vec3Of> separations{links + 1};  // From its upper anchor to its lower one.
    Table<Vec3Of> speeds{links + 1};       // The gap that it would end with if nothing changed, over the step.
    Table<Vec3Of> impulses{links + 1};     // On its lower anchor.
    Table<ScalarOf> pulls{links + 1};      // The length of that, times the step.
  };
  struct Data {
    const StepContext& context;
    Bodies& bodies;
    int links;
    int first_joint = 0;
    int last_joint = 0;
    bool are_tops = true;                                     // Whether every link is a top.
    std::vector<int> body_ids = std::vector<int>(links + 2);  // This and the next two are for each link.
    std::vector<int> nodes = std::vector<int>(links + 2);
    Blocks<LinkOf> constants{links + 2};
    std::vector<Joint> joints = std::vector<Joint>(links + 1);
    Table<JointOf> joint_constants{links + 1};
    JointState no_joint;  // Stands for a free end, and fills spare lanes. Its force stays 0.
    std::vector<JointState*> states = std::vector(links + 1 + kMaxLanes, &no_joint);
    // The rest is for the current step.
    Workspace* work = nullptr;
    int multiplier = 1;
    double step = context.settings.step;
    int revisions = 0;  // This and the next are as in Mechanism.
    int remeasures = 0;
    bool has_added_inertia = false;
    std::array<Support, 2> supports{};
  };
  struct Kernel {
    bool (*begin)(Data& data);
    bool (*solve)(Data& data, std::span<const Vec6> impulses, bool& differs);
    EnergyChange (*end)(Data& data);
    void (*begin_impact)(Data& data);
    void (*solve_impact)(Data& data, std::span<const Vec6> impulses);
  };

 private:
  static Kernel ChooseKernel();
  void SetJoint(int joint, const JointConstraint& constraint, const Edge& nodes, bool a_is_above);
  void PlaceSupport(int joint, int link);
  void Prepare(std::unique_ptr<Workspace>& workspace);

  Data data_;
  std::unique_ptr<Workspace> own_;
  std::vector<int> links_of_nodes_;
  bool may_be_open_ = true;  // Whether a joint may still have an error that it had at the first frame.
  const Kernel kernel_ = ChooseKernel();
};

// The response is M⁻¹ - M⁻¹ Jᵀ L⁻ᵀ D⁻¹ L⁻¹ J M⁻¹. L⁻¹ passes an impulse from joint to joint, to the middle.
template <class Visit>
void Chain::ForEachResponse(std::array<int, 2> nodes, const std::array<Vec6, 2>& jacobians, const Visit& visit) const {
  std::array links = {kNone, kNone};
  std::array<EndsOf<double>, 2> speeds;  // Read only for the links that are set.
  for (const int side : {0, 1}) {
    if (nodes[side] == kNone) continue;
    const int link = links[side] = links_of_nodes_[nodes[side]];
    const Vec3 linear = jacobians[side].linear() * data_.constants[link].inverse_mass;
    const Vec3 angular = data_.work->responses[link].inverse_inertia * jacobians[side].angular();
    const EndsOf<double> arms = data_.work->push_arms[link];
    speeds[side] = {linear + Cross(angular, arms.upper), linear + Cross(angular, arms.lower)};
    visit(nodes[side], jacobians[side], Vec6(linear, angular));
  }
  const auto source = [&](int joint) {
    Vec3 speed{};
    for (const int side : {0, 1}) {
      if (links[side] == kNone) continue;
      if (joint == links[side]) speed += speeds[side].lower;
      if (joint == links[side] - 1) speed -= speeds[side].upper;
    }
    return speed;
  };
  const int highest = std::ranges::max(links);
  const int lowest = std::ranges::min(links) == kNone ? highest : std::ranges::min(links);
  data_.work->factors.ForEachOnPath(
      std::max(lowest - 1, data_.first_joint), std::min(highest, data_.last_joint), source,
      [&](int slot, const Vec6& y, const Vec6& scaled) { visit(data_.links + slot, y * -1, scaled); });
}

}  // namespace tumble
