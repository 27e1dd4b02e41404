#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "client/sdk/verdict/verdict.h"

namespace tumble::client {
namespace {

using OrderedJson = nlohmann::ordered_json;

template <class Pair>
OrderedJson SecondBodyJson(const Pair& pair) {
  return pair.has_b() ? OrderedJson(pair.b()) : OrderedJson();
}

OrderedJson EntryJson(const v1::Mover& mover) {
  return {{"body", mover.body()},
          {"frame", mover.frame()},
          {"speed", mover.speed()},
          {"spin", mover.spin()},
          {"point_speed", mover.point_speed()},
          {"rest_speed", mover.rest_speed()}};
}

OrderedJson EntryJson(const v1::PassThrough& pass) {
  return {{"a", pass.a()}, {"b", SecondBodyJson(pass)}, {"frame", pass.frame()}};
}

OrderedJson EntryJson(const v1::Overlap& overlap) {
  return {{"a", overlap.a()}, {"b", SecondBodyJson(overlap)}, {"depth", overlap.depth()}, {"frame", overlap.frame()}};
}

OrderedJson EntryJson(const v1::Fall& fall) { return {{"body", fall.body()}, {"frame", fall.frame()}}; }

OrderedJson EntryJson(const v1::EnergyGain& gain) {
  return {{"body", gain.body()}, {"frame", gain.frame()}, {"energy", gain.energy()}};
}

OrderedJson EntryJson(const v1::Break& event) {
  OrderedJson json = {{"joint", event.joint()},
                      {"time", event.time()},
                      {"frame", event.frame()},
                      {"a", event.a()},
                      {"b", SecondBodyJson(event)}};
  if (event.position().empty()) return json;  // Solver revision 4 stored it.
  json["position"] = std::vector(event.position().begin(), event.position().end());
  json["normal"] = std::vector(event.normal().begin(), event.normal().end());
  json["area"] = event.area();
  json["force"] = event.force();
  return json;
}

OrderedJson EntryJson(const v1::JointConflict& conflict) {
  return {{"joint", conflict.joint()}, {"frame", conflict.frame()}, {"gap", conflict.gap()},
          {"angle", conflict.angle()}, {"a", conflict.a()},         {"b", SecondBodyJson(conflict)}};
}

OrderedJson EntryJson(const v1::Mark& mark) {
  return {{"body", mark.body()},   {"frame", mark.frame()}, {"miss", mark.miss()},
          {"angle", mark.angle()}, {"push", mark.push()},   {"twist", mark.twist()}};
}

template <class List>
OrderedJson ListJson(const List& list) {
  OrderedJson entries = OrderedJson::array();
  for (const auto& entry : list) entries.push_back(EntryJson(entry));
  return entries;
}

}  // namespace

OrderedJson ReportJson(const v1::Report& report) {
  OrderedJson json;
  json["moving"] = ListJson(report.moving());
  json["deepest_overlap"] = report.has_deepest_overlap() ? EntryJson(report.deepest_overlap()) : OrderedJson();
  json["fallen"] = ListJson(report.fallen());
  json["energy_gains"] = ListJson(report.energy_gains());
  json["breaks"] = ListJson(report.breaks());
  json["kinetic_energy"] = std::vector(report.kinetic_energy().begin(), report.kinetic_energy().end());
  json["frames_per_energy"] = report.frames_per_energy();
  json["joint_conflicts"] = ListJson(report.joint_conflicts());
  json["pass_throughs"] = ListJson(report.pass_throughs());
  json["marks"] = ListJson(report.marks());
  return json;
}

OrderedJson BreaksJson(std::span<const v1::Break> breaks) { return ListJson(breaks); }

std::optional<v1::Report> ReportFromJson(const OrderedJson& json) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  v1::Report report;
  if (!json.is_object() || !google::protobuf::util::JsonStringToMessage(json.dump(), &report, options).ok()) {
    return std::nullopt;
  }
  return report;
}

}  // namespace tumble::client
