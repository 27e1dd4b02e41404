#include "server/admission/bake_key.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>

#include <functional>
#include <memory>
#include <stdexcept>

namespace tumble::server {
namespace {

std::string Sha256(const std::function<void(const ByteSink&)>& write) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto require = [](bool done) {
    if (!done) throw std::runtime_error("OpenSSL cannot compute SHA-256");
  };
  require(context != nullptr && EVP_DigestInit(context.get(), EVP_sha256()) == 1);
  write([&](std::string_view bytes) { require(EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1); });
  std::string digest(32, '\0');
  require(EVP_DigestFinal(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1);
  return absl::BytesToHexString(digest);
}

}  // namespace

std::string SceneDigest(const Scene& scene) {
  return Sha256([&scene](const ByteSink& sink) { EncodeScene(scene, sink); });
}

std::string BakeKey(const std::string& scene_digest, int revision) {
  return Sha256([&](const ByteSink& sink) { sink(absl::StrCat(revision, " ", scene_digest)); });
}

}  // namespace tumble::server
