// Replaces each fractured body with its pieces, in the list of bodies and wherever else the scene names it.
#include "solver/fracture/expand.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "solver/fracture/piece_bodies.h"
#include "solver/fracture/replays.h"
#include "solver/geometry/solid.h"
#include "solver/math/float_environment.h"
#include "solver/scene/presets.h"
#include "solver/scene/validate.h"

namespace tumble {
namespace {

class Expander {
 public:
  Expander(const Scene& scene, const CutVisitor& visit)
      : scene_(scene), visit_(visit), library_(scene), result_{.settings = scene.settings} {
    for (const Body& body : scene.bodies) index_of_.emplace(body.id, index_of_.size());
  }

  Result<Scene> Run(const std::stop_token& stop) && {
    const std::vector<std::optional<Preset>> materials = MaterialsOf(scene_);
    bodies_ = scene_.bodies;
    result_.joints = scene_.joints;
    ListJoints();
    check_.InEach("bodies", bodies_, [&](Body& body) {
      check_.About(body.id);
      const std::optional<Preset> material = materials[&body - bodies_.data()];
      const bool has_volume = !std::holds_alternative<PointMasses>(library_.Resolve(body.shape));
      if (material && !body.mass && !body.density && has_volume) body.density = ValuesOf(*material).density;
      if (!stop.stop_requested()) AddBody(body, stop);
    });
    if (stop.stop_requested()) return Status(StatusCode::kCancelled, "cancelled while cutting the pieces");
    CheckPieces();
    if (!check_.ok()) return check_.status();
    std::ranges::for_each(scene_.forces, [this](const Force& force) { AddForce(force); });
    for (const Impulse& impulse : scene_.impulses)
      Share(impulse, result_.impulses, &Impulse::impulse, &Impulse::angular_impulse);
    std::ranges::for_each(scene_.targets, [this](const Target& target) { AddTarget(target); });
    result_.replays = scene_.replays;
    result_.fields = scene_.fields;
    result_.shapes = scene_.shapes;
    result_.rigs = scene_.rigs;
    result_.glue = scene_.glue;
    result_.weaken = scene_.weaken;
    const BodyMatcher matcher(scene_.bodies);
    for (Glue& glue : result_.glue) NamePieces(matcher, glue.bodies);
    for (Weaken& weaken : result_.weaken) NamePieces(matcher, weaken.bodies);
    CheckPatterns(result_, check_);
    if (!check_.ok()) return check_.status();
    result_.glue.insert(result_.glue.begin(), own_glue_.begin(), own_glue_.end());
    IndexById pieces;
    for (const Body& body : result_.bodies) pieces.emplace(body.id, pieces.size());
    CheckScript(result_, pieces, check_);  // A target of a whole may clash with one of its piece.
    if (!check_.ok()) return check_.status();
    ApplyReplays(result_);
    return std::move(result_);
  }

 private:
  // What the rest of the scene needs of a body that has been cut.
  struct Whole {
    std::size_t first;  // Its first piece in the result.
    double mass = 0;
    CutBody cut;
  };

  void AddBody(const Body& body, const std::stop_token& stop) {
    const std::size_t first = result_.bodies.size();
    if (!body.fracture) {
      result_.bodies.push_back(body);
      return result_.bodies.back().material.reset();
    }
    Whole whole = {.first = first, .cut = Cut(scene_.settings, body, library_, stop)};
    if (!whole.cut.stock.fault.empty()) return check_.Fail("fracture", whole.cut.stock.fault);
    if (whole.cut.pieces.empty()) return check_.Fail("fracture", "leaves no pieces, because the shape is too thin");
    AddPieceBodies(scene_.settings, body, whole.cut, library_.store().surfaces, result_.bodies);
    for (Body& piece : std::span(result_.bodies).subspan(first)) piece.material.reset();
    if (visit_) visit_(index_of_.at(body.id), static_cast<int>(first), whole.cut);
    for (Piece& piece : whole.cut.pieces) {
      whole.mass += piece.mass;
      for (Fragment& fragment : piece.fragments) fragment = {.cell = fragment.cell, .centre = fragment.centre};
    }
    whole.cut.stock = {};
    for (const int joint : joints_of_[index_of_.at(body.id)]) MoveJoint(body, whole, result_.joints[joint]);
    wholes_.emplace(body.id, std::move(whole));

    const Fracture& own = *body.fracture;
    if (!own.strength && !OwnMaterialOf(body)) return;
    own_glue_.push_back({{PiecesPattern(body.id)},
                         OwnMaterialOf(body),
                         own.strength,
                         own.shear_strength,
                         own.compression_strength,
                         own.toughness,
                         own.bend});
  }

  // Validate() could not know how many pieces there are.
  void CheckPieces() {
    const auto check_entry = [this](const auto& entry) {
      const std::optional<std::string> id = entry.body;
      if (!id || index_of_.contains(*id)) return;
      const std::string whole = id->substr(0, id->rfind('/'));
      const std::size_t count = wholes_.at(whole).cut.pieces.size();
      const std::size_t piece = std::strtoull(&(*id)[whole.size() + 1], nullptr, 10);
      if (piece < count && PieceId(whole, piece) == *id) return;
      check_.Fail("body", "no piece has the id " + Quote(*id) + "; the last is " + Quote(PieceId(whole, count - 1)));
    };
    check_.InEach("forces", scene_.forces, check_entry);
    check_.InEach("impulses", scene_.impulses, check_entry);
    check_.InEach("fields", scene_.fields, check_entry);
    check_.InEach("targets", scene_.targets, check_entry);
    check_.InEach("replays", scene_.replays, check_entry);
  }

  // The piece whose cell is nearest to a point in the cutting frame.
  static std::size_t PieceAt(const CutBody& cut, Vec3 point) {
    std::tuple<double, double, std::size_t> nearest = {kInfiniteDistance, 0, 0};
    for (std::size_t piece = 0; piece < cut.pieces.size(); ++piece) {
      for (const Fragment& fragment : cut.pieces[piece].fragments) {
        double outside = 0;
        for (const Boundary::Face& face : cut.cells[fragment.cell].faces)
          outside = std::max(outside, face.is_cut ? face.plane.HeightOf(point) : 0);
        nearest = std::min(nearest, {outside, LengthSquared(point - fragment.centre), piece});
      }
    }
    return std::get<2>(nearest);
  }

  void ListJoints() {
    std::vector<Lists::Entry> entries;
    for (int joint = 0; joint < std::ssize(scene_.joints); ++joint) {
      entries.emplace_back(index_of_.at(scene_.joints[joint].a), joint);
      if (const auto& b = scene_.joints[joint].b) entries.emplace_back(index_of_.at(*b), joint);
    }
    joints_of_ = Lists(static_cast<int>(scene_.bodies.size()), entries);
  }

  Matrix FirstPlacement(const std::optional<std::string>& id) const {
    return id ? PlacementAt(scene_.bodies[index_of_.at(*id)], scene_.settings.from_time) : kIdentity;
  }

  Vec3 CentreOfMass(const std::string& id) {
    const Matrix placement = FirstPlacement(id);
    return PoseOf(MakeSolid(scene_.bodies[index_of_.at(id)], placement, library_).fitting, placement).position;
  }

  // Where a joint's two ends are in the first frame. Anchors that depend on the centres of mass are filled in.
  std::array<Vec3, 2> FixEnds(const Joint& given, Joint& joint) {
    const auto place = [&](const JointFrame& frame, const Matrix& placement) {
      return Origin(placement) + Linear(placement) * ToVec3(frame.position);
    };
    if (given.frame_a && given.frame_b)
      return {place(*given.frame_a, FirstPlacement(given.a)), place(*given.frame_b, FirstPlacement(given.b))};
    if (given.frame_a || given.frame_b) {
      const Vec3 both = given.frame_a ? place(*given.frame_a, FirstPlacement(given.a))
                                      : place(given.frame_b.value_or(JointFrame()), FirstPlacement(given.b));
      return {both, both};
    }
    const bool has_two = given.type == JointType::kDistance;
    if (!given.anchor) {
      const Vec3 b = CentreOfMass(given.b.value_or(given.a));
      joint.anchor = AsVector(has_two ? b : (CentreOfMass(given.a) + b) / 2);
    }
    if (has_two && !given.anchor_a) joint.anchor_a = AsVector(CentreOfMass(given.a));
    return {ToVec3OrZero(has_two ? joint.anchor_a : joint.anchor), ToVec3OrZero(joint.anchor)};
  }

  // A joint holds the piece at its anchor.
  void MoveJoint(const Body& body, const Whole& whole, Joint& joint) {
    const Joint& given = scene_.joints[&joint - result_.joints.data()];
    const bool is_a = given.a == body.id;
    const CutBody& cut = whole.cut;
    const Matrix placement = FirstPlacement(body.id);
    const Vec3 point =
        cut.stretch * (Inverse(Linear(placement)) * (FixEnds(given, joint)[is_a ? 0 : 1] - Origin(placement)));
    const std::size_t piece = PieceAt(cut, point);
    (is_a ? joint.a : joint.b.emplace()) = PieceId(body.id, piece);
    std::optional<JointFrame>& frame = is_a ? joint.frame_a : joint.frame_b;
    if (!frame) return;
    const Quat rotation = ToQuat(RigidAxes(cut.stretch * ToMatrix(UnitQuat(frame->rotation)), {0, 1, 2}));
    frame = {AsVector(point - cut.pieces[piece].centre), {rotation.v.x, rotation.v.y, rotation.v.z, rotation.w}};
  }

  // A push at a point acts on the piece there. Any other is shared by mass.
  template <class Push, class... Amounts>
  void Share(const Push& push, std::vector<Push>& list, Amounts... amounts) {
    const auto found = wholes_.find(std::optional<std::string>(push.body).value_or(""));
    if (found == wholes_.end()) return list.push_back(push);
    const auto& [first, mass, cut] = found->second;
    if (push.point) {
      const Vec3 point = cut.stretch * ToVec3(*push.point);
      const std::size_t piece = PieceAt(cut, point);
      Push& moved = list.emplace_back(push);
      moved.body = result_.bodies[first + piece].id;
      moved.point = AsVector(point - cut.pieces[piece].centre);
      return;
    }
    for (std::size_t piece = 0; piece < cut.pieces.size(); ++piece) {
      Push& share = list.emplace_back(push);
      share.body = result_.bodies[first + piece].id;
      for (std::optional<Vector>* amount : {&(share.*amounts)...}) {
        if (*amount) *amount = AsVector(ToVec3(**amount) * (cut.pieces[piece].mass / mass));
      }
    }
  }

  // It steers the piece at its point, and with that all that is still glued to it.
  void AddTarget(Target target) {
    if (const auto found = wholes_.find(target.body); found != wholes_.end()) {
      const CutBody& cut = found->second.cut;
      const Vec3 point = cut.stretch * ToVec3(target.point);
      const std::size_t piece = PieceAt(cut, point);
      target.body = PieceId(target.body, piece);
      target.point = AsVector(point - cut.pieces[piece].centre);
      if (target.rotation) {
        const Quat rotation = UnitQuat(*target.rotation) * Conjugate(RigidPartOf(cut.stretch, {}).orientation);
        target.rotation = {rotation.v.x, rotation.v.y, rotation.v.z, rotation.w};
      }
    }
    result_.targets.push_back(std::move(target));
  }

  void AddForce(Force force) {
    if (!force.body && !wholes_.empty() && (!force.acceleration || force.point)) {  // Each body feels it just once.
      for (const Body& body : scene_.bodies) {
        force.body = body.id;
        if (body.kind == Kind::kActive) AddForce(force);
      }
      return;
    }
    const auto whole = wholes_.find(force.body.value_or(""));
    if (whole != wholes_.end() && force.acceleration && force.point) {
      force.force = AsVector(ToVec3(*force.acceleration) * whole->second.mass);
      force.acceleration.reset();
    }
    Share(force, result_.forces, &Force::force, &Force::torque);
  }

  // A pattern that matches a fractured body stands for its pieces too.
  void NamePieces(const BodyMatcher& matcher, std::vector<std::string>& patterns) const {
    for (const std::string& pattern : std::exchange(patterns, {})) {
      const std::vector<int> matches = matcher.Match({&pattern, 1});
      const auto is_cut = [this](int body) { return scene_.bodies[body].fracture.has_value(); };
      if (matches.empty() || !std::ranges::all_of(matches, is_cut)) patterns.push_back(pattern);
      for (const int body : matches) {
        if (is_cut(body)) patterns.push_back(PiecesPattern(scene_.bodies[body].id));
      }
    }
  }

  const Scene& scene_;
  const CutVisitor& visit_;
  std::vector<Body> bodies_;  // The scene's, with the densities of their materials. The library points into them.
  ShapeLibrary library_;
  IndexById index_of_;
  Lists joints_of_;
  std::map<std::string, Whole> wholes_;  // By id.
  std::vector<Glue> own_glue_;           // Of the fractures.
  Checker check_;
  Scene result_;
};

}  // namespace

bool NeedsExpansion(const Scene& scene) {
  const std::vector<std::optional<Preset>> materials = MaterialsOf(scene);
  return !scene.replays.empty() || std::ranges::any_of(scene.bodies, [&](const Body& body) {
    return body.fracture || body.material || (materials[&body - scene.bodies.data()] && !body.mass && !body.density);
  });
}

Result<Scene> ExpandValid(const Scene& scene, const std::stop_token& stop, const CutVisitor& visit) {
  return Expander(scene, visit).Run(stop);
}

Result<Scene> Expand(const Scene& scene, const std::stop_token& stop) {
  const DefaultFloatEnvironment environment;
  if (Status status = Validate(scene); !status.ok()) return status;
  return ExpandValid(scene, stop);
}

std::vector<std::string> OutputIds(const Scene& scene) {
  if (std::ranges::any_of(scene.bodies, [](const Body& body) { return body.fracture.has_value(); })) {
    if (Result<Scene> expanded = Expand(scene); expanded.ok()) return OutputIds(*expanded);
  }
  return IdsBeforeCutting(scene);
}

}  // namespace tumble
