#include "server/admission/bake_key.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include "solver/math/assert.h"
#include "tumble/simulation.h"

namespace tumble::server {
namespace {

class Sha256 {
 public:
  Sha256() { Require(context_ != nullptr && EVP_DigestInit(context_.get(), EVP_sha256()) == 1); }

  Sha256& Add(std::string_view bytes) {
    Require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
    return *this;
  }

  // The digest of everything so far. More may be added afterwards.
  std::string Hex() const {
    const Sha256 copy;
    std::string digest(32, '\0');
    Require(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) == 1 &&
            EVP_DigestFinal(copy.context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1);
    return absl::BytesToHexString(digest);
  }

 private:
  static void Require(bool done) {
    if (!done) throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string Sha256Of(std::string_view bytes) { return Sha256().Add(bytes).Hex(); }

std::string SceneDigest(const Scene& scene) {
  Sha256 hash;
  EncodeScene(scene, [&hash](std::string_view bytes) { hash.Add(bytes); });
  return hash.Hex();
}

std::string BakeKey(const std::string& scene_digest, int revision) {
  return Sha256Of(absl::StrCat(revision, " ", scene_digest));
}

History DigestHistory(const Scene& expanded) {
  History history;
  Sha256 hash;
  hash.Add(absl::StrCat(SolverRevision()));
  const int samples = SampleCount(expanded.settings);
  // A sample's spins depend on the time of the next, which retime may change. So the chunks then count a sample
  // earlier.
  const int lead = expanded.settings.retime.empty() ? 0 : 1;
  int latest = 0;
  EncodeHistory(expanded, [&](int affected, std::string_view bytes) {
    const int sample = std::max(affected - lead, 0);
    if (sample >= samples) return;
    if (sample > latest) history[std::exchange(latest, sample)] = hash.Hex();
    hash.Add(absl::StrCat(" ", affected, " ", bytes.size(), " ")).Add(bytes);
  });
  history[latest] = hash.Hex();
  return history;
}

const std::string& DigestAt(const History& history, int sample) {
  TUMBLE_ASSERT(history.contains(0) && sample >= 0);
  return std::prev(history.upper_bound(sample))->second;
}

}  // namespace tumble::server
