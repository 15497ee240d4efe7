// Workers parse untrusted input, so seccomp leaves them only memory and their channel.

#include "server/worker/sandbox.h"

#include <seccomp.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "cache/owned.h"

namespace kiln::server {
namespace {

constexpr std::array kAllowedCalls = {
    // The channel, and last words on standard error.
    SCMP_SYS(recvfrom), SCMP_SYS(sendto), SCMP_SYS(write), SCMP_SYS(writev),
    // Memory.
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(mprotect),
    SCMP_SYS(madvise),
    // The timer that ends a binary which hangs.
    SCMP_SYS(setitimer),
    // What the C library and the sanitizers do on their own.
    SCMP_SYS(futex), SCMP_SYS(sched_yield), SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday),
    SCMP_SYS(nanosleep), SCMP_SYS(clock_nanosleep), SCMP_SYS(restart_syscall), SCMP_SYS(getrandom),
    SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(exit), SCMP_SYS(exit_group)};

void check(int result) {
  if (result < 0) throw std::system_error(-result, std::system_category(), "seccomp");
}

}  // namespace

void enter_sandbox(std::span<const Allowance> also) {
  const cache::Owned<void, seccomp_release> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
  check(filter ? 0 : -ENOSYS);
  check(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1));
  for (const int call : kAllowedCalls)
    check(seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0));
  for (const auto& [call, argument, mask, value] : also) {
    const scmp_arg_cmp test{argument, SCMP_CMP_MASKED_EQ, mask, value};
    check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, mask == 0 ? 0 : 1, &test));
  }
  // A filter cannot read its flags. Told that there is no such call, glibc uses clone.
  check(seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));

  // abort() signals its own process.
  const scmp_arg_cmp is_self{.arg = 0, .op = SCMP_CMP_EQ, .datum_a = scmp_datum_t(getpid())};
  check(seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, is_self));
  check(seccomp_load(filter.get()));
}

}  // namespace kiln::server
