#include "server/jobs/job_messages.h"

#include "server/access/caller.h"
#include "server/admission/bake_key.h"

namespace tumble::server {
namespace {

void SetTime(Milliseconds time, google::protobuf::Timestamp& stamp) {
  stamp.set_seconds(time / 1000);
  stamp.set_nanos(static_cast<int>(time % 1000) * 1'000'000);
}

void DescribeBake(const Bake& bake, v1::Job& message) {
  message.set_bake_key(BakeKey(bake.scene_digest, bake.revision));
  message.set_solver_revision(bake.revision);
  message.set_body_count(bake.body_count);
  message.set_frame_count(bake.frame_count);
  message.set_first_frame(bake.first_frame);
  const bool solving = bake.IsRunning() && bake.state == BakeState::kUnfinished;
  message.set_solved_frames(solving ? bake.running_frames : bake.frames);
  message.set_solve_seconds(solving ? bake.running_seconds : bake.solve_seconds);
  message.set_stored_bytes(bake.usage.total());
  if (message.state() != v1::JOB_STATE_SUCCEEDED) return;
  message.set_frame_count(bake.frames);
  message.set_checksum(bake.checksum);
  message.set_settled(bake.settled_frame.has_value());
  if (bake.settled_frame) message.set_settled_frame(*bake.settled_frame);
}

}  // namespace

v1::JobState StateOf(const JobAndBake& rows) {
  const auto& [job, bake] = rows;
  if (!job.ending.ok()) return absl::IsCancelled(job.ending) ? v1::JOB_STATE_CANCELLED : v1::JOB_STATE_FAILED;
  if (bake.state == BakeState::kSucceeded) return v1::JOB_STATE_SUCCEEDED;
  if (bake.state == BakeState::kFailed) return v1::JOB_STATE_FAILED;
  return bake.IsRunning() ? v1::JOB_STATE_RUNNING : v1::JOB_STATE_QUEUED;
}

const char* StateInSql() {
  return R"(CASE WHEN ending_code = 1 THEN 5 WHEN ending_code <> 0 THEN 4
  WHEN state = 1 THEN 3 WHEN state = 2 THEN 4 WHEN phase >= 3 THEN 2 ELSE 1 END)";
}

v1::Job DescribeJob(const JobAndBake& rows, Milliseconds retention, const Catalog& catalog) {
  const auto& [job, bake] = rows;
  v1::Job message;
  message.set_id(job.id);
  message.set_state(StateOf(rows));
  message.set_request_id(job.request_id);
  message.set_label(job.label);
  message.set_priority(job.priority);
  message.set_attached(job.attached());
  message.set_cached(job.cached);
  message.set_owner(job.owner);
  message.set_project(ProjectOf(job.account));
  DescribeBake(bake, message);
  absl::Status error = job.ending;
  for (const absl::Status* next : {&bake.failure, &bake.retry_cause, &bake.repair_failure}) error.Update(*next);
  if (!error.ok() && message.state() != v1::JOB_STATE_CANCELLED) {
    message.mutable_error()->set_code(error.raw_code());
    message.mutable_error()->set_message(std::string(error.message()));
  }
  SetTime(job.created_at, *message.mutable_create_time());
  if (retention > 0 && (bake.repairing || !bake.IsPending())) {
    SetTime(catalog.ToUtc(bake.used_at) + retention, *message.mutable_expire_time());
  }
  return message;
}

v1::Limits DescribeLimits(const Limits& limits, std::int64_t quota_bytes, Milliseconds retention) {
  v1::Limits message;
  message.set_request_bytes(limits.request_bytes);
  message.set_bodies(limits.bodies);
  message.set_joints(limits.joints);
  message.set_items(limits.items);
  message.set_frames(limits.frames);
  message.set_substeps(limits.substeps);
  message.set_mesh_size(limits.mesh_size);
  message.set_nesting(limits.nesting);
  message.set_output_bytes(limits.output_bytes);
  message.set_solve_seconds(limits.solve_seconds);
  message.set_queue_length(limits.queue_length);
  message.set_open_calls(limits.open_calls);
  message.set_waiting_request_bytes(limits.waiting_request_bytes);
  message.set_quota_bytes(quota_bytes);
  message.set_retention_seconds(static_cast<double>(retention) / 1000);
  message.set_memory_bytes(limits.memory_bytes);
  message.set_owner_percent(limits.owner_percent);
  return message;
}

}  // namespace tumble::server
