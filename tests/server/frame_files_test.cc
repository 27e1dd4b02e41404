#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "server/store/blob.h"
#include "server/store/data_folder.h"
#include "server/store/frame_reader.h"
#include "server/store/frame_writer.h"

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

class FrameFiles : public testing::Test {
 protected:
  // Bodies move, stop, start again, and go back to where they began.
  Frames Invent(int bodies, int count) {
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

  void Write(const Frames& frames, FrameEnd end = {}) const {
    absl::StatusOr<FrameWriter> writer = FrameWriter::Open(layout, end);
    for (int frame = end.frames; frame < std::ssize(frames); ++frame) ASSERT_TRUE(writer->Append(frames[frame]).ok());
    ASSERT_TRUE(writer->Flush().ok());
  }

  // Whether it could be read. What is read must be right.
  bool Reads(FrameReader& reader, const Frames& frames, int frame) const {
    std::vector<Matrix> whole;
    for (int block = 0; block < layout.BlockCount(); ++block) {
      const absl::StatusOr<std::span<const Matrix>> matrices = reader.Read(frame, block);
      EXPECT_TRUE(matrices.ok() || absl::IsDataLoss(matrices.status()));
      if (!matrices.ok()) return false;
      whole.insert(whole.end(), matrices->begin(), matrices->end());
    }
    EXPECT_TRUE(whole == frames[frame]) << frame;
    return true;
  }

  std::unique_ptr<DataFolder> folder = *DataFolder::OpenTemporary();
  FrameLayout layout;
  std::mt19937 random{1};
};

TEST_F(FrameFiles, GiveBackAnyFrameInAnyOrderAtAnySize) {
  for (const int bodies : {0, 1, 7, 8, 9, 100, kBlockBodies, kBlockBodies + 1}) {
    const Frames frames = Invent(bodies, bodies > 100 ? 8 : 80);
    Write(frames);
    FrameReader reader = *FrameReader::Open(layout);
    for (int frame = 0; frame < std::ssize(frames); ++frame) EXPECT_TRUE(Reads(reader, frames, frame));
    for (int i = 0; i < std::ssize(frames); ++i) EXPECT_TRUE(Reads(reader, frames, random() % frames.size()));
    EXPECT_FALSE(Reads(reader, frames, std::ssize(frames)));
  }
}

TEST_F(FrameFiles, CarryOnFromAnyFrame) {
  const Frames frames = Invent(50, 30);
  Write(frames);
  for (int kept = 0; kept < std::ssize(frames); ++kept) {
    FrameReader before = *FrameReader::Open(layout);
    for (int frame = 0; frame < kept; ++frame) ASSERT_TRUE(Reads(before, frames, frame));
    Write(frames, {kept, before.data_bytes()});
    FrameReader after = *FrameReader::Open(layout);
    for (int frame = 0; frame < std::ssize(frames); ++frame) ASSERT_TRUE(Reads(after, frames, frame));
  }
}

TEST_F(FrameFiles, NeverGiveAWrongFrameWhicheverByteIsFlipped) {
  const Frames frames = Invent(9, 12);
  Write(frames);
  for (const Path& path : {layout.data, layout.index}) {
    int refusals = 0;
    ForEachFlip(path, [&] {
      FrameReader reader = *FrameReader::Open(layout);
      for (int frame = 0; frame < std::ssize(frames); ++frame) refusals += Reads(reader, frames, frame) ? 0 : 1;
    });
    EXPECT_GT(refusals, 0);
  }
}

TEST_F(FrameFiles, AreNotTakenForAnotherBakes) {
  const Frames frames = Invent(3, 2);
  Write(frames);
  layout.salt = 1234;
  FrameReader reader = *FrameReader::Open(layout);
  EXPECT_FALSE(Reads(reader, frames, 0));
}

TEST_F(FrameFiles, ABlobComesBackWholeOrNotAtAll) {
  const Path path = folder->path() / "blob";
  for (const int size : {0, 3 << 20, 300}) {
    std::string content(size, '\0');
    std::ranges::generate(content, [this] { return static_cast<char>(random() % 16); });
    ASSERT_TRUE(WriteBlob(path, content, Durability::kTemporary).ok());
    ASSERT_TRUE(*ReadBlob(path) == content);
    if (size != 300) continue;
    ForEachFlip(path, [&] {
      const absl::StatusOr<std::string> read = ReadBlob(path);
      EXPECT_TRUE(read.ok() ? *read == content : absl::IsDataLoss(read.status()));
    });
  }
  for (std::uintmax_t size = file_size(path); size-- > 0;) {
    resize_file(path, size);
    EXPECT_TRUE(absl::IsDataLoss(ReadBlob(path).status()));
  }
}

}  // namespace
}  // namespace tumble::server
