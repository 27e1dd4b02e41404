// A route is the string by which a router picks one of several servers for a call. client/python has the same rules.
#pragma once

#include <string>
#include <string_view>

namespace tumble {

namespace v1 {
class Scene;
}

// The metadata key that carries the route.
inline constexpr const char* kRouteKey = "tumble-route";

// The route of calls without a scene or a job. It is constant, so that all pages of a list come from one server.
inline constexpr const char* kAnyRoute = "any";

// What IsRoute() accepts, for error messages. A server's name must also be a valid route.
inline constexpr const char* kRouteRule = "1 to 63 lower-case letters, digits and hyphens, with no hyphen first";
bool IsRoute(std::string_view text);

// Hashes everything except the scene's solver_revision, to 16 hexadecimal digits. The entries of each field are hashed
// one by one, because protobuf may serialise a map in any order.
std::string HashScene(const v1::Scene& scene);

std::string RouteOfScene(const v1::Scene& scene);
std::string RouteOfJob(std::string_view job_id);

// Makes a job id from 32 random hexadecimal digits, so that RouteOfJob() leads back to this server. The id starts with
// the server's name if it has one, and otherwise with the route that the scene was submitted with.
std::string MakeJobId(std::string random_digits, std::string_view server_name, std::string_view route);

}  // namespace tumble
