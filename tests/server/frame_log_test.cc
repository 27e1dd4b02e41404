#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "server/store/data_folder.h"
#include "server/store/frame_log.h"

namespace tumble::server {
namespace {

using Frames = std::vector<std::vector<Matrix>>;

// Calls check() with each byte of the file changed in turn.
template <class Check>
void ForEachFlip(const Path& path, const Check& check) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  for (int at = 0; at < std::ssize(bytes); ++at) {
    file.seekp(at).put(static_cast<char>(bytes[at] ^ 1 << at % 8)).flush();
    check();
    file.seekp(at).put(bytes[at]).flush();
  }
}

class FrameLog : public testing::Test {
 protected:
  // Returns random frames in which bodies move, stop, start again, and return to where they began. Also sets `layout`.
  Frames MakeFrames(int bodies, int count) {
    layout = {folder->path() / "data", folder->path() / "index", bodies, 7};
    Frames frames = {std::vector<Matrix>(bodies)};
    while (std::ssize(frames) < count) {
      std::vector<Matrix> frame = frames.back();
      const double moving = std::array{0.0, 0.02, 0.3, 1.0}[random() % 4];
      for (Matrix& matrix : frame) {
        if (!std::bernoulli_distribution(moving)(random)) continue;
        matrix[random() % matrix.size()] = std::normal_distribution()(random);
        if (random() % 5 == 0) matrix = {};
      }
      frames.push_back(frame);
    }
    return frames;
  }

  void Write(const Frames& frames, LogSize keep = {}) const {
    FrameWriter writer(*LogWriter::Open(layout, keep));
    while (writer.frames() < std::ssize(frames)) ASSERT_TRUE(writer.Append(frames[writer.frames()]).ok());
    ASSERT_TRUE(writer.log().Flush().ok());
  }

  // Returns whether the frame could be read, and fails the test if it was read with the wrong content.
  bool ReadsCorrectly(FrameReader& reader, const Frames& frames, int frame) const {
    std::vector<Matrix> matrices_read;
    for (int block = 0; block < layout.BlockCount(); ++block) {
      const absl::StatusOr<std::span<const Matrix>> matrices = reader.Read(frame, block);
      EXPECT_TRUE(matrices.ok() || absl::IsDataLoss(matrices.status()));
      if (!matrices.ok()) return false;
      matrices_read.insert(matrices_read.end(), matrices->begin(), matrices->end());
    }
    EXPECT_TRUE(matrices_read == frames[frame]) << frame;
    return true;
  }

  std::unique_ptr<DataFolder> folder = *DataFolder::OpenTemporary();
  LogLayout layout;
  std::mt19937 random{1};
};

TEST_F(FrameLog, ReadsAnyFrameInAnyOrderAtAnySize) {
  for (const int bodies : {0, 1, 7, 8, 9, 100, kBlockBodies, kBlockBodies + 1}) {
    const Frames frames = MakeFrames(bodies, bodies > 100 ? 8 : 80);
    Write(frames);
    FrameReader reader(*LogFiles::Open(layout));
    for (int frame = 0; frame < std::ssize(frames); ++frame) EXPECT_TRUE(ReadsCorrectly(reader, frames, frame));
    for (int i = 0; i < std::ssize(frames); ++i) EXPECT_TRUE(ReadsCorrectly(reader, frames, random() % frames.size()));
    EXPECT_FALSE(ReadsCorrectly(reader, frames, std::ssize(frames)));
  }
}

TEST_F(FrameLog, ResumesWritingAfterAnyFrame) {
  const Frames frames = MakeFrames(50, 30);
  Write(frames);
  for (int kept = 0; kept < std::ssize(frames); ++kept) {
    FrameReader before(*LogFiles::Open(layout));
    for (int frame = 0; frame < kept; ++frame) ASSERT_TRUE(ReadsCorrectly(before, frames, frame));
    Write(frames, before.size_read());
    FrameReader after(*LogFiles::Open(layout));
    for (int frame = 0; frame < std::ssize(frames); ++frame) ASSERT_TRUE(ReadsCorrectly(after, frames, frame));
  }
}

TEST_F(FrameLog, NeverReturnsAWrongFrameWhicheverByteIsFlipped) {
  const Frames frames = MakeFrames(9, 12);
  Write(frames);
  for (const Path& path : {layout.data, layout.index}) {
    int failures = 0;
    ForEachFlip(path, [&] {
      FrameReader reader(*LogFiles::Open(layout));
      for (int frame = 0; frame < std::ssize(frames); ++frame)
        failures += ReadsCorrectly(reader, frames, frame) ? 0 : 1;
    });
    EXPECT_GT(failures, 0);
  }
}

TEST_F(FrameLog, NeverReturnsWrongSpinsWhicheverByteIsFlipped) {
  const std::vector<Matrix> still = MakeFrames(3, 1)[0];
  std::vector<v1::Spins> spins(8);
  for (const int frame : {0, 2, 3, 6}) {
    spins[frame].add_bodies(frame % 3);
    for (const double number : {1.0, 2.0, 1.0 * frame}) spins[frame].add_angular_velocities(number);
  }
  FrameWriter writer(*LogWriter::Open(layout, {}));
  for (const v1::Spins& one : spins) ASSERT_TRUE(writer.Append(still, std::span(&one, 1)).ok());
  ASSERT_TRUE(writer.log().Flush().ok());
  const auto count_readable = [&] {
    FrameReader reader(*LogFiles::Open(layout));
    int readable = 0;
    for (const int frame : {0, 1, 2, 3, 4, 5, 6, 7, 5, 2, 1, 0, 7}) {
      if (!reader.Read(frame, 0).ok()) continue;
      EXPECT_EQ(reader.spins().SerializeAsString(), spins[frame].SerializeAsString()) << frame;
      ++readable;
    }
    return readable;
  };
  EXPECT_EQ(count_readable(), 13);
  for (const Path& path : {layout.data, layout.index}) ForEachFlip(path, count_readable);
}

TEST_F(FrameLog, GoesOnFromACopyOfAnotherBakesFirstFrames) {
  for (const int bodies : {0, 50, kBlockBodies + 1}) {
    const Frames frames = MakeFrames(bodies, 8);
    Write(frames);
    const LogLayout source = std::exchange(layout, {folder->path() / "data2", folder->path() / "index2", bodies, 8});
    for (const int count : {1, 5, 8}) {
      const auto size = CopyFrames(*LogFiles::Open(source), layout, count, [](auto) { return absl::OkStatus(); });
      ASSERT_TRUE(size.ok()) << size.status();
      Write(frames, *size);
      FrameReader reader(*LogFiles::Open(layout));
      for (int frame = 0; frame < std::ssize(frames); ++frame) EXPECT_TRUE(ReadsCorrectly(reader, frames, frame));
    }
  }
}

TEST_F(FrameLog, NeverCopiesAWrongFrameWhicheverByteIsFlipped) {
  const Frames frames = MakeFrames(3, 5);
  Write(frames);
  const LogLayout source = std::exchange(layout, {folder->path() / "data2", folder->path() / "index2", 3, 8});
  for (const Path& path : {source.data, source.index}) {
    ForEachFlip(path, [&] {
      const auto size = CopyFrames(*LogFiles::Open(source), layout, 5, [](auto) { return absl::OkStatus(); });
      EXPECT_TRUE(size.ok() || absl::IsDataLoss(size.status()));
      if (!size.ok()) return;
      FrameReader reader(*LogFiles::Open(layout));
      for (int frame = 0; frame < std::ssize(frames); ++frame) EXPECT_TRUE(ReadsCorrectly(reader, frames, frame));
    });
  }
}

TEST_F(FrameLog, RejectsTheFramesOfAnotherBake) {
  const Frames frames = MakeFrames(3, 2);
  Write(frames);
  layout.salt = 1234;
  FrameReader reader(*LogFiles::Open(layout));
  EXPECT_FALSE(ReadsCorrectly(reader, frames, 0));
}

TEST(BakeFolder, ReadsABlobCorrectlyOrReportsDamage) {
  const std::unique_ptr<DataFolder> data = *DataFolder::OpenTemporary();
  const BakeFolder folder = data->Bake(1);
  const Path path = folder.PathOf(Blob::kScene);
  std::mt19937 random(1);
  for (const int size : {0, 3 << 20, 300}) {
    std::string content(size, '\0');
    std::ranges::generate(content, [&random] { return static_cast<char>(random() % 16); });
    ASSERT_TRUE(folder.Create(content).ok());
    ASSERT_TRUE(*folder.Read(Blob::kScene) == content);
    if (size != 300) continue;
    ForEachFlip(path, [&] {
      const absl::StatusOr<std::string> read = folder.Read(Blob::kScene);
      EXPECT_TRUE(read.ok() ? *read == content : absl::IsDataLoss(read.status()));
    });
  }
  for (std::uintmax_t size = file_size(path); size-- > 0;) {
    resize_file(path, size);
    EXPECT_TRUE(absl::IsDataLoss(folder.Read(Blob::kScene).status()));
  }
}

}  // namespace
}  // namespace tumble::server
