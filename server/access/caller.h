#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tumble::server {

enum class Role : std::uint8_t { kReader, kSubmitter, kAdmin };
inline constexpr std::array<std::string_view, 3> kRoleNames = {"reader", "submitter", "admin"};

// Who makes a call. The default is the caller of a server that asks for no credentials.
struct Caller {
  bool SeesAll() const { return role == Role::kAdmin && project.empty(); }
  bool Sees(const std::string& other_account) const { return SeesAll() || other_account == account; }
  bool operator==(const Caller&) const = default;

  std::string name;
  Role role = Role::kAdmin;
  std::string project;

  // Whom its jobs belong to: its project, or else its name. Accounts share no bakes, frames or request ids, and each
  // gets a share of the limits. The admins that were given no name share the empty account, which has no limits.
  std::string account;
};

inline constexpr std::string_view kProjectPrefix = "project ";

inline std::string AccountOf(const std::string& name, const std::string& project) {
  return !project.empty() ? std::string(kProjectPrefix) + project : name.empty() ? "" : "owner " + name;
}

inline std::string ProjectOf(const std::string& account) {
  return account.starts_with(kProjectPrefix) ? account.substr(kProjectPrefix.size()) : "";
}

}  // namespace tumble::server
