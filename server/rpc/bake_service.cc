#include "server/rpc/bake_service.h"

#include <spdlog/spdlog.h>

#include <memory>
#include <new>
#include <string>
#include <utility>

#include "server/compile/compile.h"
#include "server/compile/unknown_fields.h"
#include "server/rpc/bake_stream.h"

namespace tumble::server {
namespace {

// Turns one request into a job or a refusal.
class Intake final : public Task {
 public:
  Intake(Scheduler& scheduler, const grpc::ByteBuffer& bytes, std::string peer, std::shared_ptr<BakeStream> stream)
      : scheduler_(scheduler), bytes_(bytes), peer_(std::move(peer)), stream_(std::move(stream)) {}

  void Run() override {
    try {
      Answer(Admit());
    } catch (const std::bad_alloc&) {
      Answer(OutOfMemoryError());
    }
  }

  void Abandon() override {}  // The pool outlives every call.

  void Answer(const absl::StatusOr<AdmittedBake>& bake) {
    if (!bake.ok()) spdlog::info("refused a bake from {}: {}", peer_, bake.status().ToString());
    stream_->Answer(bake);
  }

 private:
  absl::StatusOr<AdmittedBake> Admit() {
    v1::BakeRequest request;
    if (!grpc::SerializationTraits<v1::BakeRequest>::Deserialize(&bytes_, &request).ok()) {
      return absl::InvalidArgumentError("the request is not a tumble.v1.BakeRequest, or has text that is not UTF-8");
    }
    // Compile() looks into the scene, so that paths read the same as in a scene file.
    const auto* scene_field = v1::BakeRequest::descriptor()->FindFieldByNumber(v1::BakeRequest::kSceneFieldNumber);
    if (absl::Status status = RefuseUnknown(request, scene_field); !status.ok()) return status;
    if (!request.has_scene()) return absl::InvalidArgumentError("scene: is missing; put the scene in the request");
    absl::StatusOr<Scene> scene = Compile(request.scene());
    if (!scene.ok()) return scene.status();
    absl::StatusOr<std::shared_ptr<Job>> job = scheduler_.Submit(*std::move(scene), request.run().threads());
    if (!job.ok()) return job.status();
    return AdmittedBake{*std::move(job), request.stream().matrix_encoding()};
  }

  Scheduler& scheduler_;
  grpc::ByteBuffer bytes_;
  const std::string peer_;
  const std::shared_ptr<BakeStream> stream_;
};

}  // namespace

grpc::ServerWriteReactor<grpc::ByteBuffer>* BakeService::Bake(grpc::CallbackServerContext* context,
                                                              const grpc::ByteBuffer* request) {
  ++open_streams_;  // Before the job is admitted, so that a drain cannot miss it.
  const std::shared_ptr<BakeStream> stream = BakeStream::Open(scheduler_, [this] { --open_streams_; });
  const auto intake = std::make_shared<Intake>(scheduler_, *request, context->peer(), stream);
  if (intake_.Submit(intake) != Admission::kAccepted) {
    intake->Answer(absl::ResourceExhaustedError("the server has too many requests to read; try again later"));
  }
  return stream.get();
}

}  // namespace tumble::server
