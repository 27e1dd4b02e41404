#pragma once

#include <map>
#include <span>
#include <vector>

#include "solver/dynamics/contact/contact_updater.h"
#include "solver/dynamics/weld/clusters.h"

namespace tumble {

// Merges welds into clusters, and splits the clusters whose welds have broken. The pieces keep their velocities.
//
// A weld is merged once it is closed and quiet. Until then it is an ordinary joint, and it stays one if it is to a
// keyed body, or if a lock acts on its two bodies differently.
//
// Writes the clusters, and the bodies' Activity. Ends the contacts of the bodies that change, and requests new ones.
class Welder {
 public:
  Welder(const StepContext& context, Bodies& bodies, const BroadPhase& pairs, const ContactStore& contacts,
         Joints& joints, Clusters& clusters, Journal& journal, AwakeSet& awake_set, ContactUpdater& updater)
      : context_(context),
        bodies_(bodies),
        pairs_(pairs),
        contacts_(contacts),
        joints_(joints),
        clusters_(clusters),
        journal_(journal),
        awake_set_(awake_set),
        updater_(updater) {}

  // Merges the welds that are ready: all of them, or those among `joints`.
  void Merge(bool at_first_frame = false);
  void MergeAmong(std::span<const int> joints);

  // Takes a body out of its cluster, if it is in one. Its welds become ordinary joints.
  void Unmerge(int body);

  // Breaks those welds of a body that keys have pulled apart, and that can break. Nothing has measured their load.
  void BreakTornWelds(int body);

  // Splits these clusters at their broken welds. Returns the bodies that take their place, passive ones too. An
  // anchored member that comes loose gets its velocity from `deflecting`.
  std::vector<int> Split(std::span<const int> clusters, const std::map<int, Velocity>& deflecting);

  // The members whose cluster has changed since the last call.
  std::vector<int> TakeRegrouped() { return std::exchange(regrouped_, {}); }

 private:
  // What a piece takes over from the bodies that it is made of.
  struct Legacy {
    Activity activity;
    double settled_since;
    bool was_anchored;
    CheckHistory history;
    Velocity deflecting{};
  };

  bool CanMerge(int index) const;
  void MarkIfReady(int joint, std::vector<int>& members);
  void RecheckSupported(int member);
  bool IsClosedAndQuiet(int index) const;
  bool IsJoinedToKeys(std::span<const int> members) const;
  Legacy LegacyOf(int member) const;
  Lists FindPieces(std::span<const int> members);
  bool Anchor(std::span<const int> members);
  std::vector<int> Regroup(std::vector<int> members, const std::map<int, Velocity>& deflecting = {});
  void Retire(int body);
  void RequestContacts(int body);
  int FormPiece(std::span<const int> members, std::span<const Legacy> legacies);
  void Start(int body, const Legacy& legacy);

  const StepContext& context_;
  Bodies& bodies_;
  const BroadPhase& pairs_;
  const ContactStore& contacts_;
  Joints& joints_;
  Clusters& clusters_;
  Journal& journal_;
  AwakeSet& awake_set_;
  ContactUpdater& updater_;
  std::vector<int> regrouped_;
  bool any_supported_ = false;   // Whether any cluster was `supported` as the current Regroup() began.
  bool at_first_frame_ = false;  // Whether the current Regroup() comes before any contact.
};

}  // namespace tumble
