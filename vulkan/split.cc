#include "vulkan/split.h"

#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>

#include "cache/file.h"
#include "compiler_core/support/refusal.h"
#include "vulkan/content_name.h"
#include "vulkan/fossilize_forms.h"
#include "vulkan/foz_objects.h"
#include "vulkan/registry/object_kinds.h"

namespace kiln::vulkan {
namespace {

// Of libraries within libraries. It also ends a cycle.
constexpr int kMaxDepth = 16;
constexpr size_t kMaxApplications = 64;
constexpr std::array kPipelineTags = {FozTag::kGraphicsPipeline, FozTag::kComputePipeline,
                                      FozTag::kRayTracingPipeline};

bool is_pipeline(FozTag tag) { return std::ranges::count(kPipelineTags, tag) != 0; }

void check_depth(int depth) {
  if (depth > kMaxDepth) refuse_invalid("the pipeline's libraries are nested too deeply");
}

// An object in the form that a description has.
struct Object {
  Handle name;
  std::string text;
  std::optional<cache::Digest> module;
  std::vector<const Object*> needs;
  // Of the longest chain of needs.
  int height = 0;
};

// Decoding checks every member, and encoding writes each in one way.
Json canonical(VkStructureType type, const Json& json, const HandleMap& names) {
  Decoder decoder(names);
  return encode(type, &decoder.decode(type, json), [](VkObjectType, Handle name) { return name; });
}

std::string canonical_program(Json entry) {
  return to_text(canonical(ProgramInfo::kType, program_of(std::move(entry)), {}));
}

class Assembly {
 public:
  static Pipeline of(const std::string& program, const Object& root) {
    Assembly assembly;
    assembly.text_ = absl::StrCat(R"({"program":)", program, R"(,"objects":[)");
    assembly.add(root);
    assembly.text_.back() = ']';
    return {std::move(assembly.text_) + '}', {assembly.modules_.begin(), assembly.modules_.end()}};
  }

 private:
  void add(const Object& object) {
    if (!added_.insert(object.name).second) return;
    for (const Object* need : object.needs) add(*need);
    if (object.module) modules_.insert(*object.module);
    absl::StrAppend(&text_, object.text, ",");
    if (text_.size() >= kMaxDescriptionBytes)
      refuse_over_limit(
          absl::StrCat("the pipeline's state has over ", kMaxDescriptionBytes, " bytes"));
  }

  std::string text_;
  std::set<Handle> added_;
  std::set<cache::Digest> modules_;
};

}  // namespace

class Splitter::State {
 public:
  void add(const std::filesystem::path& path, FozArchive archive) {
    Part& part = parts_.emplace_back(path, std::make_shared<const FozArchive>(std::move(archive)));
    index_.add(part.archive);
    for_each_place(part, [&](const Place& place) {
      if (place.name.tag == FozTag::kApplication) part.applications.push_back(place);
    });
    applications_.insert(applications_.end(), part.applications.begin(), part.applications.end());
  }

  void for_each(absl::FunctionRef<void(CapturedPipeline)> visit) {
    seen_.clear();
    for (const Part& part : parts_) split(part, visit);
  }

  absl::StatusOr<std::string> module(const cache::Digest& digest) const {
    const auto found = modules_.find(digest);
    if (found == modules_.end()) return absl::NotFoundError("the capture has no such module");
    std::string code;
    absl::Status status = catch_faults([&] { code = found->second.read_module(); });
    if (!status.ok()) return status;
    if (cache::Digest::of(code) != digest) return absl::DataLossError("the capture has changed");
    return code;
  }

 private:
  struct Part {
    std::filesystem::path path;
    SharedArchive archive;
    std::vector<Place> applications;
  };
  // For each pipeline's name, the applications that made it.
  using Links = std::multimap<std::string, Place>;

  static void for_each_place(const Part& part, absl::FunctionRef<void(const Place&)> visit) {
    for (const auto& [name, entry] : part.archive->entries()) {
      if (is_object(entry)) visit({part.archive, name});
    }
  }

  void split(const Part& part, absl::FunctionRef<void(CapturedPipeline)> visit) {
    for (const uint64_t gap : part.archive->gaps()) {
      visit({part.path, "",
             absl::InvalidArgumentError(absl::StrCat("the capture is damaged near byte ", gap))});
    }
    const std::vector<Place>& applications =
        part.applications.empty() ? applications_ : part.applications;
    const Links links = applications.size() > 1 ? read_links(part) : Links();

    // A use has its pipeline in it, so a pipeline comes alone only if it has none.
    std::set<Place> used;
    const auto add = [&](const Place& place) {
      std::vector<Pipeline> pipelines;
      std::string name = place.name.hash;
      const absl::Status status = catch_faults([&] {
        const Object root = convert(place, 0);
        if (place.name.tag == FozTag::kUse) {
          name = place.read_object().at("pipeline");
          used.insert(index_.find(part.archive, kPipelineTags, name, "pipeline"));
        }
        for (const std::string* program : programs_of(name, links, applications))
          pipelines.push_back(Assembly::of(*program, root));
      });
      if (!status.ok()) return visit({part.path, place.name.hash, status});
      for (Pipeline& pipeline : pipelines) {
        if (seen_.insert(cache::Digest::of(pipeline.description)).second)
          visit({part.path, name, std::move(pipeline)});
      }
    };
    for_each_place(part, [&](const Place& place) {
      if (place.name.tag == FozTag::kUse) add(place);
    });
    for_each_place(part, [&](const Place& place) {
      if (is_pipeline(place.name.tag) && !used.contains(place)) add(place);
    });
  }

  // A damaged link leaves its pipeline to every application.
  Links read_links(const Part& part) const {
    Links links;
    for_each_place(part, [&](const Place& place) {
      if (place.name.tag != FozTag::kLink) return;
      catch_faults([&] {
        const Json entry = place.read_entry();
        const Json& link = entry.at("link");
        if (!is_pipeline(FozTag{link.at("tag").get<uint64_t>()})) return;
        links.emplace(link.at("hash"), index_.find(part.archive, std::array{FozTag::kApplication},
                                                   link.at("application"), "application"));
      }).IgnoreError();
    });
    return links;
  }

  std::vector<const std::string*> programs_of(const std::string& pipeline, const Links& links,
                                              const std::vector<Place>& applications) {
    static const std::string nameless = canonical_program(Json::object());
    std::vector<const std::string*> programs;
    const auto add = [&](const Place& place) {
      if (programs.size() == kMaxApplications)
        refuse_over_limit(
            absl::StrCat("the pipeline has over ", kMaxApplications, " applications"));
      if (!programs_.contains(place))
        programs_.emplace(place, canonical_program(place.read_entry()));
      programs.push_back(&programs_[place]);
    };
    for (auto [link, end] = links.equal_range(pipeline); link != end; ++link) add(link->second);
    if (programs.empty()) std::ranges::for_each(applications, add);
    if (programs.empty()) programs.push_back(&nameless);
    return programs;
  }

  const Object& referred(const SharedArchive& reading, VkObjectType type, Handle name, int depth) {
    const auto kind = std::ranges::find(kObjectKinds, type, &ObjectKind::object);
    if (kind == kObjectKinds.end())
      refuse_unsupported(absl::StrCat("Kiln does not know the type ", type, " of object"));
    const auto tags =
        is_pipeline(kind->tag) ? std::span<const FozTag>(kPipelineTags) : std::span(&kind->tag, 1);
    const Place place = index_.find(reading, tags, spell(name), kind->noun);
    const auto known = objects_.find(place);
    if (known != objects_.end()) return known->second;
    return objects_.emplace(place, convert(place, depth)).first->second;
  }

  Object convert(const Place& place, int depth) {
    check_depth(depth);
    Object object;
    std::string group = kind_of(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO).group;
    Json info;
    if (place.name.tag == FozTag::kModule) {
      object.module = cache::Digest::of(place.read_module());
      modules_.try_emplace(*object.module, place);
      info["sha256"] = object.module->hex();
    } else {
      info = place.read_object(&group);
      const ObjectKind* kind = find_kind(group);
      if (kind == nullptr || kind->tag != place.name.tag)
        refuse_unsupported("Kiln does not know the kind of object " + to_text(group.substr(0, 80)));
      from_fossilize(info);
      if (is_pipeline(kind->tag)) drop_hints(info);
      info = canonical(kind->type, info, [&](VkObjectType type, Handle name) {
        return object.needs.emplace_back(&referred(place.archive, type, name, depth + 1))->name;
      });
    }
    for (const Object* need : object.needs)
      object.height = std::max(object.height, need->height + 1);
    check_depth(object.height);
    const std::string text = to_text(info);
    object.name = content_name(group, text);
    object.text = absl::StrCat(R"({"kind":")", group, R"(","name":")", spell(object.name),
                               R"(","info":)", text, "}");
    return object;
  }

  std::vector<Part> parts_;
  ObjectIndex index_;
  std::vector<Place> applications_;
  std::map<Place, std::string> programs_;
  // Those that others refer to.
  std::map<Place, Object> objects_;
  std::map<cache::Digest, Place> modules_;
  std::set<cache::Digest> seen_;
};

absl::StatusOr<Splitter> Splitter::open(std::span<const std::filesystem::path> parts) {
  auto state = std::make_unique<State>();
  for (const std::filesystem::path& path : parts) {
    absl::StatusOr<FozArchive> archive = FozArchive::open(path);
    if (!archive.ok()) return cache::about(path, archive.status());
    state->add(path, *std::move(archive));
  }
  return Splitter(std::move(state));
}

Splitter::Splitter(std::unique_ptr<State> state) : state_(std::move(state)) {}
Splitter::Splitter(Splitter&&) noexcept = default;
Splitter::~Splitter() = default;

void Splitter::for_each(absl::FunctionRef<void(CapturedPipeline)> visit) {
  state_->for_each(visit);
}

absl::StatusOr<std::string> Splitter::module(const cache::Digest& digest) const {
  return state_->module(digest);
}

}  // namespace kiln::vulkan
