#include "server/ops/site.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/ops/assets.h"
#include "server/ops/views.h"

namespace kiln::ops {
namespace {

using absl::StatusCode;

// Showing code takes a worker, and may hold a request's thread for as long as a compile takes.
constexpr int kMaxCompiling = 4;

constexpr const char* kText = "text/plain; charset=utf-8";
constexpr const char* kJson = "application/json";
constexpr const char* kPrometheusText = "text/plain; version=0.0.4; charset=utf-8";
constexpr std::pair<std::string_view, const char*> kTypeOfEnding[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"}};

// Trusted types make the browser refuse to parse any string as markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

int http_status_of(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalidArgument: return 400;
    case StatusCode::kUnauthenticated: return 401;
    case StatusCode::kPermissionDenied: return 403;
    case StatusCode::kNotFound: return 404;
    case StatusCode::kUnimplemented: return 405;
    case StatusCode::kFailedPrecondition: return 409;
    case StatusCode::kResourceExhausted: return 429;
    case StatusCode::kCancelled:
    case StatusCode::kUnavailable: return 503;
    default: return 500;
  }
}

HttpResponse refusal_for(const absl::Status& status) {
  HttpResponse response{http_status_of(status.code()), kJson,
                        write_json({{"error", std::string(status.message())}})};
  if (absl::IsUnauthenticated(status)) response.headers["WWW-Authenticate"] = "Bearer";
  if (absl::IsUnimplemented(status)) response.headers["Allow"] = "GET, HEAD";
  return response;
}

absl::Status no_such_path() { return absl::NotFoundError("there is nothing at this path"); }

bool matches(const Route& route, const std::string& path) {
  return route.resource == Resource::kAsset ? path.starts_with(route.path) : path == route.path;
}

absl::StatusOr<HttpResponse> serve_asset(std::string_view name) {
  const auto asset = std::ranges::find(list_assets(), name, &Asset::name);
  if (asset == list_assets().end()) return no_such_path();
  HttpResponse response{.type = kText, .body = std::string(asset->content)};
  for (const auto& [ending, type] : kTypeOfEnding) {
    if (name.ends_with(ending)) response.type = type;
  }
  return response;
}

absl::Status authorise(const server::Caller& caller, Audience audience, const cache::Title& title) {
  switch (audience) {
    case Audience::kAnyone:
    case Audience::kAnyReader: return caller.may(v1::ROLE_READ);
    case Audience::kTitleReader: return caller.may(v1::ROLE_READ, title);
    case Audience::kReaderOfAll: break;
  }
  return caller.may_for_all_titles(v1::ROLE_READ);
}

absl::StatusOr<const Range*> find_range(const std::string& name) {
  const Range* const range = std::ranges::find(kRanges, name.empty() ? "1h" : name, &Range::name);
  if (range != kRanges.end()) return range;
  return absl::InvalidArgumentError(
      "the range must be one of " +
      absl::StrJoin(kRanges, ", ", [](std::string* out, const Range& one) { *out += one.name; }));
}

absl::StatusOr<Json> view(Resource resource, const Query& query) {
  switch (resource) {
    case Resource::kService: return view_service(query);
    case Resource::kTitles: return view_titles(query);
    case Resource::kSearch: return view_search(query);
    case Resource::kTitle: return view_title(query);
    case Resource::kReleases: return view_releases(query);
    case Resource::kShaders: return view_shaders(query);
    case Resource::kShader: return view_shader(query);
    case Resource::kCode: return view_code(query);
    default: return no_such_path();
  }
}

}  // namespace

HttpResponse Site::answer(const HttpRequest& request) {
  absl::StatusOr<HttpResponse> answer = route(request);
  HttpResponse response = answer.ok() ? *std::move(answer) : refusal_for(answer.status());
  response.headers.insert({{"Content-Security-Policy", kPolicy},
                           {"X-Content-Type-Options", "nosniff"},
                           {"Referrer-Policy", "no-referrer"},
                           {"Cross-Origin-Resource-Policy", "same-origin"},
                           {"Cache-Control", "no-store"}});
  return response;
}

absl::StatusOr<HttpResponse> Site::route(const HttpRequest& request) {
  const Route* const found =
      std::ranges::find_if(kRoutes, [&](const Route& one) { return matches(one, request.path); });
  if (found == kRoutes.end()) return no_such_path();
  if (request.method != "GET" && request.method != "HEAD") {
    return absl::UnimplementedError("this port only serves GET and HEAD");
  }
  return found->audience == Audience::kAnyone ? serve_anyone(*found, request)
                                              : serve_reader(*found, request);
}

absl::StatusOr<HttpResponse> Site::serve_anyone(const Route& route, const HttpRequest& request) {
  switch (route.resource) {
    case Resource::kPage: return serve_asset("index.html");
    case Resource::kAsset: return serve_asset(request.path.substr(route.path.size()));
    case Resource::kHealth: return HttpResponse{.type = kText, .body = "ok\n"};
    case Resource::kReadiness:
      // The cause may name the bucket or NATS, so only the log has it.
      if (check_ready().ok()) return HttpResponse{.type = kText, .body = "ready\n"};
      return HttpResponse{http_status_of(StatusCode::kUnavailable), kText,
                          is_draining_ ? "draining\n" : "not ready\n"};
    default: return no_such_path();
  }
}

absl::StatusOr<HttpResponse> Site::serve_reader(const Route& route, const HttpRequest& request) {
  if (request.lacks_certificate) {
    return absl::UnauthenticatedError("this daemon needs a client certificate");
  }
  const absl::StatusOr<server::Admission> admission = daemon_.guard.admit(request.visitor);
  if (!admission.ok()) return admission.status();
  std::map<std::string, std::string> parameters = request.parameters;
  const absl::StatusOr<cache::Title> title = cache::Title::parse(parameters["title"]);
  if (!title.ok()) return title.status();
  absl::Status status = authorise(admission->caller, route.audience, *title);
  if (!status.ok()) return status;

  recorder_.count_answers();
  if (route.resource == Resource::kMetrics) {
    return HttpResponse{.type = kPrometheusText, .body = recorder_.metrics().write()};
  }

  const int compiles = route.resource == Resource::kCode ? 1 : 0;
  const absl::Cleanup leave = [&] { compiling_ -= compiles; };
  if (compiles != 0 && ++compiling_ > kMaxCompiling) {
    return absl::ResourceExhaustedError("the daemon is busy showing other code; try again");
  }
  if (compiles != 0 && !admission->caller.is_owner()) {
    status = daemon_.guard.quotas().spend(admission->caller.token(), server::Quota::kCompiles, 1);
    if (!status.ok()) return status;
  }
  const absl::StatusOr<const Range*> range = find_range(parameters["range"]);
  if (!range.ok()) return range.status();
  const auto still_wanted = [this] { return !is_stopping_; };
  const absl::StatusOr<Json> json =
      view(route.resource, {daemon_, recorder_, labels_, admission->caller, std::move(parameters),
                            still_wanted, *title, **range});
  if (!json.ok()) return json.status();
  return HttpResponse{.type = kJson, .body = write_json(*json)};
}

absl::Status Site::check_ready() {
  if (is_draining_) return absl::UnavailableError("the daemon is draining");
  absl::Status status = daemon_.check_ready();
  recorder_.metrics().set_ready(status.ok() && !is_draining_);
  if (was_ready_.exchange(status.ok()) == status.ok()) return status;
  if (status.ok()) {
    spdlog::info("ready again");
  } else {
    spdlog::warn("not ready: {}", std::string(status.message()));
  }
  return status;
}

void Site::begin_draining() {
  is_draining_ = true;
  recorder_.metrics().set_ready(false);
}

}  // namespace kiln::ops
