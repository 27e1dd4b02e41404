#include "server/jobs/job_messages.h"

#include "server/admission/bake_key.h"
#include "server/jobs/run.h"

namespace tumble::server {
namespace {

void SetTime(Milliseconds time, google::protobuf::Timestamp& stamp) {
  stamp.set_seconds(time / 1000);
  stamp.set_nanos(static_cast<int>(time % 1000) * 1'000'000);
}

void DescribeBake(const Bake& bake, v1::Job& message) REQUIRES_STATE {
  const BakeRecord& record = bake.record;
  message.set_bake_key(BakeKey(record.scene_digest, record.revision));
  message.set_solver_revision(record.revision);
  message.set_body_count(record.body_count);
  message.set_frame_count(record.frame_count);
  message.set_first_frame(record.first_frame);
  const bool solving = bake.run != nullptr && record.state == BakeState::kUnfinished;
  message.set_solved_frames(solving ? bake.run->frames() : record.frames);
  message.set_solve_seconds(solving ? bake.run->solve_seconds() : record.solve_seconds);
  message.set_stored_bytes(bake.usage.total());
  if (message.state() != v1::JOB_STATE_SUCCEEDED) return;
  message.set_frame_count(record.frames);
  message.set_checksum(record.checksum);
  message.set_settled(record.settled_frame.has_value());
  if (record.settled_frame) message.set_settled_frame(*record.settled_frame);
}

}  // namespace

v1::JobState StateOf(const Job& job) {
  if (job.ended) return absl::IsCancelled(job.record.ending) ? v1::JOB_STATE_CANCELLED : v1::JOB_STATE_FAILED;
  const Bake& bake = *job.bake;
  if (bake.record.state == BakeState::kSucceeded) return v1::JOB_STATE_SUCCEEDED;
  if (bake.record.state == BakeState::kFailed) return v1::JOB_STATE_FAILED;
  return bake.run != nullptr ? v1::JOB_STATE_RUNNING : v1::JOB_STATE_QUEUED;
}

v1::Job DescribeJob(const Job& job, const Limits& limits) {
  const Bake& bake = *job.bake;
  v1::Job message;
  message.set_id(job.record.id);
  message.set_state(StateOf(job));
  message.set_request_id(job.record.request_id);
  message.set_label(job.record.label);
  message.set_priority(job.record.priority);
  message.set_attached(job.attached);
  message.set_cached(job.record.cached);
  DescribeBake(bake, message);
  absl::Status error = job.record.ending;
  for (const absl::Status* next : {&bake.record.failure, &bake.retry_cause, &bake.repair_failure}) error.Update(*next);
  if (!error.ok() && message.state() != v1::JOB_STATE_CANCELLED) {
    message.mutable_error()->set_code(error.raw_code());
    message.mutable_error()->set_message(std::string(error.message()));
  }
  SetTime(job.record.created_at, *message.mutable_create_time());
  if (limits.retention_seconds > 0 && (bake.repairing || !bake.IsPending())) {
    SetTime(bake.used_at_utc + static_cast<Milliseconds>(1000 * limits.retention_seconds),
            *message.mutable_expire_time());
  }
  return message;
}

v1::Limits DescribeLimits(const Limits& limits, std::int64_t quota_bytes) {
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
  message.set_retention_seconds(limits.retention_seconds);
  message.set_memory_bytes(limits.memory_bytes);
  return message;
}

}  // namespace tumble::server
