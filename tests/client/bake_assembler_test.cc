#include "client/sdk/bake_assembler.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace tumble::client {
namespace {

class Recorder final : public BakeReceiver {
 public:
  absl::Status Begin(const BakeInfo& /*info*/) override { return absl::OkStatus(); }
  absl::Status Receive(const Frame& frame) override {
    sizes.push_back(frame.matrices.size());
    places.push_back({frame.number, frame.sample, static_cast<int>(frame.spins.size())});
    return absl::OkStatus();
  }

  std::vector<std::size_t> sizes;
  std::vector<std::array<int, 3>> places;  // The frame, the sample and the number of spins.
};

// One frame of two bodies, with the ids and the frame each in two messages.
std::vector<v1::BakeResponse> GoodStream() {
  std::vector<v1::BakeResponse> stream(5);
  stream[0].mutable_header()->add_ids("a");
  stream[0].mutable_header()->set_body_count(2);
  stream[0].mutable_header()->set_frame_count(1);
  stream[1].mutable_more_ids()->add_ids("b");
  for (const int body : {0, 1}) {
    v1::FrameChunk& chunk = *stream[2 + body].mutable_frames()->add_chunks();
    chunk.set_first_body(body);
    chunk.set_body_count(1);
    chunk.mutable_matrix_bytes()->resize(sizeof(Matrix));
  }
  stream[4].mutable_summary()->set_checksum("34c0d99cf5a71a60");  // head -c 256 /dev/zero | xxh64sum
  stream[4].mutable_summary()->set_stream_checksum("34c0d99cf5a71a60");
  stream[4].mutable_summary()->set_unsettled_mask("\x02");
  return stream;
}

absl::StatusOr<BakeOutcome> Assemble(const std::vector<v1::BakeResponse>& stream, Recorder& recorder) {
  BakeAssembler assembler(recorder, {});
  for (const v1::BakeResponse& response : stream) {
    if (absl::Status status = assembler.Take(response); !status.ok()) return status;
  }
  return assembler.Finish();
}

TEST(BakeAssembler, JoinsIdsAndChunksAndSkipsUnknownEvents) {
  std::vector<v1::BakeResponse> stream = GoodStream();
  stream.emplace(stream.begin() + 3);
  Recorder recorder;
  const absl::StatusOr<BakeOutcome> outcome = Assemble(stream, recorder);
  ASSERT_TRUE(outcome.ok()) << outcome.status();
  EXPECT_EQ(recorder.sizes, std::vector<std::size_t>{2});
  EXPECT_EQ(outcome->unsettled, std::vector<std::string>{"b"});
}

TEST(BakeAssembler, RefusesAStreamWithAMessageMissingSwappedOrChanged) {
  std::vector<std::vector<v1::BakeResponse>> broken(7, GoodStream());
  for (int i = 0; i < 5; ++i) broken[i].erase(broken[i].begin() + i);
  std::swap(broken[5][2], broken[5][3]);
  (*broken[6][3].mutable_frames()->mutable_chunks(0)->mutable_matrix_bytes())[9] = 1;
  for (const std::vector<v1::BakeResponse>& stream : broken) {
    Recorder recorder;
    EXPECT_EQ(Assemble(stream, recorder).status().code(), absl::StatusCode::kDataLoss);
  }
}

TEST(BakeAssembler, DeliversEachFrameOnceWhereverTheStreamDrops) {
  const std::vector<v1::BakeResponse> stream = GoodStream();
  for (std::size_t arrived = 0; arrived <= stream.size(); ++arrived) {
    Recorder recorder;
    BakeAssembler assembler(recorder, {});
    for (std::size_t i = 0; i < arrived; ++i) ASSERT_TRUE(assembler.Take(stream[i]).ok());
    v1::StreamOptions options;
    assembler.Resume(options);
    for (const v1::BakeResponse& response : stream) ASSERT_TRUE(assembler.Take(response).ok());
    EXPECT_TRUE(assembler.Finish().ok());
    EXPECT_EQ(recorder.sizes, std::vector<std::size_t>{2});
  }
}

TEST(BakeAssembler, NeverResumesPastTheEndOfABakeThatEndsAtRest) {
  std::vector<v1::BakeResponse> stream = GoodStream();
  stream[0].mutable_header()->set_frame_count(90);
  stream[0].mutable_header()->set_until_settled(true);
  stream[4].mutable_summary()->set_frame_count(1);
  Recorder recorder;
  BakeAssembler assembler(recorder, {});
  for (int i = 0; i < 4; ++i) ASSERT_TRUE(assembler.Take(stream[i]).ok());
  v1::StreamOptions options;
  assembler.Resume(options);
  EXPECT_EQ(options.first_frame(), 0);
  for (const v1::BakeResponse& response : stream) ASSERT_TRUE(assembler.Take(response).ok());
  EXPECT_EQ(assembler.Finish().value().info.frame_count, 1);
  EXPECT_EQ(recorder.sizes, std::vector<std::size_t>{2});
}

// Three frames of one spinning body, with two samples for each but the last, from the frame `first` on.
std::vector<v1::BakeResponse> SampledStream(int first) {
  std::vector<v1::BakeResponse> stream(1);
  v1::Header& header = *stream[0].mutable_header();
  header.add_ids("a");
  header.set_body_count(1);
  header.set_frame_count(3);
  header.set_samples(2);
  header.set_until_settled(true);
  const std::vector<std::byte> zeros(5 * sizeof(Matrix));
  Checksum whole;
  Checksum sent;
  whole.Add(zeros);
  sent.Add(std::span(zeros).subspan(2 * first * sizeof(Matrix)));
  for (int sample = 2 * first; sample < 5; ++sample) {
    v1::FrameChunk& chunk = *stream.emplace_back().mutable_frames()->add_chunks();
    chunk.set_frame(sample / 2);
    chunk.set_sample(sample % 2);
    chunk.set_body_count(1);
    chunk.mutable_matrix_bytes()->resize(sizeof(Matrix));
    chunk.mutable_spins()->add_bodies(0);
    chunk.mutable_spins()->mutable_angular_velocities()->Resize(3, 99);
  }
  v1::Summary& summary = *stream.emplace_back().mutable_summary();
  summary.set_frame_count(3);
  summary.set_checksum(whole.Hex());
  summary.set_stream_checksum(sent.Hex());
  return stream;
}

TEST(BakeAssembler, DeliversEachSampleOnceWhereverTheStreamDrops) {
  const std::vector<v1::BakeResponse> stream = SampledStream(0);
  for (std::size_t arrived = 0; arrived <= stream.size(); ++arrived) {
    Recorder recorder;
    BakeAssembler assembler(recorder, {});
    for (std::size_t i = 0; i < arrived; ++i) ASSERT_TRUE(assembler.Take(stream[i]).ok());
    v1::StreamOptions options;
    assembler.Resume(options);
    for (const v1::BakeResponse& response : SampledStream(options.first_frame())) {
      ASSERT_TRUE(assembler.Take(response).ok());
    }
    EXPECT_EQ(assembler.Finish().value().info.frame_count, 3);
    EXPECT_EQ(recorder.places,
              (std::vector<std::array<int, 3>>{{0, 0, 1}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}, {2, 0, 1}}));
  }
}

TEST(BakeAssembler, RefusesAMisplacedSampleAndAMalformedSpin) {
  std::vector<std::vector<v1::BakeResponse>> broken(3, SampledStream(0));
  const auto chunk_of = [&broken](int i) { return broken[i][2].mutable_frames()->mutable_chunks(0); };
  chunk_of(0)->set_sample(0);
  chunk_of(1)->mutable_spins()->set_bodies(0, 1);
  chunk_of(2)->mutable_spins()->add_angular_velocities(0);
  for (const std::vector<v1::BakeResponse>& stream : broken) {
    Recorder recorder;
    EXPECT_EQ(Assemble(stream, recorder).status().code(), absl::StatusCode::kDataLoss);
  }
}

TEST(BakeAssembler, NeverJoinsTheFramesOfTwoRevisions) {
  std::vector<v1::BakeResponse> stream = GoodStream();
  Recorder recorder;
  BakeAssembler assembler(recorder, {});
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(assembler.Take(stream[i]).ok());
  v1::StreamOptions options;
  assembler.Resume(options);
  stream[0].mutable_header()->set_solver_revision(9);
  ASSERT_TRUE(assembler.Take(stream[0]).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(assembler.Take(stream[1])));
}

}  // namespace
}  // namespace tumble::client
