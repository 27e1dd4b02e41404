#include "solver/simulation/checkpoint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "tumble/simulation.h"

namespace tumble {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint64_t Hash(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

class Writer {
 public:
  static constexpr bool kReading = false;

  template <class... Values>
  void operator()(const Values&... values) {
    (Write(values), ...);
  }

  std::string& bytes() { return bytes_; }

 private:
  template <class T>
  void Write(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  template <class T>
  void Write(const std::vector<T>& values) {
    Write(std::uint64_t{values.size()});
    for (const T& value : values) Write(value);
  }

  template <class T>
  void Write(const std::optional<T>& value) {
    (*this)(value.has_value(), value.value_or(T{}));
  }

  std::string bytes_;
};

// Reads zeros past the end.
class Reader {
 public:
  static constexpr bool kReading = true;

  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (Read(values), ...);
  }

  bool ReadExactlyAll() const { return bytes_.empty() && !overran_; }

 private:
  template <class T>
  void Read(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    overran_ = overran_ || bytes_.size() < sizeof value;
    value = T{};
    if (overran_) return;
    bytes_.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes_.remove_prefix(sizeof value);
  }

  template <class T>
  void Read(std::vector<T>& values) {
    std::uint64_t count = 0;
    Read(count);
    overran_ = overran_ || count > bytes_.size();
    values.resize(overran_ ? 0 : count);
    for (T& value : values) Read(value);
  }

  std::string_view bytes_;
  bool overran_ = false;
};

void WriteShape(const Shape& shape, Writer& write) {
  write(std::uint64_t{shape.index()});
  if (const auto* box = std::get_if<Box>(&shape)) write(box->half);
  if (const auto* sphere = std::get_if<Sphere>(&shape)) write(sphere->radius);
  if (const auto* bounds = std::get_if<Bounds>(&shape)) write(bounds->min, bounds->max, bounds->fit);
}

Status BadCheckpoint(const std::string& cause) { return {StatusCode::kBadCheckpoint, "the checkpoint " + cause}; }

}  // namespace

std::uint64_t HashScene(const Scene& scene) {
  const Settings& settings = scene.settings;
  Writer write;
  write(settings.fps, settings.from_time, settings.substeps, settings.up_axis, settings.gravity);
  write(settings.ground.enabled, settings.ground.height, settings.ground.friction, settings.ground.bounce);
  write(settings.freeze.enabled, settings.freeze.speed, settings.freeze.spin, settings.freeze.frames, settings.settle);
  for (const Body& body : scene.bodies) {
    write(body.kind, body.matrix, body.mass, body.friction, body.bounce, body.velocity, body.angular_velocity);
    write(body.freeze.enabled, body.freeze.speed, body.freeze.spin, body.freeze.frames, body.keys);
    WriteShape(body.shape, write);
  }
  return Hash(write.bytes());
}

std::string WriteCheckpoint(World& world, std::uint64_t scene_hash) {
  Writer write;
  write(SolverRevision(), scene_hash);
  world.Transfer(write);
  write(Hash(write.bytes()));
  return std::move(write.bytes());
}

Status ReadCheckpoint(std::string_view checkpoint, std::uint64_t scene_hash, World& world) {
  std::uint64_t hash = 0;
  if (checkpoint.size() < sizeof hash) return BadCheckpoint("is cut short");
  const std::string_view content = checkpoint.substr(0, checkpoint.size() - sizeof hash);
  Reader(checkpoint.substr(content.size()))(hash);
  if (hash != Hash(content)) return BadCheckpoint("is damaged or cut short");

  Reader read(content);
  int revision = 0;
  std::uint64_t saved_scene_hash = 0;
  read(revision, saved_scene_hash);
  if (revision != SolverRevision()) {
    return BadCheckpoint("is from solver revision " + std::to_string(revision) + ", and this is revision " +
                         std::to_string(SolverRevision()));
  }
  if (saved_scene_hash != scene_hash) return BadCheckpoint("is from another scene");
  world.Transfer(read);
  return read.ReadExactlyAll() ? Status() : BadCheckpoint("has the wrong length");
}

}  // namespace tumble
