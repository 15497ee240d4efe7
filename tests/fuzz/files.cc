// The targets for captures and packs. An input lists what the file holds, and the target writes the
// file, so that its checksums and signatures are right.

#include <absl/strings/str_cat.h>
#include <kiln/v1/devices.pb.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "cache/pack/pack_writer.h"
#include "cache/pack/program_alias.h"
#include "cache/pack/shader_rows.h"
#include "cache/pack/trust.h"
#include "client/farm/capture.h"
#include "mesa/entry.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"
#include "vulkan/foz_objects.h"
#include "vulkan/registry/description.h"
#include "vulkan/split.h"

namespace kiln::fuzz {
namespace {

using cache::Digest;

constexpr size_t kMaxSeedBytes = 24 << 10;

// The parts of a capture are entries by their names, "raw" bytes of the file, "damage" to all that
// came before, and a "description" such as a device sends.
Seeds foz_seeds(Samples samples) {
  Seeds seeds = written_seeds("foz");
  for (const std::filesystem::path& file : samples) {
    const auto archive = vulkan::FozArchive::open(file);
    if (!archive.ok()) continue;
    std::vector<Part> parts;
    for (const auto& [name, entry] : archive->entries()) {
      const absl::Hex tag(static_cast<uint64_t>(name.tag), absl::kZeroPad16);
      parts.push_back(
          {absl::StrCat("00000000", tag, name.hash), archive->read(entry).value_or("")});
    }
    if (join_parts(parts).size() > kMaxSeedBytes) continue;
    seeds.push_back(join_parts(parts));
    vulkan::Splitter::open({&file, 1}).value().for_each([&](const auto& captured) {
      if (captured.pipeline.ok())
        seeds.push_back(join_parts({{"description", captured.pipeline->description}}));
    });
  }
  return seeds;
}

// Decodes it as the replayer does. Returns whether encoding gives the same again.
absl::StatusOr<bool> is_canonical(const std::string& text) {
  bool is_same = true;
  absl::Status status = vulkan::catch_faults([&] {
    const auto same_name = [](VkObjectType, vulkan::Handle name) { return name; };
    for (const auto& object : vulkan::Description::parse(text).objects) {
      if (object.kind->tag == vulkan::FozTag::kModule) continue;
      vulkan::Decoder decoder(same_name);
      const VkStructureType type = object.kind->type;
      is_same &= vulkan::encode(type, &decoder.decode(type, object.info), same_name) == object.info;
    }
  });
  if (!status.ok()) return status;
  return is_same;
}

void import_shaders(const std::string& path) {
  client::Inputs inputs;
  client::CaptureReader().add({.path = path}, inputs);
  for (const client::Input& input : inputs.list) {
    if (!is_accepted(input.problem)) continue;
    require(Digest::of(required(input.read(), "a listed module is read")) == input.digest,
            "a module has the digest that was listed");
  }
}

Reach split_pipelines(const std::filesystem::path& path) {
  absl::StatusOr<vulkan::Splitter> splitter = vulkan::Splitter::open({&path, 1});
  if (!is_accepted(splitter.status())) return Reach::kRefused;
  Reach reach = Reach::kRefused;
  splitter->for_each([&](const vulkan::CapturedPipeline& captured) {
    if (!is_accepted(captured.pipeline.status())) return;
    reach = Reach::kAccepted;
    const auto& [description, modules] = *captured.pipeline;
    require(required(is_canonical(description), "a description is decoded"),
            "a description is canonical");
    require(required(vulkan::modules_of(description), "a description is read") == modules,
            "a description names its modules");
    for (const Digest& module : modules) required(splitter->module(module), "a module is read");
  });
  return reach;
}

Reach check_foz(const std::string& input) {
  std::string file(vulkan::kFozHeader);
  for (const auto& [name, content] : split_parts(input)) {
    if (name == "description") {
      is_accepted(vulkan::modules_of(content).status());
      is_accepted(is_canonical(content).status());
      vulkan::executable_of(content);
    } else if (name == "damage") {
      file = damaged(file, content);
    } else if (name == "compressed") {
      file += vulkan::capture_entry({vulkan::FozTag::kApplication, std::string(16, '0')}, content);
    } else {
      file += name == "raw" ? content : vulkan::foz_entry(name, content, /*crc=*/0);
    }
  }
  static const test::TempDir folder;
  const std::string path = folder.write("game.foz", file);
  import_shaders(path);
  return split_pipelines(path);
}

using Blobs = std::map<Digest, std::string>;

const cache::SigningKey kKey = *cache::SigningKey::from_seed(std::string(32, 'k'));

absl::StatusOr<cache::Pack> open_pack(std::string bytes) {
  absl::StatusOr<cache::PackFile> file = cache::PackFile::from_bytes(std::move(bytes));
  if (!file.ok()) return file.status();
  return cache::Pack::open(*std::move(file), {kKey.public_key()});
}

void check_damage_shows(const std::string& sound, const std::string& bytes, const Blobs& blobs) {
  const absl::StatusOr<cache::Pack> pack = open_pack(bytes);
  require(pack.ok() || bytes != sound, "a sound pack opens");
  if (!pack.ok()) return;
  require(pack->file().check_whole().ok() == (bytes == sound), "checking finds any damage");
  for (const auto& [id, blob] : blobs) {
    const absl::StatusOr<std::string> found = pack->find(id);
    require(found.ok() ? *found == blob : absl::IsDataLoss(found.status()) && bytes != sound,
            "a pack gives the blob that was signed, or says that it is damaged");
  }
}

// As a daemon with a trusted key and a fault might sign them: in any order, and with any sizes.
void check_signed_rows(const cache::PackFile& sound, v1::Edition edition, const std::string& how) {
  cache::Rows rows;
  std::string bytes = damaged(std::string(cache::bytes_of(sound.rows())), how);
  bytes.resize(bytes.size() / sizeof(cache::Row) * sizeof(cache::Row));
  cache::append_rows(rows, bytes);
  const cache::Tree tree = cache::Tree::over(rows);
  const cache::BlobLayout layout = cache::BlobLayout::of(rows);
  const std::string_view blobs =
      sound.bytes().substr(sound.bytes().size() - sound.edition().blob_bytes());
  edition.set_root(tree.root.bytes());
  if (edition.rows() == 0) edition.set_rows(rows.size());
  if (edition.blob_bytes() == 0) edition.set_blob_bytes(blobs.size());
  std::string file = cache::write_pack_head(cache::sign(edition, {&kKey, 1}));
  file.append(cache::bytes_of(std::span(tree.digests)))
      .append(cache::bytes_of(std::span(tree.starts)))
      .append(bytes)
      .append(cache::bytes_of(std::span(layout.offsets)))
      .append(blobs);
  const absl::StatusOr<cache::Pack> pack = open_pack(file);
  if (!pack.ok()) return;
  pack->file().check_whole().IgnoreError();
  for (const cache::Row& row : rows) pack->find(row.id).IgnoreError();
}

void check_lookups(const cache::Pack& pack, const Digest& id, const v1::Miss& wanted) {
  cache::follow_alias(pack, id).IgnoreError();
  const auto record = cache::find_record(pack, id);
  const auto settings = cache::ResolvedSettings::resolve(wanted.settings());
  if (!record.ok() || !is_accepted(settings.status())) return;
  require(required(cache::ResolvedSettings::resolve(settings->settings()), "settings resolve again")
                  .digest() == settings->digest(),
          "resolved settings stay as they are");
  const auto binary = cache::find_binary(pack, *record, wanted.selection(), *settings);
  require(!binary.ok(), "no binary is found that the pack lacks");
  if (!absl::IsNotFound(binary.status())) is_accepted(binary.status());
}

void check_mesa_entry(const std::string& envelope_bytes, const std::string& content) {
  const absl::StatusOr<mesa::Envelope> envelope = mesa::Envelope::parse(envelope_bytes);
  if (!envelope.ok()) return;
  std::string stored = envelope->wrap(content);
  const mesa::Unwrapped back = required(mesa::unwrap(stored), "an entry is unwrapped");
  require(back.envelope == envelope_bytes && back.content == content, "an entry is as it was");

  // After the padded header come three words, of which the second is the checksum of the rest.
  const size_t words = (envelope_bytes.size() + 2) / 4 * 4;
  stored = damaged(stored, content);
  if (stored.size() >= words + 12) {
    const uint32_t checksum = mesa::mesa_checksum(std::string_view(stored).substr(words + 12));
    std::memcpy(&stored[words + 4], &checksum, sizeof checksum);
  }
  mesa::unwrap(stored).IgnoreError();
}

void check_trust(const std::string& text, const v1::KeyChange& change, v1::Signed forged) {
  absl::StatusOr<cache::Trust> trust = cache::Trust::parse(text);
  if (!is_accepted(trust.status())) return;
  trust->retired.erase(kKey.public_key());
  trust->keys.insert(kKey.public_key());
  const cache::Trust before = *trust;
  for (auto& signature : *forged.mutable_signatures()) signature.set_key(kKey.public_key().bytes());
  trust->follow(forged);
  require(*trust == before, "a forged change is not followed");
  trust->follow(cache::sign(change, {&kKey, 1}));
  require(required(cache::Trust::parse(trust->text()), "keys are read") == *trust,
          "keys are written without loss");
}

// Every part is a blob of the pack. Those with a meaning are also used as that.
Reach check_pack(const std::string& input) {
  Blobs blobs;
  std::map<std::string, std::string> last;
  for (const Part& part : split_parts(input)) {
    const auto message = message_of(part);
    last[part.name] = message ? message->SerializeAsString() : part.content;
    blobs[Digest::of(absl::StrCat(blobs.size()))] = last[part.name];
  }
  // Enough rows for a tree of one or two levels.
  Dice dice(input);
  for (size_t rows = dice.below(dice.one_in(64) ? 1200 : 24); rows > 0; --rows)
    blobs[Digest::of(absl::StrCat("more", rows))] = std::string(rows % 3, 'x');
  const auto read = [&]<typename Message>(Message message) {
    return message.ParseFromString(last[std::string(message.GetTypeName())]) ? message : Message();
  };

  const std::string sound = cache::write_pack(read(v1::Edition()), blobs, {&kKey, 1});
  const cache::Pack pack = required(open_pack(sound), "a sound pack opens");
  check_damage_shows(sound, dice.one_in(8) ? sound : damaged(sound, input), blobs);
  check_signed_rows(pack.file(), read(v1::Edition()), input);
  const v1::Miss wanted = read(v1::Miss());
  for (const auto& [id, blob] : blobs) check_lookups(pack, id, wanted);
  check_mesa_entry(read(v1::Blob()).content(), input);
  if (last.contains("keys")) check_trust(last["keys"], read(v1::KeyChange()), read(v1::Signed()));
  cache::program_alias(read(v1::Program()));
  return Reach::kAccepted;
}

Seeds pack_seeds(Samples) { return written_seeds("pack"); }

}  // namespace

const Target kFoz{"foz", foz_seeds, mutate_parts, check_foz};
const Target kPack{"pack", pack_seeds, mutate_parts, check_pack};

}  // namespace kiln::fuzz
