// Makes changes through a daemon's API, remembers which it acknowledged, and holds it to them.

#pragma once

#include <kiln/v1/releases.pb.h>

#include <map>
#include <mutex>
#include <random>
#include <set>

#include "cache/pack/pack_file.h"
#include "tests/server/scripted_daemon.h"

namespace kiln::test {

// Each kind of change may have a thread of its own. One that fails may or may not have been made,
// but never in part.
class Promises {
 public:
  struct Audit {
    uint64_t checked = 0;
    std::vector<std::string> broken;
  };

  Promises(const ScriptedDaemon& daemon, uint32_t seed) : daemon_(daemon), random_(seed) {}

  // Results that no release keeps.
  absl::Status compile(int count);
  // Half of its shaders are those of the one before. Returns its name.
  absl::StatusOr<std::string> publish(int shaders);
  absl::Status move_channel(const std::string& channel, const std::string& release);
  // Moves one to some release, and may withdraw another. Precondition: there is one.
  absl::Status change_channels();
  // Creates one or revokes one.
  absl::Status change_tokens();
  // Neither may run beside `compile`.
  absl::Status collect(uint64_t budget);
  absl::Status purge();

  // What is lost is listed. What is served and wrong fails the test.
  Audit audit() const;
  // Fails the test unless it is all of a release that was asked for.
  void expect_whole(const cache::PackFile& pack) const;
  // What an operator does after damage: makes all the changes again. Tokens cannot be.
  void redo();

 private:
  enum class State : uint8_t { kThere, kEither, kGone };
  struct Item {
    State state = State::kEither;
    // A result's key, or a release's words.
    std::vector<std::string> content;
  };
  using Items = std::map<std::string, Item>;

  std::vector<std::string> make_words(int count);
  std::vector<std::string> names_in(State state, const Items& items) const;
  std::string pick(const std::vector<std::string>& names);
  void set(Items& items, const std::string& name, State state);
  void doubt_results();
  absl::Status compile_words(const std::vector<std::string>& words);
  absl::Status publish_again(const std::string& release);
  absl::Status withdraw(const std::string& release);

  void audit_results(Audit& audit) const;
  void audit_releases(Audit& audit) const;
  void audit_tokens(Audit& audit) const;
  static void judge(Audit& audit, const std::string& what, State promised, bool is_there);

  const ScriptedDaemon& daemon_;
  mutable std::recursive_mutex mutex_;
  std::mt19937 random_;
  int next_number_ = 0;
  std::vector<std::string> last_words_;
  Items results_;
  Items releases_;
  // A token that is gone is one that has been revoked.
  Items tokens_;
  // Where each may point. An empty name is nowhere.
  std::map<std::string, std::set<std::string>> channels_;
};

// Compiles the words for kTarget, and makes a release of them.
absl::Status publish_words(const ScriptedDaemon& daemon, const std::string& release,
                           const std::vector<std::string>& words);
v1::PublishRequest release_of(const std::string& release, const std::vector<std::string>& words);

}  // namespace kiln::test
