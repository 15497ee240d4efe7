// A daemon, what it has promised, and the checks that follow each fault.

#pragma once

#include "client/device/folder.h"
#include "tests/faults/campaign.h"
#include "tests/faults/promises.h"
#include "tests/fleet/farm.h"
#include "tests/support/checked.h"

namespace kiln::test {

class Faults : public testing::Test {
 protected:
  explicit Faults(Arguments flags = {"--workers", "2"}) : daemon(std::move(flags)) { forget_all(); }

  // Each audit reads all that was promised, so a long campaign must not keep one store.
  void start_afresh() {
    daemon.stop(SIGKILL);
    std::filesystem::remove_all(daemon.data_dir());
    daemon.start();
    forget_all();
  }

  void change_everything() {
    check(promises->compile(20));
    check(promises->publish(8).status());
    check(promises->change_channels());
    for (int i = 0; i < 3; ++i) check(promises->change_tokens());
  }

  void expect_all_kept() {
    const Promises::Audit audit = promises->audit();
    EXPECT_THAT(audit.broken, testing::IsEmpty());
    campaign.count("acknowledged items checked", audit.checked);
    const ProgramResult checked = daemon.kiln({"fsck"});
    EXPECT_THAT(checked, succeeds()) << checked.out;
  }

  Arguments on_device(const std::filesystem::path& folder, Arguments arguments) const {
    arguments.insert(arguments.end(), {"--device-dir", folder});
    return daemon.kiln_command(arguments);
  }
  void trust(const std::filesystem::path& folder) const {
    const std::string keys = files.write("keys", daemon.kiln({"keys"}).out);
    ASSERT_THAT(run_program(on_device(folder, {"trust", keys})), succeeds());
  }
  Arguments sync_command(const std::filesystem::path& folder) const {
    return on_device(folder, {"sync", "--target", kTarget});
  }
  // The release of the device's pack, which must be signed and whole.
  std::string held_in(const std::filesystem::path& path) const {
    const device::Folder folder = checked(device::Folder::at(path));
    const cache::Pack pack = checked(folder.open_pack(folder.pack_paths().at(0)));
    promises->expect_whole(pack.file());
    return pack.edition().release();
  }

  TempDir files;
  Campaign campaign;
  ScriptedDaemon daemon;
  std::optional<Promises> promises;

 private:
  void forget_all() { promises.emplace(daemon, campaign.below(UINT32_MAX)); }
};

}  // namespace kiln::test
