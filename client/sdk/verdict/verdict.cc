#include "client/sdk/verdict/verdict.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "tumble/text.h"

namespace tumble::client {
namespace {

// Formats a value to that many significant digits, or in full if it is 1,000 or more.
std::string FormatAmount(double value, const char* unit, int digits = 3) {
  return value < 999.5 ? absl::StrFormat("%.*g %s", digits, value, unit) : absl::StrFormat("%.0f %s", value, unit);
}

std::string FormatSpeed(double speed, int digits = 3) {
  return speed > 0 && speed < 0.1 ? FormatAmount(1000 * speed, "mm/s", digits) : FormatAmount(speed, "m/s", digits);
}

template <class List, class Describe>
std::string ListFirstFew(const List& list, const Describe& describe) {
  constexpr int kMaxListed = 3;
  if (list.empty()) return "none";
  std::string text;
  const int count = static_cast<int>(list.size());
  for (int i = 0; i < std::min(count, kMaxListed); ++i) absl::StrAppend(&text, i == 0 ? "" : ", ", describe(list[i]));
  if (count > kMaxListed) absl::StrAppend(&text, " and ", count - kMaxListed, " more");
  return text;
}

// Says why the body is not at rest. The preview uses the same words.
std::string DescribeMotion(const v1::Mover& mover) {
  if (mover.rest_speed() == 0) {
    const auto cleaned = [](double value) { return value < 1e-9 ? 0 : value; };  // Less is only rounding error.
    return absl::StrCat(FormatSpeed(cleaned(mover.speed())), ", ", FormatAmount(cleaned(mover.spin()), "rad/s"));
  }
  if (mover.point_speed() <= mover.rest_speed()) return "slow, but not in balance";
  // A speed just over the limit needs more digits to differ from it.
  constexpr int kMaxDigits = 9;
  int digits = 3;
  while (digits < kMaxDigits && FormatSpeed(mover.point_speed(), digits) == FormatSpeed(mover.rest_speed(), digits)) {
    ++digits;
  }
  return absl::StrCat(FormatSpeed(mover.point_speed(), digits), ", at rest under ",
                      FormatSpeed(mover.rest_speed(), digits));
}

template <class Pair>
std::string SecondBodyOrGround(const Pair& pair) {
  return pair.has_b() ? Quote(pair.b()) : "the ground";
}

std::string DescribeMoving(const v1::Report& report) {
  return ListFirstFew(report.moving(), [](const v1::Mover& mover) {
    return absl::StrCat(Quote(mover.body()), " (", DescribeMotion(mover), ")");
  });
}

std::string DescribeOverlap(const v1::Report& report) {
  if (!report.has_deepest_overlap()) return "none";
  const v1::Overlap& overlap = report.deepest_overlap();
  const double millimetres = 1000 * overlap.depth();
  return absl::StrCat(millimetres < 0.001 ? "under 0.001 mm" : FormatAmount(millimetres, "mm"), ", ",
                      Quote(overlap.a()), " in ", SecondBodyOrGround(overlap), " at frame ", overlap.frame());
}

std::string DescribeFallen(const v1::Report& report) {
  return ListFirstFew(report.fallen(), [](const v1::Fall& fall) {
    return absl::StrCat(Quote(fall.body()), " at frame ", fall.frame());
  });
}

std::string DescribeEnergyGains(const v1::Report& report) {
  return ListFirstFew(report.energy_gains(), [](const v1::EnergyGain& gain) {
    return absl::StrCat(FormatAmount(gain.energy(), "J"), " to ", Quote(gain.body()), " from frame ", gain.frame());
  });
}

std::string DescribeBreaks(const v1::Report& report) {
  std::vector<const v1::Break*> joints;
  for (const v1::Break& event : report.breaks()) {
    if (!event.joint().empty()) joints.push_back(&event);
  }
  return ListFirstFew(
      joints, [](const v1::Break* event) { return absl::StrCat(Quote(event->joint()), " at frame ", event->frame()); });
}

// Empty if none broke.
std::string DescribeBrokenBonds(const v1::Report& report) {
  const auto is_bond = [](const v1::Break& event) { return event.joint().empty(); };
  const auto first = std::ranges::find_if(report.breaks(), is_bond);
  if (first == report.breaks().end()) return "";
  return absl::StrCat(std::ranges::count_if(report.breaks(), is_bond), ", first between ", Quote(first->a()), " and ",
                      SecondBodyOrGround(*first), " at frame ", first->frame());
}

// Leaves out a gap or an angle that is too small to see, but never both. So do the Python package and the preview.
std::string DescribeError(double metres, double radians) {
  constexpr double kMinGap = 1e-4;    // Metres.
  constexpr double kMinAngle = 1e-3;  // Radians.
  const std::string gap = FormatAmount(1000 * metres, "mm");
  const std::string angle = FormatAmount(radians, "rad");
  const bool show_angle = radians >= kMinAngle;
  const bool show_gap = metres >= kMinGap || !show_angle;
  return absl::StrCat(show_gap ? gap : "", show_gap && show_angle ? " and " : "", show_angle ? angle : "");
}

std::string DescribeOpening(const v1::JointConflict& conflict) {
  return absl::StrCat("by ", DescribeError(conflict.gap(), conflict.angle()), " from frame ", conflict.frame());
}

std::string DescribeJointConflicts(const v1::Report& report) {
  return ListFirstFew(report.joint_conflicts(), [](const v1::JointConflict& conflict) {
    return absl::StrCat(Quote(conflict.joint()), " ", DescribeOpening(conflict));
  });
}

std::string DescribePassThroughs(const v1::Report& report) {
  return ListFirstFew(report.pass_throughs(), [](const v1::PassThrough& pass) {
    return absl::StrCat(Quote(pass.a()), " through ", SecondBodyOrGround(pass), " at frame ", pass.frame());
  });
}

// The marks that were missed by enough to see. The Python package uses the same limits.
std::vector<v1::Mark> MissedMarks(const v1::Report& report) {
  constexpr double kMaxMiss = 0.01;   // Metres.
  constexpr double kMaxAngle = 0.02;  // Radians, or about a degree.
  std::vector<v1::Mark> missed;
  for (const v1::Mark& mark : report.marks()) {
    if (mark.miss() > kMaxMiss || mark.angle() > kMaxAngle) missed.push_back(mark);
  }
  return missed;
}

std::string DescribeMark(const v1::Mark& mark) {
  const std::string miss =
      mark.miss() < 1e-6 && mark.angle() < 1e-3 ? "under 0.001 mm" : DescribeError(mark.miss(), mark.angle());
  const std::string twist = mark.twist() > 0 ? " and " + FormatAmount(mark.twist(), "rad/s²") : "";
  return absl::StrCat(Quote(mark.body()), " at frame ", mark.frame(), " (miss ", miss, ", push ",
                      FormatAmount(mark.push(), "m/s²"), twist, ")");
}

std::string AndTheOthers(int count) { return count > 1 ? absl::StrCat(" (and ", count - 1, " more)") : ""; }

}  // namespace

std::string DescribeFindings(const v1::Report& report) {
  const auto line = [](const char* item, const std::string& words) {
    return absl::StrFormat("\n  %-23s%s", item, words);
  };
  // A bake that an older release stored was never checked for these two, so no line claims that there are none.
  const std::string conflicts =
      report.joint_conflicts().empty() ? "" : line("joints forced open", DescribeJointConflicts(report));
  const std::string passes = report.pass_throughs().empty() ? "" : line("passed through", DescribePassThroughs(report));
  const std::string bonds = DescribeBrokenBonds(report);
  const std::vector<v1::Mark> missed = MissedMarks(report);
  const std::string marks = (report.marks().empty() ? "" : line("marks", ListFirstFew(report.marks(), DescribeMark))) +
                            (missed.empty() ? "" : line("missed marks", ListFirstFew(missed, DescribeMark)));
  return line("still moving", DescribeMoving(report)) + line("deepest overlap", DescribeOverlap(report)) +
         line("fell out of the world", DescribeFallen(report)) +
         line("energy from nowhere", DescribeEnergyGains(report)) + line("broken joints", DescribeBreaks(report)) +
         (bonds.empty() ? "" : line("broken bonds", bonds)) + conflicts + passes + marks;
}

std::vector<std::string> ReportWarnings(const v1::Report& report) {
  std::vector<std::string> warnings;
  if (!report.joint_conflicts().empty()) {
    const v1::JointConflict& first = report.joint_conflicts(0);
    warnings.push_back(
        absl::StrCat("joint ", Quote(first.joint()), " was forced open ", DescribeOpening(first),
                     AndTheOthers(report.joint_conflicts_size()),
                     "; check the keys, locks, contacts and other joints that leave it no allowed pose"));
  }
  if (!report.pass_throughs().empty()) {
    const v1::PassThrough& first = report.pass_throughs(0);
    warnings.push_back(absl::StrCat("body ", Quote(first.a()), " passed through ", SecondBodyOrGround(first),
                                    " at frame ", first.frame(), AndTheOthers(report.pass_throughs_size()),
                                    "; check for keys that leave it no room, or raise the substeps"));
  }
  if (const std::vector<v1::Mark> missed = MissedMarks(report); !missed.empty()) {
    const v1::Mark& first = missed.front();
    warnings.push_back(absl::StrCat("body ", Quote(first.body()), " missed its mark by ",
                                    DescribeError(first.miss(), first.angle()), " at frame ", first.frame(),
                                    AndTheOthers(static_cast<int>(missed.size())),
                                    "; clear its way, start its target earlier, or raise its max_acceleration"));
  }
  return warnings;
}

double TotalEnergyGain(const v1::Report& report) {
  double total = 0;
  for (const v1::EnergyGain& gain : report.energy_gains()) total += gain.energy();
  return total;
}

std::vector<std::string> UnmetGates(const Gates& gates, bool settled, const v1::Report* report) {
  std::vector<std::string> unmet;
  if (gates.require_settled && !settled) {
    unmet.push_back("--require-settled is not met" +
                    (report == nullptr ? "" : "; still moving: " + DescribeMoving(*report)));
  }
  if (report == nullptr) {
    if (gates.NeedReport())
      unmet.emplace_back("the stored bake has no report to check; delete its jobs, and bake it again");
    return unmet;
  }
  const auto check = [&](const char* flag, std::optional<double> limit, double value, const std::string& finding) {
    if (!limit || value <= *limit) return;
    unmet.push_back(absl::StrCat(flag, " ", FormatNumber(*limit), " is not met; ", finding));
  };
  check("--max-overlap", gates.max_overlap, report->deepest_overlap().depth(),
        "deepest overlap: " + DescribeOverlap(*report));
  if (gates.max_overlap && !report->pass_throughs().empty()) {
    unmet.push_back(absl::StrCat("--max-overlap ", FormatNumber(*gates.max_overlap),
                                 " is not met; bodies passed through each other, which is deeper than any overlap: ",
                                 DescribePassThroughs(*report)));
  }
  check("--max-fallen", gates.max_fallen, report->fallen_size(), "fell out of the world: " + DescribeFallen(*report));
  check("--max-energy-gain", gates.max_energy_gain, TotalEnergyGain(*report),
        "energy from nowhere: " + DescribeEnergyGains(*report));
  const std::string bonds = DescribeBrokenBonds(*report);
  check("--max-breaks", gates.max_breaks, report->breaks_size(),
        "broken joints: " + DescribeBreaks(*report) + (bonds.empty() ? "" : "; broken bonds: " + bonds));
  check("--max-joint-conflicts", gates.max_joint_conflicts, report->joint_conflicts_size(),
        "joints forced open: " + DescribeJointConflicts(*report));
  check("--max-pass-throughs", gates.max_pass_throughs, report->pass_throughs_size(),
        "passed through: " + DescribePassThroughs(*report));
  return unmet;
}

}  // namespace tumble::client
