#include "solver/fracture/pieces.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "solver/fracture/cells.h"
#include "solver/fracture/shared_area.h"
#include "solver/math/union_find.h"
#include "solver/scene/derived.h"
#include "solver/scene/presets.h"

namespace tumble {
namespace {

// A piece with less than these fractions of a neighbour's volume or thickness is a sliver, and joins a neighbour.
constexpr double kSliverVolume = 0.03;
constexpr double kSliverThickness = 0.2;
constexpr double kTouchingTolerances = 1000;

std::vector<Boundary> MakeCells(const Settings& settings, const Body& body, const Fracture& fracture,
                                const CutBody& cut, const std::stop_token& stop) {
  const std::optional<Preset> material = OwnMaterialOf(body);
  PatternSettings pattern = {
      .pattern = fracture.pattern.value_or(material ? ValuesOf(*material).pattern : Pattern::kConcrete),
      .pieces = fracture.pieces,
      .seed = fracture.seed,
      .focus_radius = fracture.focus_radius.value_or(Length(cut.stock.extents.high - cut.stock.extents.low) / 2),
      .up = TransposeTimes(cut.axes, Up(settings))};
  if (fracture.focus) {
    const Mat3 to_first_frame = Linear(PlacementAt(body, settings.from_time)) * Inverse(cut.stretch);
    pattern.focus = Inverse(to_first_frame) * (ToVec3(*fracture.focus) - Origin(PlacementAt(body, settings.from_time)));
  }
  if (fracture.grain) {
    const Mat3 to_local = Inverse(Linear(PlacementAt(body, settings.from_time)));
    pattern.grain = Normalized(cut.stretch * (to_local * ToVec3(*fracture.grain)));
  }
  std::vector<Boundary> cells = pattern.pattern == Pattern::kGlass    ? MakeGlassCells(cut.stock, pattern)
                                : pattern.pattern == Pattern::kBricks ? MakeBrickCells(cut.stock, pattern)
                                                                      : MakeVoronoiCells(cut.stock, pattern, stop);
  std::erase_if(cells, [](const Boundary& cell) { return cell.points.empty(); });
  return cells;
}

// Decides which fragments make one piece.
class FragmentGrouper {
 public:
  FragmentGrouper(std::span<const Fragment> fragments, double tolerance)
      : fragments_(fragments), gap_(kTouchingTolerances * tolerance), groups_(static_cast<int>(fragments.size())) {
    for (const Fragment& fragment : fragments) {
      const auto [low, high] = ExtentsOf(fragment.mesh.points);
      boxes_.push_back(RoundOutwards(low - Replicate(gap_), high + Replicate(gap_)));
    }
    tree_.Update(boxes_, {});
  }

  UnionFind Group() && {
    for (int index = 0; index < std::ssize(fragments_); ++index) JoinWithinCell(index);
    sizes_.resize(fragments_.size());
    for (int index = 0; index < std::ssize(fragments_); ++index) {
      Size& size = sizes_[groups_.Root(index)];
      size.fragments.push_back(index);
      size.volume += fragments_[index].volume;
      size.area += fragments_[index].area;
    }
    std::vector<int> order = IndicesBelow(fragments_.size());
    std::ranges::stable_sort(order, {}, [this](int root) { return sizes_[root].volume; });
    for (const int root : order) JoinIfSliver(root);
    return std::move(groups_);
  }

 private:
  struct Size {
    std::vector<int> fragments;  // Empty unless it belongs to the root of a group.
    double volume = 0;
    double area = 0;
  };

  std::vector<int> FragmentsNear(int index) const {
    std::vector<int> near;
    tree_.Query(boxes_[index], near);
    std::ranges::sort(near);
    return near;
  }

  double AreaBetween(int a, int b) const {
    const auto surface = [this](int index) {
      const Fragment& fragment = fragments_[index];
      using enum ContactSurface::Form;
      return ContactSurface(fragment.mesh, fragment.is_convex ? kConvex : kConcave, fragment.mesh.size());
    };
    SharedArea shared;
    shared.Add(surface(a), surface(b), gap_);
    return shared.area() > gap_ * std::sqrt(fragments_[a].area) ? shared.area() : 0;
  }

  void JoinWithinCell(int index) {
    for (int other = index - 1; other >= 0 && fragments_[other].cell == fragments_[index].cell; --other) {
      if (Overlap(boxes_[index], boxes_[other]) && groups_.Root(other) != groups_.Root(index) &&
          AreaBetween(index, other) > 0)
        groups_.Unite(index, other);
    }
  }

  static bool IsSliverBeside(const Size& own, const Size& other) {
    return own.volume < kSliverVolume * other.volume ||
           own.volume / own.area < kSliverThickness * other.volume / other.area;
  }

  // It joins the neighbour with which it shares the most area.
  void JoinIfSliver(int root) {
    Size& own = sizes_[root];
    std::vector<std::pair<int, int>> pairs;
    bool may_be_sliver = false;
    for (const int index : own.fragments) {
      for (const int other : FragmentsNear(index)) {
        if (groups_.Root(other) == root) continue;
        pairs.emplace_back(index, other);
        may_be_sliver = may_be_sliver || IsSliverBeside(own, sizes_[groups_.Root(other)]);
      }
    }
    if (!may_be_sliver) return;
    std::map<int, double> shared;  // By root.
    for (const auto& [index, other] : pairs) shared[groups_.Root(other)] += AreaBetween(index, other);
    const auto shows_it = [&](const auto& entry) {
      return entry.second > 0 && IsSliverBeside(own, sizes_[entry.first]);
    };
    if (std::ranges::none_of(shared, shows_it)) return;
    const int best = std::ranges::max_element(shared, {}, [](const auto& entry) { return entry.second; })->first;
    Size joined = std::exchange(sizes_[best], {});
    joined.fragments.insert(joined.fragments.end(), own.fragments.begin(), own.fragments.end());
    joined.volume += own.volume;
    joined.area += own.area - 2 * std::min({shared[best], own.area / 2, joined.area / 2});
    own = {};
    groups_.Unite(root, best);
    sizes_[groups_.Root(root)] = std::move(joined);
  }

  std::span<const Fragment> fragments_;
  double gap_;
  std::vector<Aabb> boxes_;
  BoxTree tree_;
  UnionFind groups_;
  std::vector<Size> sizes_;
};

}  // namespace

CutBody Cut(const Settings& settings, const Body& body, ShapeLibrary& library, const std::stop_token& stop) {
  TUMBLE_ASSERT(body.fracture.has_value());
  const Matrix placement = PlacementAt(body, ActivationTime(settings, body));
  CutBody cut = {.axes = RigidAxes(Linear(placement), {0, 1, 2}), .origin = Origin(placement)};
  cut.stretch = TransposeTimes(cut.axes, Linear(placement));
  cut.stock = MakeStock(body, cut.stretch, library);
  if (!cut.stock.fault.empty()) return cut;
  cut.cells = MakeCells(settings, body, body.fracture.value_or(Fracture()), cut, stop);
  if (stop.stop_requested()) return cut;
  std::vector<Fragment> fragments = CutIntoFragments(cut.stock, cut.cells, stop);
  if (stop.stop_requested() || fragments.empty()) return cut;

  UnionFind groups = FragmentGrouper(fragments, cut.stock.tolerance).Group();
  std::vector<std::size_t> piece_of(fragments.size());
  for (int index = 0; index < std::ssize(fragments); ++index) {
    piece_of[index] = groups.Root(index) == index ? cut.pieces.size() : piece_of[groups.Root(index)];
    if (piece_of[index] == cut.pieces.size()) cut.pieces.emplace_back();
    Piece& piece = cut.pieces[piece_of[index]];
    const double mass = fragments[index].volume * cut.stock.parts[fragments[index].part].density;
    piece.mass += mass;
    piece.centre += (fragments[index].centre - piece.centre) * (mass / piece.mass);
    piece.fragments.push_back(std::move(fragments[index]));
  }
  return cut;
}

}  // namespace tumble
