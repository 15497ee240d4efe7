// Every path that the daemon serves over HTTP, and who may ask for it. All of them only read.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kiln::ops {

enum class Audience : uint8_t {
  // It says nothing of any title.
  kAnyone,
  // One who may read some title. The answer leaves the other titles out.
  kAnyReader,
  // One who may read the title that the parameter `title` names.
  kTitleReader,
  // One who may read every title, since the answer adds them up.
  kReaderOfAll,
};

enum class Resource : uint8_t {
  kPage,
  kAsset,
  kHealth,
  kReadiness,
  kMetrics,
  kService,
  kTitles,
  kSearch,
  kTitle,
  kReleases,
  kShaders,
  kShader,
  kCode,
};

struct Route {
  // One that ends in "/", but for the root, stands for the files under it.
  std::string_view path;
  Audience audience;
  Resource resource;
};

inline constexpr std::array kRoutes = {
    Route{"/", Audience::kAnyone, Resource::kPage},
    Route{"/assets/", Audience::kAnyone, Resource::kAsset},
    Route{"/healthz", Audience::kAnyone, Resource::kHealth},
    Route{"/readyz", Audience::kAnyone, Resource::kReadiness},
    Route{"/metrics", Audience::kReaderOfAll, Resource::kMetrics},
    Route{"/api/service", Audience::kReaderOfAll, Resource::kService},
    Route{"/api/titles", Audience::kAnyReader, Resource::kTitles},
    Route{"/api/search", Audience::kAnyReader, Resource::kSearch},
    Route{"/api/title", Audience::kTitleReader, Resource::kTitle},
    Route{"/api/releases", Audience::kTitleReader, Resource::kReleases},
    Route{"/api/shaders", Audience::kTitleReader, Resource::kShaders},
    Route{"/api/shader", Audience::kTitleReader, Resource::kShader},
    Route{"/api/code", Audience::kTitleReader, Resource::kCode},
};

}  // namespace kiln::ops
