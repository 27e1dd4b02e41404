#include "server/rpc/bake_service.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "server/compile/compile.h"
#include "server/compile/unknown_fields.h"
#include "server/rpc/bake_stream.h"

namespace tumble::server {

BakeReactor* BakeService::Bake(grpc::CallbackServerContext* context, const v1::BakeRequest* request) {
  ++open_streams_;  // Before the job is admitted, so that a drain cannot miss it.
  const absl::StatusOr<std::shared_ptr<Job>> job = Submit(*request);
  if (job.ok()) return StreamJob(scheduler_, *job, request->stream().matrix_encoding(), [this] { --open_streams_; });
  --open_streams_;
  spdlog::info("refused a bake from {}: {}", context->peer(), job.status().ToString());
  return Refuse(job.status());
}

absl::StatusOr<std::shared_ptr<Job>> BakeService::Submit(const v1::BakeRequest& request) {
  // Compile() looks into the scene, so that paths read the same as in a scene file.
  const auto* scene_field = v1::BakeRequest::descriptor()->FindFieldByNumber(v1::BakeRequest::kSceneFieldNumber);
  if (absl::Status status = RefuseUnknown(request, scene_field); !status.ok()) return status;
  if (!request.has_scene()) return absl::InvalidArgumentError("scene: is missing; put the scene in the request");
  absl::StatusOr<Scene> scene = Compile(request.scene());
  if (!scene.ok()) return scene.status();
  return scheduler_.Submit(*std::move(scene), request.run().threads());
}

}  // namespace tumble::server
